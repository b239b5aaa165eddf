"""The change set: what a call did to its private view, ready to be judged and landed."""

import io
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from safe_agent.core.messages import ChangeSummary, Record
from safe_agent.core.text import count, shorten
from safe_agent.core.verdicts import FileDiff
from safe_agent.workspace.entries import HASHED_BYTES, Entry, open_file
from safe_agent.workspace.git import run_git
from safe_agent.workspace.paths import PathPolicy, printable

# work: shown and judged. secret: judged, but its content is never shown. generated: part of a regenerable
# folder. git: git's state. object: a new git object, which stays for good. quiet: needs no judging.
Role = Literal["work", "secret", "generated", "git", "object", "quiet"]
Kind = Literal["created", "modified", "deleted"]

_DIFFED_FILES = 300
_DIFFED_BYTES = 2 << 20
_DIFF_CHARACTERS = 60_000
_DIFFLIB_LINES = 1000  # difflib saves starting git, but its time is quadratic


class Change(Record):
    path: Path  # real
    before: Entry | None
    after: Entry | None
    old: Path | None = None  # where the content is found now; None if it was not kept
    new: Path | None = None
    role: Role = "work"
    group: Path | None = None  # the regenerable folder or git directory that it is shown under

    @property
    def kind(self) -> Kind:
        return "created" if self.before is None else "deleted" if self.after is None else "modified"

    @property
    def only_folders(self) -> bool:
        return all(entry is None or entry.kind == "folder" for entry in (self.before, self.after))

    def old_bytes(self) -> bytes | None:
        return _content(self.before, self.old)

    def new_bytes(self) -> bytes | None:
        """None unless it becomes a regular file of at most 16 MiB."""
        return _content(self.after, self.new)


class Finding(Record):
    path: Path
    reason: str


class Facts(Record):
    """What the gates need to know about a change set."""

    ordinary: tuple[Path, ...] = ()  # in the project, apart from what `generated` and `git` cover
    generated: tuple[Path, ...] = ()  # regenerable folders
    git: bool = False
    outside: tuple[Path, ...] = ()
    protected: tuple[Finding, ...] = ()
    secret: tuple[Finding, ...] = ()
    lost: tuple[Finding, ...] = ()
    irreversible: tuple[Finding, ...] = ()
    blocked: tuple[Finding, ...] = ()  # hard blocks
    deletes_only_disposable: bool = True  # whatever it deletes is regenerable, moved or the agent's own


class ChangeSet:
    """`changes` are in an order in which they can be applied. Falsy when there is nothing to judge."""

    def __init__(
        self,
        paths: PathPolicy,
        changes: Sequence[Change] = (),
        *,
        folder: Path | None = None,
        direct: bool = False,
        by_tool: bool = False,
    ) -> None:
        self.changes = tuple(changes)
        self.folder = folder  # holds the staged content, and goes with the change set
        self.direct = direct  # it has already happened
        self.by_tool = by_tool  # made by `write` or `edit`
        self.new_objects: Sequence[Path] = ()  # that a direct command gave git
        self.protected: Sequence[Path] = ()  # once it has been judged
        self.notes: list[str] = []  # for the model: what was left out, and why
        self.conflicts: list[Path] = []  # saved by somebody else while the command ran
        self.caches: list[tuple[Path, Path | None]] = []  # (real, staged or gone), for the cache layer
        self.touched: list[tuple[Path, int]] = []  # files of which only the time changed
        self._paths = paths

    def __bool__(self) -> bool:
        return any(change.role != "quiet" for change in self.changes)

    def summary(self) -> tuple[ChangeSummary, ...]:
        return tuple(diff.change for diff in self._diffs)

    def diffs(self) -> tuple[FileDiff, ...]:
        return self._diffs

    @cached_property
    def _diffs(self) -> tuple[FileDiff, ...]:
        shown = [change for change in self.changes if change.role != "quiet"]
        parents = {os.path.dirname(change.path) for change in shown}
        groups: dict[Path, list[Change]] = {}
        diffs: list[FileDiff] = []
        for change in shown:
            if change.group:
                groups.setdefault(change.group, []).append(change)
            elif not change.only_folders:
                name = self._paths.names([change.path])
                diffs.append(_diff(change, name, self._paths.root, len(diffs) < _DIFFED_FILES))
            elif change.kind == "modified" or str(change.path) not in parents:
                name = f"{self._paths.names([change.path])}/"
                diffs.append(FileDiff(ChangeSummary(name, change.kind, _mode_note(change))))
        for folder, members in groups.items():
            kind: Kind = next((change.kind for change in members if change.path == folder), "modified")
            note = _count_note(members) if members[0].role == "generated" else _git_note(folder, members)
            diffs.append(FileDiff(ChangeSummary(f"{self._paths.names([folder])}/", kind, printable(note))))
        return tuple(diffs)


def _content(entry: Entry | None, place: Path | None) -> bytes | None:
    if entry is None or place is None or entry.kind != "file" or entry.size > HASHED_BYTES:
        return None
    try:
        with open_file(place) as file:
            return file.read(HASHED_BYTES)
    except OSError:
        return None


def _diff(change: Change, name: str, root: Path, with_text: bool) -> FileDiff:
    notes, text = [_mode_note(change)], ""
    largest = max(entry.size for entry in (change.before, change.after) if entry)
    if change.after and change.after.kind == "link":
        notes.append(f"link to {printable(change.after.mark)}")
    elif change.role == "secret":
        notes.append("secret, not shown")
    elif largest > _DIFFED_BYTES:
        notes.append(f"{largest / 1e6:,.1f} MB")
    elif with_text:
        old, new = change.old_bytes() or b"", change.new_bytes() or b""
        if b"\0" in old or b"\0" in new:
            notes.append("binary")
        elif lines := _hunks(change, old, new, root):
            added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
            notes.insert(0, f"+{added} -{removed}")
            text = shorten(f"--- a/{name}\n+++ b/{name}\n{''.join(lines)}", _DIFF_CHARACTERS)
    return FileDiff(ChangeSummary(name, change.kind, ", ".join(filter(None, notes))), text)


def _hunks(change: Change, old: bytes, new: bytes, root: Path) -> list[str]:
    import difflib

    if min(old.count(b"\n"), new.count(b"\n")) > _DIFFLIB_LINES:
        output = run_git(root, "diff", "--no-index", "--text", "--", str(change.old), str(change.new))
        if output is not None:
            _, start, rest = output.partition(b"\n@@")
            return _lines(start[1:] + rest)
    lines = list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    return [line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines]


def _lines(data: bytes) -> list[str]:
    return [line.decode(errors="replace") for line in io.BytesIO(data)]


def _mode_note(change: Change) -> str:
    before, after = change.before, change.after
    if before and after and before.kind == after.kind and before.mode != after.mode:
        return f"mode {before.mode:o} to {after.mode:o}"
    return ""


def _count_note(members: Sequence[Change]) -> str:
    sizes = (max(entry.files for entry in (change.before, change.after) if entry) for change in members)
    return count(sum(sizes), "file")


def _git_note(folder: Path, members: Sequence[Change]) -> str:
    notes = []
    for change in members:
        name = str(change.path.relative_to(folder))
        if change.only_folders or change.role == "object":
            continue
        if name == "refs/stash":
            notes.append("stash changed")
        elif name.startswith("refs/"):
            value = (change.new_bytes() or b"").decode(errors="replace")
            outcome = f"moved to {value[:7]}" if change.after else "removed or packed"
            notes.append(f"{name.split('/', 2)[-1]} {outcome}")
        elif change.path.name == "HEAD" and "logs" not in name.split("/"):
            value = (change.new_bytes() or b"").decode(errors="replace").strip()
            notes.append(f"HEAD at {value.removeprefix('ref: refs/heads/')[:40] or 'nothing'}")
    if len(notes) > 4:
        notes[3:] = [f"{len(notes) - 3:,} more refs"]
    staged = any(change.path.name == "index" for change in members)
    return ", ".join(notes) or ("index changed" if staged else "git state")
