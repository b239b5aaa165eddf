"""Scan reports by hash, so that a start at which no resource has changed compiles no rule."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from safe_agent import scanner
from safe_agent.core.errors import UserError
from safe_agent.core.storage import Store, sha256
from safe_agent.scanner.report import Report
from safe_agent.scanner.scan import scan

_KEPT = 20_000


class _Cache(msgspec.Struct):
    rules: str = ""
    reports: dict[str, Report] = {}


class Ratings:
    def __init__(self, folder: Path, redact: Callable[[str], str]) -> None:
        self._store, self._redact = Store(folder / "scans.json", _Cache), redact
        self._cache: _Cache | None = None
        self._unsaved = False

    def report(self, digest: str, data: bytes) -> Report:
        reports = self._loaded().reports
        if digest not in reports:  # redacted first, because a finding quotes the text
            reports[digest] = scan(self._redact(data.decode("utf-8-sig", "replace")))
            self._unsaved = True
        return reports[digest]

    def save(self) -> None:
        if self._unsaved and self._cache:
            self._unsaved = False
            with suppress(OSError, UserError), self._store.update() as stored:  # the next start scans again
                stored.rules, stored.reports = (
                    self._cache.rules,
                    dict(list(self._cache.reports.items())[-_KEPT:]),
                )

    def _loaded(self) -> _Cache:
        if self._cache is None:
            self._cache = _Cache(_rules_version())
            try:
                stored = self._store.load()
                self._cache.reports = stored.reports if stored.rules == self._cache.rules else {}
            except UserError:
                self._store.path.unlink(missing_ok=True)
        return self._cache


def _rules_version() -> str:
    """Changes with any edit or upgrade of the scanner, which a number kept by hand might not."""
    files = (entry for entry in os.scandir(scanner.__path__[0]) if entry.is_file())
    return sha256(repr(sorted((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files)).encode())
