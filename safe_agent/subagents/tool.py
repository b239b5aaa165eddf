"""`run_subagent`: hand a task to a read-only child agent."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from safe_agent.core.effects import Effect, SpawnAgent
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ToolSpec
from safe_agent.core.text import cut_line
from safe_agent.subagents.agents import Agents
from safe_agent.tools.base import Arguments, Outcome, Running, Tool

TASK_LIMIT = 100_000  # characters
_DESCRIBED = 160  # characters of an agent's description that every request carries


class SubagentArguments(Arguments):
    agent: str
    task: Annotated[str, Meta(description="All it needs: it cannot see this conversation")]


class RunSubagent(Tool[SubagentArguments]):
    name = "run_subagent"
    description = "Give a task to a read-only agent and get its answer. Calls run in parallel."
    arguments = SubagentArguments
    parallel = True

    def __init__(self, agents: Agents) -> None:
        self._agents = agents
        self._bare = super().spec

    @property
    def spec(self) -> ToolSpec:
        agents = (f"{spec.name}: {spec.description[:_DESCRIBED]}" for spec in self._agents.offered.values())
        return replace(self._bare, description=f"{self.description} Agents: {'; '.join(agents)}")

    def title(self, arguments: SubagentArguments) -> str:
        first_line = arguments.task.strip().partition("\n")[0]
        return f"{arguments.agent}: {cut_line(first_line, 200)}"

    def plan(self, arguments: SubagentArguments) -> Sequence[Effect]:
        if not 0 < len(arguments.task.strip()) <= TASK_LIMIT:
            raise UserError(f"The task must have between 1 and {TASK_LIMIT:,} characters.")
        return [SpawnAgent(self._agents.resolve(arguments.agent).name)]

    async def run(self, arguments: SubagentArguments, running: Running) -> Outcome:
        return Outcome(await self._agents.run(arguments.agent, arguments.task, running))
