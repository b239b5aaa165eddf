"""Scanning files and folders, for `safe-agent scan`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import read_limited
from safe_agent.scanner.redaction import Redactor
from safe_agent.scanner.report import Report
from safe_agent.scanner.scan import scan

SIZE_LIMIT = 128 << 20


def scan_paths(paths: Iterable[Path]) -> Iterator[tuple[Path, Report]]:
    """Each file, and each file in each folder, with its report. Raises `UserError` for one it cannot read."""
    redactor = Redactor(list, os.environ)
    for path in paths:
        for file in _files_in(path) if path.is_dir() else [path]:
            text = read_limited(file, SIZE_LIMIT).decode("utf-8-sig", "replace")
            report = scan(text)
            if report.flagged and (redacted := redactor.redact(text)) != text:
                quotable = scan(redacted)  # findings end up in CI logs
                report = quotable if quotable.risk == report.risk else report
            yield file, report


def _files_in(folder: Path) -> Iterator[Path]:
    """Without git's own files, and without links that leave the folder."""

    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.")

    real = folder.resolve()
    for top, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(set(folders) - {".git"})
        for path in (Path(top, name) for name in sorted(names)):
            if path.is_file() and (not path.is_symlink() or path.resolve().is_relative_to(real)):
                yield path
