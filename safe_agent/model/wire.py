"""What the app and the model worker say to each other: MessagePack records, each behind its length."""

from asyncio import IncompleteReadError, StreamReader
from collections.abc import AsyncIterator
from typing import Any, Literal

import msgspec

from safe_agent.core.events import Notice, ReasoningDelta, TextDelta
from safe_agent.core.messages import AssistantMessage, Message, Record, ToolSpec
from safe_agent.core.storage import encode


class Endpoint(Record):
    model: str
    api_base: str = ""
    key: str = ""
    key_source: str = ""  # for an error message
    window: int = 0  # as configured

    def __repr__(self) -> str:
        return f"Endpoint({self.model!r})"


class Hello(Record, tag=True):
    environment: dict[str, str]
    timeout: float


class Describe(Record, tag=True):
    endpoint: Endpoint


class Open(Record, tag=True):
    """Begin a history in this slot. Requests then send only the messages that it does not hold yet."""

    slot: int
    endpoint: Endpoint
    system: str
    tools: tuple[ToolSpec, ...]


class Ask(Record, tag=True):
    id: int
    slot: int
    messages: tuple[Message, ...]
    thinking: str
    max_tokens: int


class Cancel(Record, tag=True):
    id: int


class Ready(Record, tag=True):
    problem: str = ""  # why the worker cannot work


class Window(Record, tag=True):
    model: str
    tokens: int


class Price(Record, tag=True):
    """The list price of a token, in dollars."""

    model: str
    input: float
    output: float


class Failure(Record, tag=True):
    kind: Literal["final", "overflow", "busy", "unreachable", "cut", "worker"]
    text: str
    retry_after: float = 0


Progress = TextDelta | ReasoningDelta | Notice


class Update(Record, tag=True):
    id: int
    body: Progress | AssistantMessage | Failure


ToWorker = Hello | Describe | Open | Ask | Cancel
ToApp = Ready | Window | Price | Update


def frame(record: ToWorker | ToApp) -> bytes:
    data = encode(record, msgspec.msgpack.encode)
    return len(data).to_bytes(4) + data


async def records(reader: StreamReader, kind: Any) -> AsyncIterator[Any]:
    """Until the other side is gone."""
    decoder = msgspec.msgpack.Decoder(kind)
    try:
        while True:
            yield decoder.decode(await reader.readexactly(int.from_bytes(await reader.readexactly(4))))
    except (IncompleteReadError, OSError):
        return
