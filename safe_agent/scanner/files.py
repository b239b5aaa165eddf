"""Scanning files and folders, for `safe-agent scan`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import read_limited
from safe_agent.scanner.report import Report
from safe_agent.scanner.scan import scan

SIZE_LIMIT = 128 << 20


def scan_paths(paths: Iterable[Path]) -> Iterator[tuple[Path, Report]]:
    """Each file, and each file in each folder, with its report. Raises `UserError` for a missing path."""
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no {path}.")
        files = (
            [Path(top, name) for top, _, names in os.walk(path) for name in names]
            if path.is_dir()
            else [path]
        )
        for file in files:
            yield file, scan(read_limited(file, SIZE_LIMIT).decode(errors="replace"))
