"""The permission gate."""

from collections.abc import Sequence
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.core.verdicts import Answer, Question
from safe_agent.gates.pipeline import Gate
from safe_agent.workspace.workspace import Workspace


class PermissionGate(Gate):
    name = "permission"

    def __init__(
        self, project: Project, workspace: Workspace, allow: Sequence[str] = (), deny: Sequence[str] = ()
    ) -> None:
        self._project, self._workspace = project, workspace

    async def reload(self) -> list[str]:
        return []

    def remember(self, question: Question, answer: Answer) -> None:
        """Save the question's grants for the session or the project."""

    def denies_read(self, path: Path) -> bool:
        """Whether a `Read` deny rule names the path."""
        return False
