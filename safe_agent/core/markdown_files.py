"""Listing a folder of runbooks or agent specs."""

import os
from pathlib import Path

ENTRY_LIMIT = 20_000  # files and folders of any kind, so that a link to a huge tree is soon given up


def markdown_files(root: Path) -> tuple[list[str], str]:
    """In order, without hidden files and READMEs. With them comes the reason if some were left out."""
    files, seen = [], 0
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names)[: ENTRY_LIMIT - seen]:
            if name.lower().endswith(".md") and name.lower() != "readme.md" and not name.startswith("."):
                files.append(f"{folder}/{name}")
        seen += len(folders) + len(names)
        if seen > ENTRY_LIMIT:
            return files, f"{root} holds more than {ENTRY_LIMIT:,} entries. The rest are not loaded."
    return files, ""
