"""`find` and `fd`: where they start, what they would match, and what they run on it."""

import re
from itertools import pairwise, takewhile

from safe_agent.shell.parts import UNKNOWN, Part

_RUNS = {"find": ("-exec", "-execdir", "-ok", "-okdir"), "fd": ("-x", "--exec", "-X", "--exec-batch")}
_NOT_A_FILTER = re.compile("-(delete|depth|print0?|xdev|mount|ls|[HLPEOdsx])")


def _split(part: Part) -> tuple[list[str], list[list[str]]]:
    """Its own arguments, and each command that it runs."""
    runs = _RUNS[part.name.removesuffix("find") or "find"]
    own, commands, rest = [], [], iter(part.args)
    for arg in rest:
        if arg in runs:
            commands.append(list(takewhile(lambda word: word not in (";", "+"), rest)))
        else:
            own.append(arg)
    return own, commands


def starts(part: Part) -> list[str]:
    own = [arg for arg in _split(part)[0] if not _NOT_A_FILTER.fullmatch(arg)]
    if part.name != "find":
        return [arg for arg in own[1:] if arg.startswith(("/", ".."))] or ["."]
    return list(takewhile(lambda word: not word.startswith(("-", "(", "!")), own)) or ["."]


def found(part: Part) -> list[str]:
    """Globs that cover all that it could match."""
    own, folders = _split(part)[0], starts(part)
    tests = [arg for arg in own if arg.startswith(("-", "!")) and not _NOT_A_FILTER.fullmatch(arg)]
    if part.name == "find" and not tests:
        return folders
    names = [value for option, value in pairwise(own) if option in ("-name", "-iname")]
    if "!" in tests or "-not" in tests or tests.count("-o") + tests.count("-or") >= len(names):
        names = ["*"]
    return [f"{folder.rstrip('/')}/**/{name}" for folder in folders[:20] for name in names[:20]]


def executed(part: Part, matches: list[str]) -> list[list[str]]:
    commands = []
    for command in _split(part)[1]:
        if part.name != "find" and not any("{}" in word for word in command):
            command.append("{}")
        if command and "{}" in command[0]:
            command[0] = UNKNOWN
        commands.append(
            [
                word.replace("{}", match)
                for word in command
                for match in (matches if word == "{}" else matches[:1])
            ]
        )
    return commands
