"""Completions for slash commands, their arguments and `@file`."""

from __future__ import annotations

import asyncio
import heapq
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from safe_agent.ui.dialogs.menu import Menu, Option

if TYPE_CHECKING:
    from safe_agent.agent.runtime import Runtime

OWN_COMMANDS = {
    "copy": "Copy the last reply",
    "setup": "Set up a hosted or a local model",
    "quit": "Leave safe-agent",
    "exit": "Leave safe-agent",
}

_MOST_FILES = 50
_FILES_AT_A_TIME = 2000  # between looks at the keyboard
_LONGEST_WORD = 200


class Completions(NamedTuple):
    menu: Menu
    typed: str  # the end of the draft that an option's value replaces
    on_enter: str  # "run" the selected command, "insert" the selected file, or "" to send what was typed


class Completer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._listing: asyncio.Future[list[str]] | None = None  # kept while one mention is being typed

    async def complete(self, before_cursor: str) -> Completions | None:
        if mention := re.search(r"(?<!\S)@(\S*)\Z", before_cursor[-_LONGEST_WORD:]):
            return await self._files(mention[1])
        self._listing = None
        if slash := re.fullmatch(r"/([\w:.-]*)(?: +(.*))?", before_cursor):
            return self._commands(slash[1]) if slash[2] is None else self._arguments(slash[1], slash[2])
        return None

    def _commands(self, typed: str) -> Completions:
        from safe_agent.commands.registry import commands

        known = commands(self._runtime).values()
        summaries = {
            name: one.summary for one in known for name in (one.name, *(one.aliases if typed else ()))
        }
        summaries |= OWN_COMMANDS
        word = typed.lower()
        names = [name for name in summaries if word in name.lower()]
        names.sort(key=lambda name: (not name.lower().startswith(word), name))
        options = [Option(f"/{name}", f"/{name} ", summaries[name]) for name in names]
        return Completions(Menu(options), f"/{typed}", "run")

    def _arguments(self, name: str, typed: str) -> Completions | None:
        from safe_agent.commands.registry import commands

        known = commands(self._runtime).values()
        command = next((one for one in known if name.lower() in (one.name, *one.aliases)), None)
        if command is None or command.complete is None:
            return None
        word = typed.lower()
        found = [
            text for text in dict.fromkeys(command.complete(self._runtime, typed)) if word in text.lower()
        ]
        found.sort(key=lambda text: not text.lower().startswith(word))
        return Completions(Menu([Option(text, f"{text} ") for text in found if text != typed]), typed, "")

    async def _files(self, typed: str) -> Completions:
        from safe_agent.tools.search import project_files

        workspace = self._runtime.workspace
        self._listing = self._listing or asyncio.ensure_future(project_files(workspace))
        names = await best_matches(typed, await asyncio.shield(self._listing))
        options = [Option(name, f'@"{name}" ' if re.search(r"\s", name) else f"@{name} ") for name in names]
        whole = bool(typed) and os.path.lexists(workspace.paths.absolute(typed))
        return Completions(Menu(options), f"@{typed}", "" if whole else "insert")


async def best_matches(typed: str, names: Sequence[str]) -> list[str]:
    """The names that hold the typed characters in order. Those with them in one piece come first."""
    word = typed.lower()
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, word)), re.IGNORECASE)

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        path = name.lower()
        base = path.rpartition("/")[2]
        return not base.startswith(word), word not in base, word not in path, len(name), name

    best: list[str] = []
    for start in range(0, len(names), _FILES_AT_A_TIME):
        matching = filter(in_order.match, names[start : start + _FILES_AT_A_TIME])
        best = heapq.nsmallest(_MOST_FILES, [*best, *matching], key=rank)
        await asyncio.sleep(0)
    return best
