"""The seams between the agent and what surrounds it."""

from collections.abc import Callable
from typing import Protocol

from safe_agent.core.events import Event
from safe_agent.core.messages import AssistantMessage, ModelRequest
from safe_agent.core.verdicts import Answer, Question

Emit = Callable[[Event], None]


class Frontend(Protocol):
    """Both methods are called on the event loop's thread."""

    def emit(self, event: Event) -> None: ...

    async def ask(self, question: Question) -> Answer:
        """Cancelling this withdraws the question. With nobody to ask, the answer is no, by "nobody"."""


class Model(Protocol):
    async def complete(self, request: ModelRequest, emit: Emit | None = None) -> AssistantMessage:
        """Stream deltas and notices to `emit`, and return the whole reply. Raises `ModelError`."""
