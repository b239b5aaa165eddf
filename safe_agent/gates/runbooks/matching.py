"""Which runbooks a call is about, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from safe_agent.gates.runbooks.runbook import Runbook


class Matcher:
    def __init__(self, runbooks: Sequence[Runbook] = ()) -> None:
        self._runbooks = runbooks
        self._commands = _Needles(runbooks, lambda runbook: runbook.commands)
        self._paths = _Needles(runbooks, lambda runbook: runbook.paths)
        self._every_call: dict[str, list[int]] = defaultdict(list)  # by tool; "" is any tool
        for at, runbook in enumerate(runbooks):
            if not (runbook.commands or runbook.paths):
                for tool in runbook.tools or ("",):
                    self._every_call[tool].append(at)

    def __bool__(self) -> bool:
        return bool(self._runbooks)

    def matches(self, tool: str, commands: Iterable[str], paths: Iterable[str]) -> list[Runbook]:
        """In the order that they were given."""
        tool = tool.lower()
        found = self._commands.owners(commands) | self._paths.owners(paths)
        found.update(self._every_call.get(tool, ()), self._every_call.get("", ()))
        runbooks = (self._runbooks[at] for at in sorted(found))
        return [runbook for runbook in runbooks if not runbook.tools or tool in runbook.tools]


class _Needles:
    """Many substrings, looked for in one pass."""

    def __init__(self, runbooks: Sequence[Runbook], needles: Callable[[Runbook], Sequence[str]]) -> None:
        owned = [(at, needle) for at, runbook in enumerate(runbooks) for needle in needles(runbook)]
        self._owners = [at for at, _ in owned]
        if owned:
            import re2

            options = re2.Options()
            options.literal, options.max_mem = True, 256 << 20
            self._set = re2.Set.SearchSet(options)
            for _, needle in owned:
                self._set.Add(_plain(needle))
            self._set.Compile()

    def owners(self, texts: Iterable[str]) -> set[int]:
        if not self._owners:
            return set()
        return {self._owners[hit] for text in texts for hit in self._set.Match(_plain(text)) or ()}


def _plain(text: str) -> bytes:
    """Case, spacing and continued lines do not matter. A space at either end is kept."""
    words = " ".join(f"|{text}|".replace("\\\n", " ").lower().split())
    return words[1:-1].encode(errors="replace")
