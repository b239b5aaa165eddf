"""The one way that a tool runs, whoever asked: plan, gate, run, review, land, report."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from safe_agent.agent.approvals import Approvals
from safe_agent.agent.passage import Denied, Held, Passage
from safe_agent.core.effects import MODEL, Plan
from safe_agent.core.errors import UserError
from safe_agent.core.events import ToolFinished, ToolStarted
from safe_agent.core.messages import ChangeSummary, ToolCall, ToolResult
from safe_agent.core.protocols import Emit
from safe_agent.core.text import cut_line, shorten
from safe_agent.gates.pipeline import Pipeline
from safe_agent.scanner.redaction import Redactor
from safe_agent.tools.base import OUTPUT_LIMIT, Outcome, Tool
from safe_agent.workspace.changes import ChangeSet
from safe_agent.workspace.workspace import Workspace

Deliver = Callable[[ToolResult], None]
Tools = Mapping[str, Tool[Any]]

_LISTED_CHANGES = 40


class Dispatcher:
    def __init__(
        self,
        tools: Callable[[], Tools],
        pipeline: Pipeline,
        approvals: Approvals,
        workspace: Workspace,
        redactor: Redactor,
        emit: Emit,
        audit: Callable[[Passage, ToolResult], None],
    ) -> None:
        self.tools, self.pipeline = tools, pipeline
        self._approvals, self._workspace, self.redact = approvals, workspace, redactor.redact
        self._emit, self._audit = emit, audit
        self._changing = asyncio.Lock()

    def plan(self, call: ToolCall, caller: str = MODEL, only: Sequence[str] | None = None) -> Plan:
        """What the call would do. `only` names the tools that this caller has."""
        names = [name for name in self.tools() if only is None or name in only]
        if call.name not in names:
            raise UserError(f"There is no tool named {call.name!r}. Use one of: {', '.join(names)}.")
        tool = self.tools()[call.name]
        arguments = tool.parse(call.arguments)
        return Plan(call, tool.title(arguments), arguments, tuple(tool.plan(arguments)), caller)

    async def run_all(self, calls: Sequence[ToolCall], deliver: Deliver) -> None:
        """Deliver exactly one result for each of the model's calls, in their order, also when cancelled."""
        results: dict[int, ToolResult] = {}
        delivered = 0

        def collect(position: int, result: ToolResult) -> None:
            nonlocal delivered
            results[position] = result
            while delivered in results:
                delivered += 1
                deliver(results[delivered - 1])

        try:
            for side_by_side, group in groupby(enumerate(calls), key=lambda item: self._is_parallel(item[1])):
                batch = [partial(self.run, call, deliver=partial(collect, at)) for at, call in group]
                if side_by_side and len(batch) > 1:
                    await asyncio.gather(*(run() for run in batch), return_exceptions=True)
                else:
                    for run in batch:
                        await run()
        finally:
            for at, call in enumerate(calls):
                if at not in results:
                    skipped = ToolResult(call.id, call.name, "Interrupted before it started.", "cancelled")
                    self._finish(self._passage(call, MODEL), skipped, partial(collect, at))

    async def run(
        self,
        call: ToolCall,
        caller: str = MODEL,
        only: Sequence[str] | None = None,
        deliver: Deliver | None = None,
        private: bool = False,
    ) -> ToolResult:
        """Whatever happens, the call gets one result and one audit record. Only cancellation is raised."""
        passage = self._passage(call, caller)
        result = ToolResult(call.id, call.name, "", "error")
        try:
            await self._workspace.ready()  # what is secret must be known before anything is judged or shown
            passage.plan = replace(self.plan(call, caller, only), private=private)
            result = await self._carry_out(passage)
        except Held as guidance:
            result = replace(
                result, text=self.redact(str(guidance)), status="held", runbooks=guidance.runbooks
            )
        except Denied as denial:
            result = replace(result, text=self.redact(str(denial)), status="denied")
        except Exception as error:
            text = shorten(self.redact(_explain(error) + _describe(passage.landed)), OUTPUT_LIMIT)
            result = replace(result, text=text, changes=passage.landed)
        except asyncio.CancelledError:
            text = self.redact(f"Interrupted by the user.{_describe(passage.landed)}")
            result = replace(result, text=text, status="cancelled", changes=passage.landed)
            raise
        finally:
            self._finish(passage, result, deliver)
        return result

    async def _carry_out(self, passage: Passage) -> ToolResult:
        plan, call = passage.plan, passage.plan.call
        self._announce(passage)
        await passage.check()
        async with self._exclusion(call):
            try:
                outcome = await self.tools()[call.name].run(plan.arguments, passage)
            except (UserError, OSError) as error:
                outcome = Outcome(_explain(error), failed=True)
            result = ToolResult(call.id, call.name, "", "error" if outcome.failed else "ok", outcome.images)
            verdict = ""
            try:
                if outcome.changes is not None:
                    await self._settle(passage, outcome.changes)
            except Denied as denial:
                verdict, result = f"{denial}\n", replace(result, status="denied")
            except (UserError, OSError) as error:
                verdict, result = f"Nothing was changed: {_explain(error)}\n", replace(result, status="error")
        if passage.refusals:
            verdict += "".join(f"{refusal}\n" for refusal in passage.refusals)
            result = replace(result, status="denied")
        text = self.redact(f"{outcome.text}{_describe(passage.landed)}".strip("\n"))
        result = replace(result, text=shorten(text, 2 * OUTPUT_LIMIT), changes=passage.landed)
        result = await self.pipeline.report(plan, result)
        # The verdict holds our words and the user's note, so the shield must not mark it as untrusted.
        return replace(result, text=f"{self.redact(verdict)}{result.text}".strip("\n")) if verdict else result

    async def _settle(self, passage: Passage, changes: ChangeSet) -> None:
        """Land the changes if the gates agree, and discard them otherwise."""
        try:
            if changes:
                await passage.review(changes)
            summary = changes.summary()
        except BaseException:
            self._workspace.discard(changes)
            raise
        if not changes:
            self._workspace.land(changes)
            return
        landing = asyncio.get_running_loop().run_in_executor(None, self._workspace.land, changes)
        interruption = None
        while not landing.done():  # also when interrupted, so that the result says what really happened
            try:
                await asyncio.wait([landing])
            except asyncio.CancelledError as error:
                interruption = error
        if not landing.exception():
            passage.landed = summary
        if failure := interruption or landing.exception():
            raise failure

    def _passage(self, call: ToolCall, caller: str) -> Passage:
        unplanned = Plan(call, cut_line(call.arguments, 200), None, (), caller)
        return Passage(unplanned, self.pipeline, self._approvals, self.redact, self._emit, self._audit)

    def _announce(self, passage: Passage) -> None:
        if not passage.announced:
            passage.announced, plan = True, passage.plan
            call = replace(plan.call, arguments=self.redact(plan.call.arguments))
            self._emit(ToolStarted(call, self.redact(plan.title), plan.caller))

    def _finish(self, passage: Passage, result: ToolResult, deliver: Deliver | None) -> None:
        try:
            self._announce(passage)
            passage.finish(result)
            self._emit(ToolFinished(result, passage.plan.caller))
        finally:  # the conversation gets the true result, even if it cannot be shown
            if deliver:
                deliver(result)

    def _is_parallel(self, call: ToolCall) -> bool:
        tool = self.tools().get(call.name)
        return tool is not None and tool.parallel

    def _exclusion(self, call: ToolCall) -> AbstractAsyncContextManager[None]:
        """Calls that may change files run one at a time, so each is staged on what the last one left."""
        return nullcontext() if self._is_parallel(call) else self._changing


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = cut_line(str(error.filename or ""), 1000)
        return f"{error.strerror}: {name}" if name else error.strerror
    return (
        str(error) if isinstance(error, UserError) else f"The tool failed ({type(error).__name__}: {error})."
    )


def _describe(changes: Sequence[ChangeSummary]) -> str:
    lines = [f"{change.kind} {change.path} {change.note}".rstrip() for change in changes[:_LISTED_CHANGES]]
    if len(changes) > _LISTED_CHANGES:
        lines.append(f"and {len(changes) - _LISTED_CHANGES:,} more")
    return f"\n[{'; '.join(lines)}]" if lines else ""
