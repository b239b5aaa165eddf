"""The shield's gate."""

from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit, Model
from safe_agent.gates.pipeline import Gate
from safe_agent.gates.shield.templates import Template
from safe_agent.scanner.scan import scan
from safe_agent.workspace.workspace import Workspace


class ShieldGate(Gate):
    name = "shield"

    def __init__(self, project: Project, workspace: Workspace, model: Model, emit: Emit, redactor: object = None) -> None:
        self.templates: dict[str, Template] = {}  # by name, without the slash

    async def reload(self) -> list[str]:
        return []

    async def close(self) -> None:
        pass

    def system_prompt(self) -> str:
        """`SYSTEM.md`, which replaces the built-in prompt, or nothing."""
        return ""

    def prompt_sections(self) -> list[str]:
        """`APPEND_SYSTEM.md`, the instruction files and the list of skills."""
        return []

    def admit(self, path: Path, data: bytes) -> bool:
        """Whether these bytes of one more resource may be used. If not, the user is told how to approve it."""
        return not scan(data.decode(errors="replace")).flagged
