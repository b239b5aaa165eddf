"""The permission gate: it hands each effect and each change set to the judge of that kind."""

import asyncio
import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path

from safe_agent.core.effects import (
    CallMcp,
    Effect,
    Plan,
    ReachHost,
    ReadPath,
    RunCommand,
    SearchWeb,
    SpawnAgent,
    WritePath,
)
from safe_agent.core.project import Project
from safe_agent.core.verdicts import Answer, Question, Verdict
from safe_agent.gates.permission import table
from safe_agent.gates.permission.commands import CommandJudge
from safe_agent.gates.permission.network import NetworkJudge, named_hosts
from safe_agent.gates.permission.places import PathJudge
from safe_agent.gates.permission.rulebook import Rulebook
from safe_agent.gates.permission.rules import Entry, Rule, matches_text
from safe_agent.gates.permission.table import by_row, by_rule
from safe_agent.gates.pipeline import Gate
from safe_agent.workspace.changes import ChangeSet
from safe_agent.workspace.workspace import Workspace

_QUICK_CHANGES = 20  # more than this are reviewed off the event loop


class PermissionGate(Gate):
    name = table.GATE

    def __init__(
        self, project: Project, workspace: Workspace, allow: Sequence[str] = (), deny: Sequence[str] = ()
    ) -> None:
        self._project, self._state, self._workspace = project, project.state, workspace
        self.rulebook = Rulebook(project, workspace.paths, allow, deny)
        self._network = NetworkJudge(project.state, self.rulebook)
        self._started = False

    async def reload(self) -> list[str]:
        """Raises `UserError` for a broken file. Only the first call lets a file choose the mode."""
        self.rulebook.reload()
        sources = self.rulebook.sources
        if sources.mode and not self._started and self._state.mode in ("ask", "auto"):
            self._state.mode = sources.mode
            self._state.changed()
        self._started = True
        return sources.warnings

    def remember(self, question: Question, answer: Answer) -> None:
        """Save the question's grants, as allow or deny rules, for the session or the project."""
        tier = "allow" if answer.allowed else "deny"
        if rules := question.grants if answer.allowed else question.denials or question.grants:
            self.rulebook.save([Entry(tier, rule) for rule in rules], answer.scope)

    def restricts_read(self, path: Path) -> bool:
        """Whether an ask or deny rule names the path for reading."""
        if not self.rulebook.restricts("read"):
            return False
        rule = self.rulebook.path_restriction(["read"], path)
        return bool(rule and rule.pattern)

    def domain_rule(self, host: str) -> Verdict | None:
        """The strictest ask or deny rule that names this host for the web tool."""
        return self._network.domain_rule(host)

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        command, paths = self._judges(plan)
        verdicts = [verdict for effect in plan.effects for verdict in self._check(effect, command, paths)]
        verdicts += paths.writes([effect.path for effect in plan.effects if isinstance(effect, WritePath)])
        if plan.call.name in ("todo", "job") and (rule := self.rulebook.restriction([plan.call.name], bool)):
            verdicts.append(by_rule(rule, "this tool"))
        return verdicts

    async def review(self, plan: Plan, changes: ChangeSet) -> Sequence[Verdict]:
        command, paths = self._judges(plan)

        def judge() -> list[Verdict]:
            facts = self._workspace.facts(changes)
            return [*(command.review(changes, facts) if command else ()), *paths.review(changes, facts)]

        return judge() if len(changes.changes) <= _QUICK_CHANGES else await asyncio.to_thread(judge)

    def _judges(self, plan: Plan) -> tuple[CommandJudge | None, PathJudge]:
        self.rulebook.refresh()
        run = next((effect for effect in plan.effects if isinstance(effect, RunCommand)), None)
        command = CommandJudge(run, self._state, self.rulebook, self._workspace) if run else None
        return command, PathJudge(plan, command, self._state, self.rulebook, self._workspace.paths)

    def _check(self, effect: Effect, command: CommandJudge | None, paths: PathJudge) -> Iterator[Verdict]:
        match effect:
            case ReadPath():
                yield from paths.read(effect.path)
            case RunCommand() if command:
                yield from command.check()
                for host in named_hosts(command.analysis):
                    verdicts = self._network.connection(host, foreseen=True)
                    # On the host no proxy asks, and the one question is about the host.
                    yield from (v for v in verdicts if effect.how != "host" or not v.deferred)
            case ReachHost():
                yield from self._network.connection(effect)
            case SearchWeb():
                yield from self._network.search(effect)
            case CallMcp():
                yield from self._mcp(effect)
            case SpawnAgent():
                name = effect.agent.lower()
                if rule := self.rulebook.restriction(
                    ["agent"], lambda r: matches_text(r.pattern.lower(), name)
                ):
                    yield by_rule(rule, f"starting the agent {effect.agent}")
                yield by_row(self._state, table.NO_EFFECT, "each call that the agent makes is judged")

    def _mcp(self, effect: CallMcp) -> Iterator[Verdict]:
        server, name = f"mcp__{effect.server}".lower(), f"mcp__{effect.server}__{effect.tool}"

        def names(rule: Rule) -> bool:
            return rule.tool == server or fnmatch.fnmatchcase(name.lower(), rule.tool)

        if restriction := self.rulebook.restriction(["mcp"], names):
            yield by_rule(restriction, f"calling {name}")
        rule = self.rulebook.allowance(["mcp"], lambda rule: not rule.pattern and names(rule))
        reason = f"it calls {effect.tool} on the MCP server {effect.server}, whose effects cannot be undone"
        plain = all(letter.isalnum() or letter in "_.-" for letter in name)
        yield by_row(self._state, table.MCP, reason, rule, [name] * plain)
