"""The app's connection to one worker process."""

import asyncio
import os
import socket
from collections.abc import Callable
from itertools import count

from safe_agent.core.messages import AssistantMessage, Message, ModelRequest, Record, ToolSpec
from safe_agent.model.providers import PROVIDERS
from safe_agent.model.wire import (
    Ask,
    Cancel,
    Endpoint,
    Failure,
    Hello,
    Open,
    Price,
    Progress,
    Ready,
    ToApp,
    ToWorker,
    Update,
    Window,
    frame,
    records,
)

_SLOTS = 12  # histories that the worker keeps: the conversation's, its children's and one-off requests


class _Held(Record):
    preamble: tuple[Endpoint, str, tuple[ToolSpec, ...]]
    messages: tuple[Message, ...]


class Connection:
    def __init__(
        self, channel: socket.socket, timeout: float, patience: float, learn: Callable[[Window | Price], None]
    ) -> None:
        """`patience` is how long the worker may take to get ready."""
        self.failure: Failure | None = None  # why the worker is gone
        self.ready = False
        self._channel, self._learn = channel, learn
        self._writer: asyncio.StreamWriter | None = None
        self._unsent = [frame(Hello(_environment(), timeout))]
        self._ids = count()
        self._waiting: dict[int, asyncio.Queue[Progress | AssistantMessage | Failure]] = {}
        self._held: dict[int, _Held] = {}  # by slot, the longest unused first
        self._reading = asyncio.create_task(self._read(patience))

    def send(self, record: ToWorker) -> None:
        if self._writer is None:
            self._unsent.append(frame(record))
        elif not self._writer.is_closing():
            self._writer.write(frame(record))

    async def ask(
        self,
        endpoint: Endpoint,
        request: ModelRequest,
        thinking: str,
        on_progress: Callable[[Progress], None],
    ) -> AssistantMessage | Failure:
        """One try."""
        slot, held = self._slot(endpoint, request)
        id, new = next(self._ids), request.messages[len(held.messages) :]
        self.send(Ask(id, slot, new, thinking, request.max_tokens))
        self._held[slot] = _Held(held.preamble, request.messages)
        updates = self._waiting[id] = asyncio.Queue()
        try:
            while not isinstance(update := await updates.get(), AssistantMessage | Failure):
                on_progress(update)
            return update
        except BaseException:
            self.send(Cancel(id))
            raise
        finally:
            del self._waiting[id]

    async def close(self) -> None:
        self._reading.cancel()
        await asyncio.wait([self._reading])
        self._end(Failure("final", "The model worker was stopped."))

    def _slot(self, endpoint: Endpoint, request: ModelRequest) -> tuple[int, _Held]:
        """The history that this request continues, or a new one. Identical objects compare at once."""
        preamble = (endpoint, request.system, request.tools)
        for slot, held in reversed(self._held.items()):
            if held.preamble == preamble and held.messages == request.messages[: len(held.messages)]:
                return slot, self._held.pop(slot)
        if len(self._held) == _SLOTS:
            del self._held[next(iter(self._held))]
        slot = next(free for free in range(_SLOTS) if free not in self._held)
        self.send(Open(slot, *preamble))
        return slot, _Held(preamble, ())

    async def _read(self, patience: float) -> None:
        failure = Failure("worker", "The model worker stopped.")
        try:
            reader, writer = await asyncio.open_unix_connection(sock=self._channel)
            self._writer = writer
            writer.writelines(self._unsent)
            self._unsent.clear()
            async with asyncio.timeout(patience) as deadline:
                async for record in records(reader, ToApp):
                    match record:
                        case Update(id, body) if id in self._waiting:
                            self._waiting[id].put_nowait(body)
                        case Window() | Price():
                            self._learn(record)
                        case Ready(""):
                            self.ready = True
                            deadline.reschedule(None)
                        case Ready(problem):
                            failure = Failure("final", problem)
        except (OSError, ValueError):
            failure = Failure("worker", "The model worker does not answer.")
        self._end(failure)

    def _end(self, failure: Failure) -> None:
        self.failure = failure
        if self._writer:
            self._writer.transport.abort()
        else:
            self._channel.close()
        for updates in self._waiting.values():
            updates.put_nowait(failure)


def _environment() -> dict[str, str]:
    """Keys travel with the requests they are for: litellm would offer OpenAI's to providers that lack one."""
    keys = {provider.key_variable for provider in PROVIDERS}
    return {
        name: value for name, value in os.environ.items() if name not in keys and (name + value).isprintable()
    }
