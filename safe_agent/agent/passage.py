"""One call's way through the gates: what they said, what the user was asked, and the record of both."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from safe_agent.agent.approvals import Approvals
from safe_agent.core.effects import Effect, Plan, ReachHost
from safe_agent.core.events import ToolOutput
from safe_agent.core.messages import ChangeSummary, ToolResult
from safe_agent.core.protocols import Emit
from safe_agent.core.text import cut_line
from safe_agent.core.verdicts import Answer, Decision, FileDiff, Question, Verdict, deciding, strictest
from safe_agent.gates.audit import Decided
from safe_agent.gates.pipeline import Pipeline
from safe_agent.workspace.changes import ChangeSet

_LONGEST_LIVE_LINE = 4000
_REFUSED_BY = {
    "policy": "Denied",
    "user": "The user declined",
    "timeout": "Denied, because the question was not answered in time",
    "nobody": "Denied, because this needs approval and there is nobody to ask",
}


class Denied(Exception):
    """The message tells the model why."""


class Held(Denied):
    """Not a refusal: a runbook has to be read first, and the same call may then be made again."""

    def __init__(self, holds: Sequence[Verdict]) -> None:
        super().__init__("\n\n".join(hold.reason for hold in holds))
        self.runbooks = tuple(hold.rule.removeprefix("runbook:") for hold in holds)


class Passage:
    def __init__(
        self,
        plan: Plan,
        pipeline: Pipeline,
        approvals: Approvals,
        redact: Callable[[str], str],
        emit: Emit,
        audit: Callable[["Passage", ToolResult], None],
    ) -> None:
        self.plan = plan
        self.announced = False
        self.decisions: list[Decided] = []
        self.refusals: list[str] = []  # of effects that the call requested while it ran
        self._landed: tuple[ChangeSummary, ...] = ()
        self._pipeline, self._approvals, self._redact = pipeline, approvals, redact
        self._emit, self._audit = emit, audit
        self._deferred: list[Verdict] = []
        self._approved: set[tuple[str, str]] = set()
        self._unfinished_line = ""
        self._result: ToolResult | None = None

    @property
    def landed(self) -> tuple[ChangeSummary, ...]:
        return self._landed

    @landed.setter
    def landed(self, changes: Sequence[ChangeSummary]) -> None:
        self._landed = tuple(map(self._without_secrets, changes))

    async def check(self) -> None:
        async def judge() -> list[Verdict]:
            verdicts = await self._pipeline.check(self.plan)
            asks = [verdict for verdict in verdicts if verdict.decision > Decision.ALLOW]
            if all(verdict.deferred and verdict.decision == Decision.ASK for verdict in asks):
                self._deferred = [verdict for verdict in asks if not verdict.routine]
                return [verdict for verdict in verdicts if verdict not in asks]
            return verdicts

        await self._decide("check", judge, f"Allow this {self.plan.call.name} call?")

    async def review(self, changes: ChangeSet) -> None:
        async def judge() -> list[Verdict]:
            verdicts = self._deferred + await self._pipeline.review(self.plan, changes)
            return [verdict for verdict in verdicts if not self._answered(verdict, changes.direct)]

        try:
            await self._decide("review", judge, "Keep these changes?", changes)
        except Denied as denial:
            paths = ", ".join(change.path for change in changes.summary()[:10])
            raise Denied(f"{denial}\nThe changes were discarded: {paths}") from None

    async def request(self, effect: Effect) -> str:
        plan = replace(self.plan, effects=(effect,))
        title = (
            f"Connect to {effect.host}:{effect.port}?" if isinstance(effect, ReachHost) else "Allow this too?"
        )

        async def judge() -> list[Verdict]:
            return [verdict for verdict in await self._pipeline.check(plan) if not self._answered(verdict)]

        try:
            await self._decide("request", judge, title)
        except Denied as denial:
            if str(denial) not in self.refusals:
                self.refusals.append(str(denial))
            return str(denial)
        finally:
            if self._result:  # a background job, whose own record is already written
                self.finish(replace(self._result, changes=()))
        return ""

    def progress(self, text: str) -> None:
        """Only whole lines are shown, because half of a secret would slip past the redactor."""
        if len(self._unfinished_line) > _LONGEST_LIVE_LINE:  # the rest of that line is not shown
            _, end, later = text.partition("\n")
            shown = cut_line(self._redact(self._unfinished_line), _LONGEST_LIVE_LINE // 2) if end else ""
            text, self._unfinished_line = (f"{shown}\n{later}", "") if end else ("", self._unfinished_line)
        lines, end, self._unfinished_line = (self._unfinished_line + text).rpartition("\n")
        if end:
            self._emit(ToolOutput(self.plan.call.id, self._redact(lines + end)))

    def finish(self, result: ToolResult) -> None:
        self._result = result
        self._audit(self, result)
        self.decisions = []

    def _answered(self, verdict: Verdict, judged_before_running: bool = False) -> bool:
        """One call, one question: a yes covers what it named, and the call's ordinary changes."""
        if verdict.decision != Decision.ASK:
            return False
        if verdict.routine:
            return judged_before_running or bool(self._approved)
        return (verdict.gate, verdict.reason) in self._approved

    async def _decide(
        self,
        step: str,
        judge: Callable[[], Awaitable[list[Verdict]]],
        title: str,
        changes: ChangeSet | None = None,
    ) -> None:
        verdicts, answer = await judge(), None
        if strictest(verdicts) == Decision.ASK:
            queued = self._approvals.turn_to_ask.locked()
            async with self._approvals.turn_to_ask:
                verdicts = await judge() if queued else verdicts  # the answer before ours may have settled it
                if strictest(verdicts) == Decision.ASK:
                    answer = await self._approvals.ask(self._question(title, deciding(verdicts), changes))
        record = self._record(step, verdicts, answer)
        if holds := [verdict for verdict in deciding(verdicts) if verdict.rule.startswith("runbook:")]:
            raise Held(holds)
        if not record.allowed:
            note = f" Their note: {answer.note}" if answer and answer.note else ""
            raise Denied(f"{_REFUSED_BY[record.by]}: {record.reason.rstrip('.')}.{note}")
        if answer:
            self._approved.update((verdict.gate, verdict.reason) for verdict in verdicts)

    def _question(self, title: str, asks: Sequence[Verdict], changes: ChangeSet | None) -> Question:
        subject = self._redact(self.plan.title)
        intact = subject == self.plan.title
        told = _notable(asks) if changes else asks  # the diff tells of the ordinary changes
        reasons = (
            replace(v, reason=self._redact(v.reason), span=v.span if intact else None, grants=())
            for v in told
        )
        diffs = (
            FileDiff(self._without_secrets(diff.change), self._redact(diff.text))
            for diff in (changes.diffs() if changes else ())
        )
        grants, denials = _grants(asks), _grants(_notable(asks))  # a no to the push is none to the commit
        if not all(verdict.grants for verdict in asks) or any(self._redact(g) != g for g in grants):
            grants = denials = ()
        fewer = denials if denials != grants else ()
        return Question(title, subject, tuple(reasons), tuple(diffs), grants, self.plan.caller, fewer)

    def _without_secrets(self, change: ChangeSummary) -> ChangeSummary:
        """A command can put a value into a file's name, or into a link's target."""
        return replace(change, path=self._redact(change.path), note=self._redact(change.note))

    def _record(self, step: str, verdicts: Sequence[Verdict], answer: Answer | None) -> Decided:
        told = deciding(verdicts) if answer and answer.allowed else _notable(deciding(verdicts))

        def joined(field: str) -> str:
            values = dict.fromkeys(getattr(verdict, field) for verdict in told)
            return self._redact("; ".join(filter(None, values)))

        decision = strictest(verdicts)
        allowed = answer.allowed if answer else decision == Decision.ALLOW
        by, scope = (answer.by, answer.scope) if answer else ("policy", "")
        record = Decided(
            step, str(decision), allowed, by, joined("gate"), joined("rule"), joined("reason"), scope
        )
        self.decisions.append(record)
        return record


def _notable(verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
    """Without those about ordinary changes, unless there are no others."""
    return [verdict for verdict in verdicts if not verdict.routine] or verdicts


def _grants(verdicts: Sequence[Verdict]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(grant for verdict in verdicts for grant in verdict.grants))
