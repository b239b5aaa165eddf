"""Path patterns that the user wrote."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any


def anchored(pattern: str, root: Path, home: Path) -> str:
    """An absolute glob for a pattern from `config.toml`. A bare name matches at any depth, as in git."""
    from wcmatch.glob import escape

    pattern = pattern.strip().rstrip("/")
    if pattern.startswith("~/"):
        return escape(str(home)) + pattern[1:]
    if pattern.startswith("/"):
        return f"/{pattern.lstrip('/')}"
    if "/" in pattern:
        return f"{escape(str(root).rstrip('/'))}/{pattern.removeprefix('./')}"
    return f"/**/{pattern}"


class Patterns:
    """Absolute globs, each with a reason. One that matches a folder covers all in it, in any letter case."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        self.reasons = dict(reasons)

    @cached_property
    def _matchers(self) -> list[tuple[Any, str]]:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.IGNORECASE | glob.BRACE
        return [(glob.compile([text, f"{text}/**"], flags=flags), why) for text, why in self.reasons.items()]

    def reason(self, path: str | Path) -> str:
        if not self.reasons:
            return ""
        return next((reason for matcher, reason in self._matchers if matcher.match(str(path))), "")
