"""The standing of each resource: how it is rated, whether it is approved, and so whether it is held back."""

import shlex
from collections.abc import Callable
from pathlib import Path

from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import sha256
from safe_agent.core.text import visible
from safe_agent.gates.shield.ledger import Ledger
from safe_agent.gates.shield.ratings import Ratings
from safe_agent.scanner.report import RISKS, Finding, Report, rate


class Scanned(Record):
    path: Path  # real
    digest: str
    data: bytes
    scanned: Report  # by the rules alone


class Watch:
    def __init__(
        self, project: Project, display: Callable[[Path], str], redact: Callable[[str], str]
    ) -> None:
        self.files: dict[Path, Scanned] = {}
        self.ledger = Ledger(project)
        self.ratings = Ratings(project.folder, redact)
        self._project, self._display = project, display

    def scan(self, path: Path, data: bytes) -> Scanned:
        digest = sha256(data)
        return Scanned(path, digest, data, self.ratings.report(digest, data))

    def add(self, path: Path, data: bytes) -> Scanned:
        self.files[path] = self.scan(path, data)
        return self.files[path]

    def report(self, file: Scanned) -> Report:
        """The model's review can raise the scanner's rating, and never lower it."""
        review = self.ledger.decisions.reviews.get(file.digest)
        if not review or RISKS.index(review.risk) <= RISKS.index(file.scanned.risk):
            return file.scanned
        raised = Finding(
            "model-review", review.risk, 1, review.reason, "starts a text that the model finds hostile"
        )
        return rate([raised, *file.scanned.findings])

    def blocked(self, file: Scanned) -> bool:
        return (
            self._project.settings.shield.mode == "block-dangerous" and self.report(file).risk == "dangerous"
        )

    def approved(self, file: Scanned) -> bool:
        return self.ledger.decisions.approved.get(str(file.path)) == file.digest and not self.blocked(file)

    def pending(self, file: Scanned) -> bool:
        """Flagged, and waiting for the user's word."""
        return self.report(file).flagged and not self.approved(file)

    def held(self, file: Scanned) -> bool:
        return self._project.settings.shield.mode != "monitor" and self.pending(file)

    def publish(self) -> None:
        """Make the session strict while anything is pending."""
        state = self._project.state
        flagged = tuple(self.name(file.path) for file in self.files.values() if self.pending(file))
        if flagged != state.flagged:
            state.flagged = flagged
            state.changed()

    def name(self, path: Path) -> str:
        return visible(self._display(path))

    def next_step(self, file: Scanned) -> str:
        name = shlex.quote(self.name(file.path))
        deny = f"/prompt-shield deny {name}"
        return deny if self.blocked(file) else f"/prompt-shield approve {name} or {deny}"

    def warning(self, file: Scanned) -> str:
        fate = "is refused" if self.blocked(file) else "is held back" if self.held(file) else "is flagged"
        return f"{self.name(file.path)} {fate} ({self.report(file).summary}). Next: {self.next_step(file)}"
