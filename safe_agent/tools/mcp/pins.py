"""What the user has accepted of a server's tools. Their descriptions steer the model, as a prompt does."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from safe_agent.core.messages import ToolSpec
from safe_agent.core.storage import Store, sha256
from safe_agent.scanner.scan import scan

_SILENT_SECONDS = 600


class _Stored(msgspec.Struct):
    tools: dict[str, dict[str, str]] = {}  # by server and tool, the hash of its description and schema
    silent: dict[str, float] = {}  # when a server last failed to start in time


class Pins:
    def __init__(self, folder: Path, server: str) -> None:
        self._store, self._server = Store(folder / "mcp.json", _Stored), server

    def held_back(self, tools: Sequence[ToolSpec]) -> dict[str, str]:
        """Why each tool needs approval. Only a server's first list is pinned unasked, if it scans clean."""
        pinned = self._store.load().tools.get(self._server)
        held = {}
        for tool in tools:
            if pinned and pinned.get(tool.name) == _digest(tool):
                continue
            report = scan("\n".join(_texts([tool.name, tool.description, tool.parameters])))
            if report.flagged:
                held[tool.name] = f"flagged as {report.summary}"
            elif pinned is not None:
                held[tool.name] = "its description or schema changed" if tool.name in pinned else "it is new"
        if pinned is None and tools:
            self.approve([tool for tool in tools if tool.name not in held])
        return held

    def approve(self, tools: Sequence[ToolSpec]) -> None:
        with self._store.update() as stored:
            stored.tools.setdefault(self._server, {}).update({tool.name: _digest(tool) for tool in tools})

    def was_silent(self) -> bool:
        return time.time() - self._store.load().silent.get(self._server, 0) < _SILENT_SECONDS

    def set_silent(self, silent: bool) -> None:
        if silent != self.was_silent():
            with self._store.update() as stored:
                stored.silent[self._server] = time.time() * silent


def _digest(tool: ToolSpec) -> str:
    return sha256(msgspec.json.encode(tool, order="sorted"))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(item)
