"""The agent loop, for the main agent and its children alike."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Protocol

from safe_agent.core.errors import ContextOverflow
from safe_agent.core.events import Event, Notice, StreamRestarted, TextDelta, TurnStatus
from safe_agent.core.messages import AssistantMessage, Message, ModelRequest, ToolCall
from safe_agent.core.protocols import Emit, Model

# Runs the calls and delivers exactly one result for each.
Dispatch = Callable[[Sequence[ToolCall], Callable[[Message], None]], Awaitable[None]]


class Conversation(Protocol):
    async def request(self) -> ModelRequest:
        """What to send next."""

    def add(self, message: Message) -> None: ...

    async def shrink(self) -> bool:
        """Make room after an overflow. False if there is nothing left to drop."""

    def has_input(self) -> bool:
        """Whether the user has said more that the model has not seen."""


async def run_turn(
    conversation: Conversation, model: Model, dispatch: Dispatch, emit: Emit, limit: Callable[[int], str]
) -> TurnStatus:
    """Ask the model and run its calls until it stops. `limit(replies)` says which limit is reached, if any.

    Raises `ModelError`. The conversation is left whole and can go on, also after cancellation.
    """
    replies = count()
    while not (reached := limit(next(replies))):
        reply = await _reply(conversation, model, emit)
        conversation.add(reply)
        if reply.tool_calls:
            await dispatch(reply.tool_calls, conversation.add)
        elif not conversation.has_input():
            return "done"
    emit(Notice(reached, "warning"))
    return "limit"


async def _reply(conversation: Conversation, model: Model, emit: Emit) -> AssistantMessage:
    """If the reply is cut short, the words that the user has already seen stay in the conversation."""
    seen: list[str] = []

    def relay(event: Event) -> None:
        if isinstance(event, TextDelta):
            seen.append(event.text)
        elif isinstance(event, StreamRestarted):
            seen.clear()
        emit(event)

    while True:
        request = await conversation.request()
        try:
            return await model.complete(request, relay)
        except ContextOverflow:
            if not await conversation.shrink():
                raise
        except BaseException:
            if text := "".join(seen).strip():
                conversation.add(AssistantMessage(text, stop="interrupted"))
            raise
