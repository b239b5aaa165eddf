"""In the worker: one run's requests, side by side."""

import asyncio
import os
import socket
from contextlib import suppress

from safe_agent.core.events import Notice
from safe_agent.core.messages import AssistantMessage
from safe_agent.model import completion
from safe_agent.model.failures import explain, refuses_images, stated_window
from safe_agent.model.history import History, Json
from safe_agent.model.launch import OFFLINE
from safe_agent.model.providers import served_window
from safe_agent.model.rehearsal import rehearse
from safe_agent.model.wire import (
    Ask,
    Cancel,
    Describe,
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

__all__ = ["rehearse", "serve"]


def serve(connection: socket.socket) -> None:
    """Returns when the app hangs up, without waiting for anything that litellm has left running."""

    async def run() -> None:
        reader, writer = await asyncio.open_unix_connection(sock=connection)
        await _Run(writer).read(reader)

    asyncio.new_event_loop().run_until_complete(run())


class _Run:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._timeout = 0.0
        self._histories: dict[int, History] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._describing: asyncio.Task[None] | None = None

    async def read(self, reader: asyncio.StreamReader) -> None:
        self._send(Ready())
        async for record in records(reader, ToWorker):
            match record:
                case Hello():
                    self._timeout = record.timeout
                    _adopt(record.environment)
                case Describe(endpoint):
                    self._describing = asyncio.create_task(self._describe(endpoint))
                case Open(slot, endpoint, system, tools):
                    abilities = completion.abilities(endpoint)
                    self._histories[slot] = History(endpoint, abilities, system, tools)
                    self._send(Price(endpoint.model, *abilities.prices))
                case Ask():
                    history = self._histories[record.slot]
                    history.extend(record.messages)
                    self._tasks[record.id] = asyncio.create_task(
                        self._answer(record, history, history.sent())
                    )
                case Cancel(id):
                    with suppress(KeyError):
                        self._tasks.pop(id).cancel()

    async def _describe(self, endpoint: Endpoint) -> None:
        tokens = completion.abilities(endpoint).window or await served_window(
            endpoint.model, endpoint.api_base
        )
        self._send(Window(endpoint.model, tokens))

    async def _answer(self, ask: Ask, history: History, messages: list[Json]) -> None:
        def tell(body: Progress | AssistantMessage | Failure) -> None:
            self._send(Update(ask.id, body))

        endpoint = history.endpoint
        try:
            try:
                tell(await completion.complete(ask, history, messages, self._timeout, tell))
            except Exception as error:
                # Otherwise one image would make every later request of the session fail too.
                if not (refuses_images(error) and history.drop_images()):
                    raise
                tell(Notice(f"{endpoint.model} refused an image, so it is sent none.", "warning"))
                tell(await completion.complete(ask, history, history.sent(), self._timeout, tell))
        except Exception as error:
            failure = explain(error, endpoint)
            if failure.kind == "overflow" and (tokens := stated_window(failure.text)):
                self._send(Window(endpoint.model, tokens))
            tell(failure)
        finally:
            self._tasks.pop(ask.id, None)

    def _send(self, record: ToApp) -> None:
        self._writer.write(frame(record))


def _adopt(environment: dict[str, str]) -> None:
    """The run's proxy, certificates and cloud credentials. A local server is never reached by proxy."""
    direct = environment.get("no_proxy") or environment.get("NO_PROXY", "")
    direct = "*" if direct == "*" else f"{direct},localhost,127.0.0.1,::1".lstrip(",")
    os.environ.update(environment | OFFLINE | {"no_proxy": direct, "NO_PROXY": direct})
