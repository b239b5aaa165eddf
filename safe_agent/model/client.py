"""The model, as the rest of the app sees it: requests with retries, and the session's choice of model."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from safe_agent.core.errors import ContextOverflow, ModelError, UserError
from safe_agent.core.events import Notice, StreamRestarted
from safe_agent.core.messages import AssistantMessage, ModelRequest, UserMessage
from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit
from safe_agent.core.settings import save_settings
from safe_agent.model import launch
from safe_agent.model.connection import Connection
from safe_agent.model.endpoints import Endpoints
from safe_agent.model.providers import Provider
from safe_agent.model.spending import Spending
from safe_agent.model.wire import Describe, Endpoint, Failure, Price, Progress, Window

# The seconds to wait before each further try, by the kind of failure.
RETRY_WAITS = {
    "busy": (0.5, 1, 2, 4, 8),
    "cut": (0.2, 1, 2),
    "unreachable": (0.5,),
    "worker": (0, 0),
}
_LONGEST_WAIT = 90  # when a server asks for more, the user decides
_IMPORT_SECONDS = 120  # for a worker that has yet to import litellm, on a slow disk with no bytecode
_FORK_SECONDS = 5


class ModelClient:
    def __init__(self, project: Project) -> None:
        self._project, self._state = project, project.state
        self.endpoints = Endpoints(project.home, project.settings.model)
        self.spending = Spending(project.state)
        self.problem = ""  # why there is no model, and what to set
        self._connection: Connection | None = None
        self._state.thinking = project.settings.model.thinking
        self._state.context_window = project.settings.model.context_window
        try:
            self._state.model = self.endpoints.first().model
        except UserError as error:
            self.problem = str(error)

    def start(self) -> None:
        """Reach the worker in the background."""
        with suppress(ModelError):  # the first request tries again, and reports it
            self._connected()

    async def complete(self, request: ModelRequest, emit: Emit | None = None) -> AssistantMessage:
        """Stream deltas and notices to `emit`, and return the whole reply. Raises `ModelError`."""
        endpoint = self.endpoints.get(request.model) if request.model else self.endpoints.current
        if endpoint is None:
            raise ModelError(self.problem)
        return await self._request(endpoint, request, request.thinking or self._state.thinking, emit)

    async def close(self) -> None:
        """The worker ends when it sees the connection close. Nothing waits for that."""
        if self._connection:
            await self._connection.close()

    def has_key(self, provider: Provider) -> bool:
        return self.endpoints.has_key(provider)

    async def adopt(self, model: str, api_base: str = "", key: str = "") -> None:
        """Try a model with one small request. Only if that works, switch to it and keep the key."""
        endpoint = self.endpoints.resolve(model, api_base, key)
        await self._request(endpoint, ModelRequest("", (UserMessage("Say OK."),), max_tokens=16), "", None)
        if key.strip():
            self.endpoints.save_key(endpoint)
        self.switch(endpoint)

    def switch(self, endpoint: Endpoint) -> None:
        """Go on with this model, and start with it next time."""
        chosen: dict[str, Any] = {"name": endpoint.model, "api_base": endpoint.api_base}
        if endpoint.window or self._project.settings.model.context_window:
            chosen["context_window"] = endpoint.window
        save_settings(self._project.home.config_file, "model", **chosen)
        self.endpoints.remember()
        self.endpoints.use(endpoint)
        self.endpoints.remember()
        self.problem, self._state.model, self._state.context_window = "", endpoint.model, endpoint.window
        self._connected().send(Describe(endpoint))
        self._state.changed()

    async def _request(
        self, endpoint: Endpoint, request: ModelRequest, thinking: str, emit: Emit | None
    ) -> AssistantMessage:
        tell, streamed = emit or (lambda event: None), 0

        def relay(event: Progress) -> None:
            nonlocal streamed
            streamed += len(event.text)
            tell(event)

        tries: Counter[str] = Counter()
        while True:
            self.spending.check(endpoint.model)
            try:
                outcome = await self._connected().ask(endpoint, request, thinking, relay)
            except asyncio.CancelledError:
                self.spending.count_unfinished(endpoint.model, request, streamed)
                raise
            if not isinstance(outcome, Failure):
                self.spending.count(outcome)
                return _with_own_ids(outcome)
            if streamed or outcome.kind in ("cut", "worker"):
                self.spending.count_unfinished(endpoint.model, request, streamed)
            waits = RETRY_WAITS.get(outcome.kind, ())[tries[outcome.kind] :]
            if not waits or outcome.retry_after > _LONGEST_WAIT:
                raise (ContextOverflow if outcome.kind == "overflow" else ModelError)(outcome.text)
            tries[outcome.kind] += 1
            if streamed:
                tell(StreamRestarted())
            if wait := max(waits[0], outcome.retry_after):
                tell(Notice(f"{outcome.text} Trying again in {wait:g} s.", "warning"))
            streamed = 0
            await asyncio.sleep(wait)

    def _connected(self) -> Connection:
        last, project = self._connection, self._project
        if last and not last.failure:
            return last
        channel, project.worker = project.worker, None
        try:
            patience = self._patience(replace_warm=bool(last and not last.ready))
            channel = channel or launch.connect(project.home, project.settings)
        except OSError as error:
            raise ModelError(f"Cannot start the model worker: {error}.") from error
        self._connection = Connection(channel, project.settings.model.timeout, patience, self._learn)
        if self.endpoints.current:
            self._connection.send(Describe(self.endpoints.current))
        return self._connection

    def _patience(self, replace_warm: bool) -> float:
        """A warm worker that is past its import answers at once, or it hangs and is replaced."""
        if launch.keeps_warm(self._project.settings):
            path = launch.socket_path(self._project.home, self._project.settings)
            with suppress(OSError):
                if replace_warm:
                    path.unlink()
                return max(_FORK_SECONDS, _IMPORT_SECONDS - (time.time() - path.stat().st_mtime))
        return _IMPORT_SECONDS

    def _learn(self, fact: Window | Price) -> None:
        if isinstance(fact, Price):
            self.spending.prices[fact.model] = fact
        elif fact.model == self._state.model and fact.tokens:
            self._state.context_window = fact.tokens
            self._state.changed()


def _with_own_ids(reply: AssistantMessage) -> AssistantMessage:
    """Servers repeat ids and leave them out, so each call gets one of ours. Theirs goes back to them."""
    data, calls, originals = dict(reply.provider_data), [], {}
    by_position = data.pop("calls", {})
    for position, call in enumerate(reply.tool_calls):
        calls.append(replace(call, id=f"call_{os.urandom(8).hex()}"))
        if original := by_position.get(str(position), {}) | ({"id": call.id} if call.id else {}):
            originals[calls[-1].id] = original
    return replace(
        reply, tool_calls=tuple(calls), provider_data=data | ({"calls": originals} if originals else {})
    )
