"""The app's side of the model worker."""

from safe_agent.core.errors import ModelError
from safe_agent.core.messages import AssistantMessage, ModelRequest
from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit


class ModelClient:
    def __init__(self, project: Project) -> None:
        project.state.model = project.settings.model.name
        self.problem = ""  # why there is no model

    def start(self) -> None:
        """Reach the worker in the background."""

    async def complete(self, request: ModelRequest, emit: Emit | None = None) -> AssistantMessage:
        raise ModelError("The model worker is not there yet.")

    async def close(self) -> None:
        """Let the worker go, without waiting for it."""
