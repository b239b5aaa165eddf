"""Whether a change set destroys content that git does not hold and the agent did not make."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from safe_agent.workspace import git_rules
from safe_agent.workspace.changes import Change, ChangeSet, Finding
from safe_agent.workspace.entries import Entry, blob_id
from safe_agent.workspace.git import by_repository, existing_objects, find_git_dirs, run_git
from safe_agent.workspace.history import History
from safe_agent.workspace.paths import PathPolicy

BULK = 25
_BY_PRODUCTS = (".pyc", ".pyo", ".o")
_HASH = ("hash-object", "--no-filters", "--")
_MOST_COMMITS = 40  # that are searched for a file


class Losses:
    """Each file is looked up in the nearest repository, which may be a submodule or a linked worktree."""

    def __init__(self, changes: ChangeSet, paths: PathPolicy, history: History) -> None:
        self._set, self._paths, self._history = changes, paths, history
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
            and not git_rules.is_worktree_link(change, paths)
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
        held = {path for tree, group in self._grouped(at_risk) for path in self._held(tree, group)}
        found = [
            Finding(
                change.path, f"{'replaces' if change.after else 'deletes'} content that git does not hold"
            )
            for change in at_risk
            if change.path not in held
        ]
        if len(self.deleted) > BULK and len(chosen := self._not_by_checkout()) > BULK:
            found.insert(0, Finding(Path(os.path.commonpath(chosen)), f"deletes {len(chosen):,} files"))
        if any(change.role == "git" for change in self._set.changes):
            found += git_rules.dropped_commits(self._set.changes, self._paths)
        return found

    @cached_property
    def _origins(self) -> dict[Path, tuple[Entry | None, Entry]]:
        return self._history.origins()

    def _origin(self, change: Change) -> Entry | None:
        """The last version that somebody else wrote. None if the agent made the file."""
        origin, written = self._origins.get(change.path, (None, None))
        return origin if written == change.before else change.before

    def _grouped(self, changes: Sequence[Change]) -> Iterator[tuple[Path, list[Change]]]:
        by_path = {change.path: change for change in changes}
        for tree, members in by_repository(list(by_path)).items():
            yield tree, [by_path[path] for path in members]

    def _reverted(self) -> list[Change]:
        """Files that are emptied, replaced by a link or by a moved file, or set to a version that git has."""
        edits = [(c, c.after) for c in self._replaced if c.after and c.after.kind in ("file", "link")]
        moved = {c.before.mark for c in self._set.changes if c.before and not c.after}
        wiped = [change for change, after in edits if not after.size or after.mark in moved]
        others = [change for change, after in edits if after.size and after.mark not in moved]
        root = self._paths.root
        if not self._set.by_tool:  # an edit that restores a line is still an edit
            for tree, group in self._grouped([change for change in others if self._origin(change)]):
                versions = [self._ids(change.after, change.new, change.new_bytes()) for change in group]
                known = set(existing_objects(tree, list(set().union(*versions)), root)) - self._added
                wiped += (change for change, ids in zip(group, versions, strict=True) if ids & known)
        return [change for change in wiped if self._origin(change)]

    def _held(self, tree: Path, changes: Sequence[Change]) -> set[Path]:
        """Git holds a file if it has its content, or all of it that is not the agent's."""
        versions = {
            c.path: self._ids(c.before, c.old, c.old_bytes()) | self._ids(self._origin(c), c.old)
            for c in changes
        }
        stored = set(self._look_up(tree, list(set().union(*versions.values()))))
        own_index = find_git_dirs(tree)[0] / "index"
        index = next((change for change in self._set.changes if change.path == own_index), None)
        known = {path for path, ids in versions.items() if ids & stored}
        # Nothing may lead to a blob that this call added, or that the index has let go.
        unsure = {path for path in known if index or versions[path] & self._added}
        if not unsure:
            return known
        for commit in (*self._commits(tree, git_rules.visited(self._set.changes)), ""):
            blobs = self._blobs(tree, commit, unsure, index.new if index else None) if unsure else []
            unsure -= {path for path, blob in blobs if blob in versions[path]}
        return known - unsure

    def _not_by_checkout(self) -> list[Path]:
        """The deleted files, without those that a checkout or merge of an existing commit took away."""
        left, moves = {change.path for change in self.deleted}, git_rules.moves(self._set.changes, "HEAD")
        for tree, group in self._grouped(self.deleted if moves else []):
            tracked, missing = set[Path](), set[Path]()
            for commit in set(self._commits(tree, moves)) - self._added:
                for path, blob in self._blobs(tree, commit, {change.path for change in group}):
                    (tracked if blob else missing).add(path)
            left -= tracked & missing
        return sorted(left)

    @cached_property
    def _added(self) -> set[str]:
        """The objects that this very call gave git."""
        made = (change.path for change in self._set.changes if change.kind == "created")
        loose = (p for p in (*made, *self._set.new_objects) if p.parent.parent.name == "objects")
        return {path.parent.name + path.name for path in loose}

    @cached_property
    def _stores(self) -> list[Path]:
        """Where this call's objects wait to land."""
        staged = {
            change.new.parent.parent for change in self._set.changes if change.new and not change.before
        }
        return [folder for folder in staged if folder.name == "objects"]

    def _look_up(self, tree: Path, names: Sequence[str], index: Path | None = None) -> list[str]:
        """As git will answer once the changes have landed."""
        return existing_objects(tree, names, self._paths.root, self._stores, index)

    def _commits(self, tree: Path, names: Sequence[str]) -> list[str]:
        """With their other parents: what was merged in, and a stash's index and untracked files."""
        found = self._look_up(tree, [f"{name}^{parent}" for name in ("HEAD", *names) for parent in "023"])
        return list(filter(None, dict.fromkeys(found)))[:_MOST_COMMITS]

    def _blobs(
        self, tree: Path, commit: str, paths: set[Path], index: Path | None = None
    ) -> list[tuple[Path, str]]:
        """What the commit holds at each path. With no commit, what the index does."""
        names = [f"{commit or ':0'}:{path.relative_to(tree)}" for path in paths]
        return list(zip(paths, self._look_up(tree, names, index), strict=True))

    def _ids(self, entry: Entry | None, place: Path | None, data: bytes | None = None) -> set[str]:
        """Under which git would hold the content, as it stands or with its line ends converted."""
        ids = {blob_id(data.replace(b"\r\n", b"\n"))} if data and b"\r\n" in data else set()
        if entry and entry.kind == "link":
            ids.add(blob_id(os.fsencode(entry.mark)))
        elif entry and entry.hashed:
            ids.add(entry.mark)
        elif entry and place:
            ids.update(os.fsdecode(run_git(self._paths.root, *_HASH, str(place)) or b"").split())
        return ids
