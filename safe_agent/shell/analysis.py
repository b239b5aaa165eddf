"""What a command line would do, as far as its text tells.

This decides when to ask. It is not the boundary: that is the sandbox, and the review of what really changed.
"""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from safe_agent.core.messages import Record
from safe_agent.shell.parts import Part, split_wild

LONGEST = 128_000  # characters
_KERNEL_FACTS = r"/proc/((self/)?(status|statm?|limits|cgroups?|mounts|mountinfo)|net/(tcp|udp)6?)"


class Analysis(Record):
    """Paths are absolute and as spelled. A glob gives the folder in which it starts."""

    parts: tuple[Part, ...] = ()
    parsed: bool = False
    provable: bool = False  # whether `parts` are, for certain, all that runs
    too_complex: bool = False  # past the limits, so that nothing is known
    named_reads: tuple[Path, ...] = ()
    guesses: tuple[str, ...] = ()
    writes: tuple[Path, ...] = ()  # created, changed or deleted

    @property
    def reads(self) -> tuple[Path, ...]:
        """An argument of a program that no table knows counts as read only if such a path exists."""
        return self.named_reads + tuple(Path(guess) for guess in self.guesses if os.path.lexists(guess))

    @property
    def read_only(self) -> bool:
        """Proved to change nothing."""
        return self.provable and all(part.reads_only and not part.writes for part in self.parts)


def analyse(command: str, cwd: Path) -> Analysis:
    """Cached. It never runs anything and never raises."""
    if len(command) > LONGEST:
        return Analysis(too_complex=True)
    return _analyse(command, str(cwd), os.path.expanduser("~"))


def is_plain_line(command: str) -> bool:
    """Whether bash can read it in one way only. Ask this only of a line that `analyse` has parsed."""
    from safe_agent.shell.plain import is_plain
    from safe_agent.shell.walk import parse

    line = command.encode(errors="replace")
    return is_plain(parse(line), line)


@lru_cache(maxsize=8)  # a call is analysed for its plan, its check and its review
def _analyse(command: str, cwd: str, home: str) -> Analysis:
    from safe_agent.shell.operands import is_file
    from safe_agent.shell.walk import TooComplex, Walk

    walk = Walk(cwd, home)
    try:
        walk.script(command)
    except (TooComplex, RecursionError):
        return Analysis(too_complex=True)

    def starts(paths: Iterable[str]) -> list[str]:
        folders = (split_wild(path)[0] for path in paths if is_file(path))
        return [folder for folder in dict.fromkeys(folders) if folder]

    def elsewhere(path: str) -> bool:
        return ".." in path or not f"{path}/".startswith(f"{cwd}/")

    local = [part for part in walk.parts if not part.remote]
    reads = [path for part in local for path in (*part.reads, *filter(elsewhere, part.looks))]
    reads = [path for path in reads if not (path.startswith("/proc/") and re.fullmatch(_KERNEL_FACTS, path))]
    writes = [path for part in local for path in part.writes]
    writes += [part.cwd for part in local if part.changes and elsewhere(part.cwd)]
    # Another repository's settings, which nothing protects, can make `git status` run a program.
    foreign_git = any(part.name == "git" and elsewhere(part.cwd) for part in local)
    return Analysis(
        tuple(walk.parts),
        walk.parsed,
        walk.provable and not foreign_git,
        named_reads=tuple(map(Path, starts(reads))),
        guesses=tuple(starts(path for part in local for path in part.guesses)),
        writes=tuple(map(Path, starts(writes))),
    )
