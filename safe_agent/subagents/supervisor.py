"""One task of one child. The child runs the loop; the model, the tools and the limits are decided here."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import count

from msgspec.structs import replace

from safe_agent.core.errors import ContextOverflow, UserError
from safe_agent.core.messages import AssistantMessage, ModelRequest, ToolCall, ToolResult, UserMessage
from safe_agent.core.protocols import Model
from safe_agent.core.settings.agents import AgentSettings
from safe_agent.core.text import count as counted
from safe_agent.core.text import shorten
from safe_agent.subagents.process import ChildProcess, child_process
from safe_agent.subagents.wire import Ask, Finished, Ran, Replied, Run, Start
from safe_agent.tools.base import Running

ANSWER_LIMIT = 20_000  # characters
CALLS_A_REPLY = 50


class Supervisor:
    def __init__(
        self,
        model: Model,
        blank: ModelRequest,
        run_call: Callable[[ToolCall], Awaitable[ToolResult]],
        limits: AgentSettings,
        running: Running,
    ) -> None:
        """`blank` is every request but for its messages."""
        self._model, self._blank, self._run_call = model, blank, run_call
        self._limits, self._progress = limits, running.progress
        self._ids = (f"{running.plan.call.id}/{number}" for number in count(1))
        self._replies = 0
        self._overflowed = False
        self._awaited: Sequence[ToolCall] = ()

    async def run(self, task: Callable[[], Awaitable[UserMessage]]) -> str:
        """The child's answer. Raises `UserError` with the end of a sentence that says why there is none."""
        try:
            async with asyncio.timeout(self._limits.timeout), child_process() as child:
                await child.send(Start(await task(), self._limits.max_turns))
                finished = await self._serve(child)
        except TimeoutError:
            raise UserError(
                f"it took longer than {self._limits.timeout:g} s. Narrow the task or raise agents.timeout."
            ) from None
        if finished.out_of_turns:
            raise self._out_of_turns()
        if not finished.answer.strip():
            raise UserError("it gave no answer.")
        return shorten(finished.answer.strip(), ANSWER_LIMIT)

    async def _serve(self, child: ChildProcess) -> Finished:
        while not isinstance(said := await child.receive(), Finished):
            await child.send(
                Replied(await self._ask(said)) if isinstance(said, Ask) else await self._run(said)
            )
        return said

    async def _ask(self, ask: Ask) -> AssistantMessage | None:
        if self._replies >= self._limits.max_turns:
            raise self._out_of_turns()
        self._progress(f"Thinking (reply {self._replies + 1} of at most {self._limits.max_turns})\n")
        try:
            reply = await self._model.complete(replace(self._blank, messages=ask.messages))
        except ContextOverflow:
            if self._overflowed:
                raise
            self._overflowed = True
            return None
        self._replies, self._overflowed, self._awaited = self._replies + 1, False, reply.tool_calls
        return reply

    async def _run(self, run: Run) -> Ran:
        if not run.calls or run.calls != tuple(self._awaited):
            raise UserError("it made calls that its model did not ask for.")
        if len(run.calls) > CALLS_A_REPLY:
            raise UserError(f"it made more than {CALLS_A_REPLY} calls in one reply.")
        self._awaited = ()
        self._progress(f"Calling {', '.join(call.name[:40] for call in run.calls)}\n")
        # The dispatcher gets ids of our own, because two children's models may well pick the same ones.
        async with asyncio.TaskGroup() as group:
            runs = [group.create_task(self._run_one(call, next(self._ids))) for call in run.calls]
        return Ran(tuple(task.result() for task in runs))

    async def _run_one(self, call: ToolCall, unique_id: str) -> ToolResult:
        return replace(await self._run_call(replace(call, id=unique_id)), call_id=call.id)

    def _out_of_turns(self) -> UserError:
        turns = counted(self._limits.max_turns, "turn")
        return UserError(f"it reached its limit of {turns}. Narrow the task or raise agents.max_turns.")


async def probe() -> str:
    """Why a child process cannot start, or nothing."""
    try:
        async with asyncio.timeout(30), child_process() as child:
            await child.send(Start(UserMessage("probe"), 1))
            await child.receive()
    except (UserError, OSError) as error:
        return f"A child agent cannot start: {str(error) or 'it does not answer.'} Install safe-agent again."
    return ""
