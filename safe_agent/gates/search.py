"""The search gate: what a web search may send out, and which checks the model may not switch off."""

from collections.abc import Sequence

from safe_agent.core.effects import Plan, SearchWeb
from safe_agent.core.project import Project
from safe_agent.core.verdicts import Decision, Verdict
from safe_agent.gates.pipeline import Gate
from safe_agent.scanner.redaction import Redactor


class SearchGate(Gate):
    name = "search"

    def __init__(self, project: Project, redactor: Redactor) -> None:
        self._project, self._redactor = project, redactor

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        searches = [effect for effect in plan.effects if isinstance(effect, SearchWeb)]
        return [Verdict(Decision.ASK, self.name, loosened) for each in searches for loosened in each.loosens]
