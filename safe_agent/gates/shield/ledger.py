"""What the shield keeps between sessions: approvals, reviews, the quarantine and its audit log."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import Store, append_record, private_folder
from safe_agent.scanner.report import Risk

_KEPT_REVIEWS = 500


class Review(Record):
    risk: Risk
    reason: str


class Decisions(msgspec.Struct):
    """One file for all projects, because the user's own resources are part of each."""

    approved: dict[str, str] = {}  # SHA-256 by real path
    reviews: dict[str, Review] = {}  # by SHA-256
    quarantined: dict[str, list[str]] = {}  # by original path: where it is kept, the latest last


class Entry(Record):
    version: int
    time: str
    event: str
    subject: str
    detail: str


class Ledger:
    def __init__(self, project: Project) -> None:
        self.log_path = project.folder / "shield-audit.jsonl"
        self.decisions = Decisions()
        self._store = Store(project.home.state / "shield.json", Decisions)
        self._quarantine = project.home.state / "quarantine"

    def load(self) -> None:
        self.decisions = Decisions()  # nothing stays approved if the file is damaged
        self.decisions = self._store.load()

    def record(self, event: str, subject: str | Path, detail: str = "") -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = Entry(1, now, event, os.fsencode(subject).decode(errors="replace"), detail)
        with suppress(OSError):  # a full disk must not stop a warning from being shown
            append_record(self.log_path, entry)

    def approve(self, path: Path, digest: str) -> None:
        with self._store.update() as self.decisions:
            self.decisions.approved[str(path)] = digest
        self.record("approved", path, digest)

    def withdraw(self, paths: list[str]) -> None:
        with self._store.update() as self.decisions:
            for path in paths:
                self.decisions.approved.pop(path, None)
        for path in paths:
            self.record("approval withdrawn", path)

    def remember_review(self, path: Path, digest: str, review: Review) -> None:
        with self._store.update() as self.decisions:
            self.decisions.reviews = dict(
                [*self.decisions.reviews.items(), (digest, review)][-_KEPT_REVIEWS:]
            )
        self.record("reviewed", path, f"{review.risk}: {review.reason}")

    def quarantine(self, path: Path) -> None:
        """The place is noted before the move, so that a crash in between cannot lose the file."""
        import shutil

        place = private_folder(self._quarantine / os.urandom(8).hex()) / path.name
        with self._store.update() as self.decisions:
            self.decisions.quarantined.setdefault(str(path), []).append(str(place))
        shutil.move(path, place)
        self.record("quarantined", path, str(place))

    def kept(self, path: Path | str) -> list[str]:
        return list(filter(os.path.lexists, self.decisions.quarantined.get(str(path), ())))

    def restore(self, path: Path) -> None:
        import shutil

        with self._store.update() as self.decisions:
            places = self.kept(path)
            if not places:
                raise UserError(f"{path} is not in quarantine. /prompt-shield lists what is.")
            if os.path.lexists(path):
                raise UserError(f"{path} exists again. Move it away first, or copy from {places[-1]}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(places.pop(), path)
            self.decisions.quarantined[str(path)] = places
        self.record("restored", path)
