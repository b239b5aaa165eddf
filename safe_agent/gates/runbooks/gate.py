"""The pipeline's last gate."""

from collections.abc import Callable, Sequence

from safe_agent.core.messages import Message
from safe_agent.core.project import Project
from safe_agent.gates.pipeline import Gate
from safe_agent.gates.shield.gate import ShieldGate
from safe_agent.scanner.redaction import Redactor
from safe_agent.workspace.workspace import Workspace


class RunbookGate(Gate):
    name = "runbooks"

    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        shield: ShieldGate,
        context: Callable[[], Sequence[Message]],
        redactor: Redactor | None = None,
    ) -> None:
        pass

    async def reload(self) -> list[str]:
        return []

    def start_turn(self) -> None:
        """Renew the turn's budget."""

    def prompt_section(self, tools: Sequence[str]) -> str:
        """The index of the `preload` runbooks for these tools, or nothing."""
        return ""
