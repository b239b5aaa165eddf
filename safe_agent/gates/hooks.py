"""The user's own gates."""

from safe_agent.core.project import Project
from safe_agent.gates.pipeline import Gate
from safe_agent.sandbox.sandbox import Sandbox


class HookGate(Gate):
    name = "hook"

    def __init__(self, project: Project, sandbox: Sandbox) -> None:
        self._project, self._sandbox = project, sandbox

    async def reload(self) -> list[str]:
        return []
