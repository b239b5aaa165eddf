"""A child agent's process: the same loop, with the parent as its model and its dispatcher.

It holds no key and touches no file. It only ever waits on its stdin, so it ends when the parent does.
"""

import asyncio
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from safe_agent.agent.loop import run_turn
from safe_agent.core.errors import ContextOverflow, ModelError
from safe_agent.core.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolCall,
    ToolResult,
    UserMessage,
)
from safe_agent.core.protocols import Emit
from safe_agent.core.text import shorten
from safe_agent.subagents.wire import Ask, Finished, Ran, Replied, Run, Start

T = TypeVar("T")

_LAST_REPLY = "Your next reply is your last. Call no more tools, and answer with what you have."
_SHRUNK_RESULT = 600  # characters that stay of an old result when the model's window is full


class Child:
    def __init__(self, start: Start) -> None:
        self._messages: list[Message] = [start.task]
        self._max_turns = start.max_turns

    async def run(self) -> Finished:
        status = await run_turn(self, self, self._dispatch, lambda event: None, self._limit)
        replies = [message for message in self._messages if isinstance(message, AssistantMessage)]
        return Finished(replies[-1].text, out_of_turns=status == "limit")

    async def request(self) -> ModelRequest:
        return ModelRequest("", tuple(self._messages))

    def add(self, message: Message) -> None:
        self._messages.append(message)

    async def shrink(self) -> bool:
        """Cut the oldest results until half of their text is gone, and a diff that alone is too large."""
        excess = sum(len(m.text) for m in self._messages if isinstance(m, ToolResult)) // 2
        before = list(self._messages)
        for at, message in enumerate(before):
            if isinstance(message, ToolResult) and excess > 0:
                text = shorten(message.text, max(_SHRUNK_RESULT, len(message.text) - excess))
                self._messages[at] = replace(message, text=text, images=())
                excess -= len(message.text) - len(text)
        if self._messages == before and isinstance(task := before[0], UserMessage):
            self._messages[0] = replace(task, attached=shorten(task.attached, len(task.attached) // 4))
        return self._messages != before

    def has_input(self) -> bool:
        return False

    async def complete(self, request: ModelRequest, emit: Emit | None = None) -> AssistantMessage:
        _send(Ask(request.messages))
        if reply := _receive(Replied).message:
            return reply
        raise ContextOverflow("The task does not fit the model's window. Make it narrower.")

    async def _dispatch(self, calls: Sequence[ToolCall], deliver: Callable[[Message], None]) -> None:
        _send(Run(tuple(calls)))
        for result in _receive(Ran).results:
            deliver(result)

    def _limit(self, replies: int) -> str:
        if replies == self._max_turns - 1:
            self.add(UserMessage(_LAST_REPLY, origin="notice"))
        return "out of turns" if replies >= self._max_turns else ""


def _send(record: Ask | Run | Finished) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
    sys.stdout.buffer.flush()


def _receive(kind: type[T]) -> T:
    return msgspec.json.decode(sys.stdin.buffer.readline() or sys.exit("The parent has gone."), type=kind)


if __name__ == "__main__":
    try:
        _send(asyncio.run(Child(_receive(Start)).run()))
    except ModelError as error:
        sys.exit(str(error))
