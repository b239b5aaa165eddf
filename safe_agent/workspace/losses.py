"""Whether a change set destroys content that git does not hold and the agent did not make."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from safe_agent.workspace.changes import Change, ChangeSet, Finding
from safe_agent.workspace.entries import Entry, blob_id, is_within, look
from safe_agent.workspace.git import existing_objects, run_git
from safe_agent.workspace.git_rules import dropped_commits
from safe_agent.workspace.history import History
from safe_agent.workspace.paths import PathPolicy

BULK = 25
_BY_PRODUCTS = (".pyc", ".pyo", ".o")


class Losses:
    def __init__(self, changes: ChangeSet, paths: PathPolicy, history: History) -> None:
        self._set, self._paths, self._history = changes, paths, history
        self._in_git = paths.git_dir.is_dir() and not paths.too_wide
        written = {change.after.mark for change in changes.changes if change.after and change.after.mark}
        # Content that only moves is not lost.
        self._replaced = [
            change
            for change in changes.changes
            if change.role in ("work", "secret")
            and change.before
            and change.before.kind in ("file", "link")
            and change.before.mark not in written
            and change.path.suffix not in _BY_PRODUCTS
        ]

    @cached_property
    def deleted(self) -> list[Change]:
        """The deleted files that are neither moved, regenerable nor the agent's own."""
        gone = (c for c in self._replaced if c.after is None or c.after.kind not in ("file", "link"))
        return [change for change in gone if self._origin(change)]

    def findings(self) -> list[Finding]:
        at_risk = [
            c
            for c in (*self.deleted, *self._reverted())
            if c.before and (c.before.size or c.before.kind == "link")
        ]
        found = [
            Finding(change.path, f"{'reverts' if change.after else 'deletes'} content that git does not hold")
            for change, held in zip(at_risk, self._held(at_risk), strict=True)
            if not held
        ]
        if len(self.deleted) > BULK:
            folder = Path(os.path.commonpath([change.path for change in self.deleted]))
            found.insert(0, Finding(folder, f"deletes {len(self.deleted):,} files"))
        if any(change.role == "git" for change in self._set.changes):
            found += dropped_commits(self._set.changes, self._paths)
        return found

    @cached_property
    def _origins(self) -> dict[Path, tuple[Entry | None, Entry]]:
        return self._history.origins()

    def _origin(self, change: Change) -> Entry | None:
        """The last version that somebody else wrote. None if the agent made the file."""
        origin, written = self._origins.get(change.path, (None, None))
        return origin if written == change.before else change.before

    def _reverted(self) -> list[Change]:
        """Files that are emptied, replaced by a link, or set to a version that git has."""
        edits = [(c, c.after) for c in self._replaced if c.after and c.after.kind in ("file", "link")]
        wiped = [change for change, after in edits if not after.size]
        others = [(change, after) for change, after in edits if after.size]
        if self._in_git and others and not self._set.by_tool:  # an edit that restores a line is still an edit
            known = self._known([self._blob(after, change.new) for change, after in others], others)
            wiped += (change for (change, _), found in zip(others, known, strict=True) if found)
        return [change for change in wiped if self._origin(change)]

    def _known(self, blobs: list[str], edits: Sequence[tuple[Change, Entry]]) -> list[bool]:
        """Whether git had each new content already, as it stands or with its line ends converted."""
        raw = existing_objects(self._paths.root, blobs)
        contents = [
            b"" if found else change.new_bytes() or b"" for found, (change, _) in zip(raw, edits, strict=True)
        ]
        converted = [blob_id(data.replace(b"\r\n", b"\n")) if b"\r\n" in data else "-" for data in contents]
        if set(converted) != {"-"}:
            raw = [a or b for a, b in zip(raw, existing_objects(self._paths.root, converted), strict=True)]
        return [bool(blob) and not self._is_added(blob) for blob in raw]

    @cached_property
    def _added(self) -> set[Path]:
        return {change.path for change in self._set.changes if change.role == "object"}

    def _is_added(self, blob: str) -> bool:
        """Whether it is this very call that gave git the content."""
        path = self._paths.common_dir / "objects" / blob[:2] / blob[2:]
        status = look(path) if self._set.direct else None
        return status.st_ctime_ns >= self._set.started if status else path in self._added

    def _held(self, changes: Sequence[Change]) -> list[bool]:
        if not self._in_git or not changes:
            return [False] * len(changes)
        root, start = self._paths.root, self._set.head or "-"
        names = [f"{start}:{c.path.relative_to(root)}" if is_within(c.path, root) else "-" for c in changes]
        versions = [self._versions(change) for change in changes]
        every = list({blob for blobs in versions for blob in blobs})
        found = existing_objects(root, [*names, *every])
        # Staged content stays held unless the index changes without a commit or stash taking it over.
        indexed = any(c.role == "git" and c.path.name == "index" for c in self._set.changes)
        resets = indexed and not self._added
        stored = set() if resets else set(found[len(names) :])
        return [
            any(blob == head or blob in stored or self._is_added(blob) for blob in blobs)
            for head, blobs in zip(found, versions, strict=False)
        ]

    def _versions(self, change: Change) -> set[str]:
        """The ids under which git would hold the content, or all of it that is not the agent's."""
        blobs = {self._blob(entry, change.old) for entry in (change.before, self._origin(change)) if entry}
        if b"\r\n" in (data := change.old_bytes() or b""):
            blobs.add(blob_id(data.replace(b"\r\n", b"\n")))
        return blobs

    def _blob(self, entry: Entry, place: Path | None) -> str:
        if entry.kind == "link":
            return blob_id(os.fsencode(entry.mark))
        if entry.hashed:
            return entry.mark
        output = place and run_git(self._paths.root, "hash-object", "--no-filters", "--", str(place))
        return (output or b"-").decode().strip()
