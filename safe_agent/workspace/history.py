"""What has landed in a project, turn by turn, and taking it back."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import locked, private_folder
from safe_agent.workspace import journal
from safe_agent.workspace.changes import Change, ChangeSet
from safe_agent.workspace.entries import Entry, agrees, look, pinned
from safe_agent.workspace.journal import Header, State
from safe_agent.workspace.landing import Conflict, Landing
from safe_agent.workspace.paths import PathPolicy
from safe_agent.workspace.records import Records
from safe_agent.workspace.recovery import forget, name_after, recover
from safe_agent.workspace.roles import Roles

_DAY = 86_400 * 10**9


class Reversal(Record):
    """An undo or a redo, worked out but not carried out."""

    records: tuple[str, ...]
    header: Header  # of the record that carrying it out makes
    steps: tuple[Change, ...]
    conflicts: tuple[Path, ...]  # changed by somebody else since
    unkept: tuple[Path, ...]  # cannot be brought back


class History:
    def __init__(self, project: Project, paths: PathPolicy, roles: Roles) -> None:
        self._store, self._settings = project.folder / "undo", project.settings.undo
        self._paths, self._roles = paths, roles
        self._turn, self._label = os.urandom(4).hex(), ""
        self._pruned_in = ""
        self._known = Records(self._store)
        self._records, self.origins = self._known.headers, self._known.origins

    def begin_turn(self, turn_id: str, label: str) -> None:
        """What lands from now on is undone together."""
        self._turn, self._label = turn_id, label

    def recover(self) -> str:
        """End a landing that a kill cut short. Returns what the user should know."""
        if not look(self._store / journal.PENDING):
            return ""
        with locked(self._store):
            return recover(self._store, self._roles)

    def land(self, changes: ChangeSet) -> str:
        """Apply the changes, or only record direct ones. Returns the record's name."""
        order = {"object": 0, "git": 2}  # a ref moves last, when all that it points to is there
        steps = sorted(changes.changes, key=lambda change: order.get(change.role, 1))
        header = Header(journal.VERSION, self._turn, self._label, direct=changes.direct)
        with self._locked():
            unkept = {change.path for change in self.unkept(changes)}
            name = name_after(next(reversed(self._records()), "0"))
            landing = Landing(self._store, self._roles, steps, unkept, name)
            if changes.direct:
                landing.record(header)
            else:  # looking first spares an editor the sight of a landing that is then taken back
                bulky = {change.path for change in steps if change.role in ("generated", "object", "quiet")}
                if conflicts := self._conflicts([change for change in steps if change.path not in bulky]):
                    raise Conflict(conflicts)
                landing.apply(header)
            with suppress(OSError):  # it has landed, and must be reported so
                if not changes:
                    forget(self._store / name)
                self._known.added(name)
                self._prune()
            return name

    def unkept(self, changes: ChangeSet) -> list[Change]:
        """The changes whose old content undo cannot keep. The user's own files get the room first."""
        olds = [c for c in changes.changes if c.before and c.before.kind != "folder" and c.role != "object"]
        if not olds:
            return []
        self._records()
        used = self._known.sizes[self._turn]
        room, left_out = (self._settings.max_megabytes << 20) - used, []
        for change in sorted(olds, key=lambda c: (c.role in ("generated", "quiet"), _size(c.before))):
            if change.old and _size(change.before) <= room:
                room -= _size(change.before)
            else:
                left_out.append(change)
        return left_out

    def turns(self) -> list[Header]:
        """The turns that can be undone, oldest first."""
        by_turn: dict[str, Header] = {}
        for header in [header for header in self._records().values() if header.state == "landed"]:
            by_turn.pop(header.turn, None)
            by_turn[header.turn] = header
        return list(by_turn.values())

    def plan_undo(self, turn_ids: Collection[str]) -> Reversal | None:
        return self.plan(self._landed(turn_ids))

    def plan_redo(self) -> Reversal | None:
        return self.plan([name for name, header in self._records().items() if header.state == "undone"][-1:])

    def plan(self, names: Sequence[str]) -> Reversal | None:
        """How to take these records back."""
        if not names:
            return None
        headers = [self._records()[name] for name in names]
        done = [change for name in names for change in journal.read_changes(self._store / name)]
        steps, unkept = [], []
        for change in reversed(done):
            if change.before and change.before.kind != "folder" and not change.old:
                unkept.append(change)
            else:
                steps.append(
                    replace(change, before=change.after, after=change.before, old=change.path, new=change.old)
                )
        state: State = "undone" if headers[0].state == "landed" else "landed"
        direct = any(header.direct for header in headers)
        header = Header(journal.VERSION, headers[0].turn, headers[0].label, state, direct, 0, tuple(names))
        missing = tuple(dict.fromkeys(change.path for change in unkept if change.role != "quiet"))
        return Reversal(tuple(names), header, tuple(steps), tuple(self._conflicts(steps)), missing)

    def reverse(self, reversal: Reversal, overwrite: Collection[Path] = ()) -> None:
        """Raises `Conflict` for an edit outside `overwrite`. What is overwritten is kept for the way back."""
        with self._locked():
            if not self._records(reread=True).keys() >= set(reversal.records):
                raise UserError("Another safe-agent has just changed this project's history. Try again.")
            Landing(self._store, self._roles, reversal.steps).apply(reversal.header, overwrite)
            self._records(reread=True)
        for change in reversal.steps:  # or `make` would take its newer output for current
            source = change.role == "work" and not self._paths.regenerable(change.path)
            if source and change.after and change.after.hashed:
                with suppress(OSError), pinned(change.path) as real:
                    os.utime(real, follow_symlinks=False)

    def changed_in(self, turn_ids: Collection[str]) -> ChangeSet:
        """From before these turns to the files as they are now."""
        done = (change for n in self._landed(turn_ids) for change in journal.read_changes(self._store / n))
        now = [
            replace(change, after=self._roles.observe(change.path, change.after, change.role))
            for change in net(done)
        ]
        changed = [change for change in now if change.before != change.after]
        return self.shown(changed)

    def shown(self, changes: Sequence[Change]) -> ChangeSet:
        """For display only. A file may have become a secret since it was stored."""
        secret = {c.path for c in changes if c.role == "work" and self._paths.locate(c.path).secret}
        marked = [replace(change, role="secret") if change.path in secret else change for change in changes]
        return ChangeSet(self._paths, marked)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with locked(self._store):
            recover(private_folder(self._store), self._roles)
            yield

    def _landed(self, turn_ids: Collection[str]) -> list[str]:
        records = self._records().items()
        return [name for name, header in records if header.state == "landed" and header.turn in turn_ids]

    def _conflicts(self, steps: Sequence[Change]) -> list[Path]:
        """A tree and a path inside it that both change are left to the landing, which checks each in turn."""
        trees = {s.path for s in steps for entry in (s.before, s.after) if entry and entry.kind == "tree"}
        state: dict[Path, Entry | None] = {}
        entered: set[Path] = set()
        conflicts = []
        for step in steps:
            around = trees.intersection(step.path.parents) if trees else set()
            if step.path in entered or any(tree in state for tree in around):
                found = step.before
            elif step.path in state:
                found = state[step.path]
            else:
                found = self._roles.observe(step.path, step.before, step.role)
            if not agrees(found, step.before) and not agrees(found, step.after):
                conflicts.append(step.path)
            state[step.path] = step.after
            entered |= around
        return list(dict.fromkeys(conflicts))

    def _prune(self) -> None:
        """Drop whole turns, oldest first, and never the one under way."""
        records = self._records()
        size, cap = self._known.sizes.total(), self._settings.max_megabytes << 20
        if size <= cap and self._pruned_in == self._turn:
            return
        self._pruned_in = self._turn
        for name in set(filter(str.isdigit, os.listdir(self._store))) - records.keys():
            forget(self._store / name)  # half removed
        by_turn: dict[str, list[str]] = {}
        for name, header in records.items():
            by_turn.setdefault(header.turn, []).append(name)
        number = len(by_turn)
        oldest = time.time_ns() - self._settings.max_days * _DAY
        for turn, names in sorted(by_turn.items(), key=lambda item: item[1][-1]):
            fits = size <= cap and number <= self._settings.max_turns
            if turn == self._turn or (fits and int(names[-1]) >= oldest):
                break
            for name in names:
                forget(self._store / name)
                size -= records[name].size
            number -= 1
        self._records(reread=True)


def net(changes: Iterable[Change]) -> list[Change]:
    """One change for each path, from its first state to its last."""
    merged: dict[Path, Change] = {}
    for change in changes:
        first = merged.get(change.path, change)
        merged[change.path] = replace(first, after=change.after, new=change.new)
    return list(merged.values())


def _size(entry: Entry | None) -> int:
    return entry.size if entry else 0
