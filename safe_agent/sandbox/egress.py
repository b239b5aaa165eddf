"""Which hosts one command may reach: each is put to the gates once, while its connections wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from safe_agent.core.effects import ReachHost

Request = Callable[[ReachHost], Awaitable[str]]  # returns why not, or nothing

# Registries that serve one install from several hosts. A yes to one of them is a yes to the install.
_REGISTRIES = (
    ("pypi.org", "files.pythonhosted.org"),
    ("index.crates.io", "static.crates.io"),
    ("proxy.golang.org", "sum.golang.org"),
    ("rubygems.org", "index.rubygems.org"),
)
_MOST_REFUSALS = 10  # after these a command cannot bury the user in questions


class Egress:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._answers: dict[tuple[str, int], asyncio.Task[str]] = {}
        self._allowed: set[tuple[str, int]] = set()
        self._refusals = 0
        self._turn = asyncio.Lock()
        self._waited, self._waiting_since = 0.0, 0.0
        self.failures: dict[str, None] = {}  # why connections failed that no gate refused, each once

    @property
    def used(self) -> bool:
        return bool(self._answers)

    @property
    def waited(self) -> float:
        """The seconds spent on questions so far, which do not count towards the command's timeout."""
        return self._waited + (time.monotonic() - self._waiting_since if self._turn.locked() else 0)

    async def refusal(self, host: str, port: int) -> str:
        """The question stays open when a client gives up, so that its next try finds the answer."""
        if (host, port) not in self._answers:
            self._answers[host, port] = asyncio.create_task(self._ask(host, port))
        return await asyncio.shield(self._answers[host, port])

    def failed(self, reason: str) -> None:
        if len(self.failures) < _MOST_REFUSALS:
            self.failures[reason] = None

    def close(self) -> None:
        for answer in self._answers.values():
            answer.cancel()

    async def _ask(self, host: str, port: int) -> str:
        async with self._turn:
            if self._refusals >= _MOST_REFUSALS:
                return f"This command was already refused {_MOST_REFUSALS} hosts."
            registry = next((hosts for hosts in _REGISTRIES if host in hosts), ())
            along_with = next((other for other in registry if (other, port) in self._allowed), "")
            self._waiting_since = time.monotonic()
            try:
                refusal = await self._request(ReachHost(host, port, along_with))
            finally:
                self._waited += time.monotonic() - self._waiting_since
            if refusal:
                self._refusals += 1
            else:
                self._allowed.add((host, port))
            return refusal
