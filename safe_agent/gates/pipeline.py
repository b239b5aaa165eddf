"""The gates in their order. The strictest verdict wins, and a gate that crashes denies."""

from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from safe_agent.core.effects import Plan
from safe_agent.core.messages import ToolResult
from safe_agent.core.verdicts import Decision, Verdict, strictest
from safe_agent.workspace.changes import ChangeSet


class Gate:
    """A gate overrides the steps that it cares about. No verdict means no objection."""

    name: str

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        """Before the call runs, and again with only the new effect when a running call requests one."""
        return ()

    async def review(self, plan: Plan, changes: ChangeSet) -> Sequence[Verdict]:
        """Before what the call really changed lands."""
        return ()

    async def report(self, plan: Plan, result: ToolResult) -> ToolResult:
        """After a call that ran: the bounded, redacted result on its way to the model."""
        return result


class Pipeline:
    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates

    async def check(self, plan: Plan) -> list[Verdict]:
        return await self._collect(lambda gate: gate.check(plan))

    async def review(self, plan: Plan, changes: ChangeSet) -> list[Verdict]:
        return await self._collect(lambda gate: gate.review(plan, changes))

    async def report(self, plan: Plan, result: ToolResult) -> ToolResult:
        for gate in self._gates:
            try:
                result = await gate.report(plan, result)
            except Exception as error:
                text = f"The call ran, but its output is withheld: {_failure(gate, error)}"
                return replace(result, text=text, images=(), status="error")
        return result

    async def _collect(self, step: Callable[[Gate], Awaitable[Sequence[Verdict]]]) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for gate in self._gates:
            try:
                verdicts += await step(gate)
            except Exception as error:
                verdicts.append(Verdict(Decision.DENY, gate.name, _failure(gate, error), "gate failed"))
            if strictest(verdicts) == Decision.DENY:
                break  # nothing later can change it, and a later gate must not spend a claim on it
        return verdicts


def _failure(gate: Gate, error: Exception) -> str:
    return f"the {gate.name} gate failed ({type(error).__name__}: {error})"
