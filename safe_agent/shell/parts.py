"""The commands that a line is made of, and the notation in which the tables describe them."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Generic, TypeVar

from msgspec import Struct

from safe_agent.core.messages import Record

T = TypeVar("T")

# These stand, inside a word, for text that is known only when the line runs.
UNKNOWN = "\0"
UNSET = "\1"  # a variable that the line never sets, so probably nothing at all
FETCHED = "\3"  # what came from the network
_UNRESOLVED = re.compile("[\0\1\3]")
_WILD = re.compile("[\0\1\3*?[]")
_SHORT_OPTIONS = re.compile("-([A-Za-z0-9]+)")
_LONGEST_OPTION = 200


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_known(text: str) -> bool:
    return not _UNRESOLVED.search(text)


def split_wild(path: str) -> tuple[str, str]:
    """The folder in which a glob or a partly unknown path starts, and the rest. A plain path has no rest."""
    if not (wild := _WILD.search(path)):
        return path, ""
    cut = path.rfind("/", 0, wild.start()) + 1
    return path[:cut], path[cut:]


class Danger(Record):
    reason: str  # follows the command's name: "deletes folders and all that they hold"
    held: bool  # whether staging holds its effects back, so that the question can wait
    targets: tuple[str, ...] = ()  # what it destroys, where that alone decides whether it matters
    blocked: bool = False  # refused in every mode


class Part(Struct, eq=False):
    """One command that would run. Its paths are absolute, and may hold globs and unknown text."""

    words: list[str]
    cwd: str
    span: tuple[int, int]  # in the whole line, in bytes
    source: str = ""  # as typed
    stdin: str | None = None
    parent: "Part | None" = None  # the wrapper that runs it
    name: str = ""  # the program, without its folder
    args: list[str] = []  # without git's global options
    operands: list[str] = []
    options: list[str] = []  # the arguments, and also `-r` and `-f` for `-rf`, and `--a` for `--a=b`
    literal: bool = True  # no argument comes from an expansion that could yield an option
    plain: bool = True  # nothing, such as `PATH=.` or `git -c`, makes the name run something else
    remote: bool = False  # it runs on another machine or in a container
    wraps: bool = False  # it only runs other parts
    reads_only: bool = False  # proved to change nothing but `writes`
    changes: bool = False  # it sets out to change files or git state
    reads: list[str] = []
    looks: list[str] = []  # paths of which it sees names and sizes, not contents
    guesses: list[str] = []  # arguments that are paths if such a path exists
    writes: list[str] = []
    removes: list[str] = []  # whole trees that it deletes or moves away
    dangers: list[Danger] = []

    def set_arguments(self, args: list[str]) -> None:
        self.args, self.operands, self.options = args, [], []
        for arg in args:
            self.options.append(arg[:_LONGEST_OPTION])
            if not arg.startswith("-"):
                self.operands.append(arg)
            elif letters := _SHORT_OPTIONS.match(arg, endpos=_LONGEST_OPTION):
                self.options += [f"-{letter}" for letter in letters[1]]
            elif "=" in arg:
                self.options.append(arg.partition("=")[0])

    def path(self, word: str) -> str:
        """Empty if even the start of the path is unknown."""
        if word.startswith("/"):
            return word
        if not word or not is_known(self.cwd + word[0]):
            return ""
        return f"{self.cwd.rstrip('/')}/{word.removeprefix('./')}"

    def has(self, shape: str) -> bool:
        """Whether the arguments meet every term of the shape. Terms are regular expressions between spaces.

        `X`: some argument or option is X. `!X`: none is. `^X`: the first operand is. `^^X`: the second.
        A missing operand counts as empty.
        """
        for term in shape.split():
            negated, position, pattern = _term(term)
            among = (self.operands[position - 1 : position] or [""]) if position else self.options
            if any(map(pattern.fullmatch, among)) == negated:
                return False
        return True


@cache
def _term(term: str) -> tuple[bool, int, re.Pattern[str]]:
    positive = term.removeprefix("!")
    pattern = positive.lstrip("^")
    return positive != term, len(positive) - len(pattern), re.compile(pattern, re.DOTALL)


class Table(Generic[T]):
    """Rows of (programs between spaces, shape, value), looked up by a part."""

    def __init__(self, rows: Iterable[tuple[str, str, T]]) -> None:
        self.programs: dict[str, list[tuple[str, T]]] = {}
        for programs, shape, value in rows:
            for program in programs.split():
                self.programs.setdefault(program, []).append((shape, value))

    def find(self, part: Part) -> T | None:
        """The value of the first row that fits."""
        return next((value for shape, value in self.programs.get(part.name, ()) if part.has(shape)), None)


def split_options(
    args: Sequence[str], valued: str, stop: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """Options with their values, and operands. `valued` lists the options that take a value.

    With `stop`, everything from the first operand on is an operand, as for a program that runs another.
    """
    takes = valued.split()
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            operands += rest
        elif arg == "-" or not arg.startswith("-"):
            operands.append(arg)
            if stop:
                operands += rest
        elif arg in takes:
            options.append((arg, next(rest, "")))
        elif arg.startswith("--"):
            name, _, value = arg.partition("=")
            options.append((name, value))
        else:
            for index, letter in enumerate(arg[1:_LONGEST_OPTION], 2):
                if f"-{letter}" in takes:
                    options.append((f"-{letter}", arg[index:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
    return options, operands
