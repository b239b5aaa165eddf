"""The session's sandbox: what contains commands, and whether that was proved to work."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.workspace.workspace import Workspace


class Launch(Record):
    """How to start a program: pass these to any subprocess call."""

    argv: tuple[str, ...]
    env: dict[str, str]
    cwd: Path


class Sandbox:
    def __init__(self, project: Project, workspace: Workspace) -> None:
        self._project, self._workspace = project, workspace
        self.problem = ""  # why there is no containment, and the fix

    def start(self) -> None:
        """Begin the probe in the background. It sets `state.containment`."""

    async def ready(self) -> None:
        """Wait for the probe. Afterwards `problem` says whether it failed."""

    async def contain(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        *,
        network: bool = False,
        readable: Sequence[Path] = (),
    ) -> Launch:
        """How to start a helper, such as an MCP server, with the live project read-only and secrets hidden.

        `network` gives it the machine's own network. Raises `UserError` if there is no containment.
        """
        raise UserError("The sandbox has not started.")

    async def close(self) -> None:
        """End every command and job."""
