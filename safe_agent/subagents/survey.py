"""Every agent that the user could run or register, and what stands in the way."""

from pathlib import Path
from typing import Literal

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.subagents.agents import Agents
from safe_agent.subagents.built_in import BUILT_IN
from safe_agent.subagents.registry import SCOPES, spec_files

Status = Literal["ready", "blocked", "not registered", "needs trust", "dangerous", "broken"]


class Entry(Record):
    name: str
    scope: str
    status: Status
    detail: str  # the description, or what is wrong and how to put it right
    path: Path | None = None


def survey(agents: Agents, project: Project) -> list[Entry]:
    """The built-ins, then what is registered, then the other files in the agent folders."""
    entries = [_runnable(agents, name, "built-in") for name in BUILT_IN]
    entries += [
        _runnable(agents, name, pin.scope, Path(pin.path)) for name, pin in agents.specs.by_name().items()
    ]
    known = {Path(pin.path) for pin in agents.specs.pins()}
    for scope in SCOPES:
        paths, problems = spec_files(project, scope)
        entries += [Entry("", scope, "broken", problem) for problem in problems]
        for path in paths:
            if path in known:
                continue
            known.add(path)
            if scope == "project" and not project.trust.trusted:
                entries.append(Entry(path.stem.lower(), scope, "needs trust", "Use /trust first.", path))
            else:
                entries.append(_candidate(agents, scope, path))
    return entries


def _runnable(agents: Agents, name: str, scope: str, path: Path | None = None) -> Entry:
    try:
        return Entry(name, scope, "ready", agents.resolve(name).description, path)
    except UserError as error:
        return Entry(name, scope, "blocked", str(error), path)


def _candidate(agents: Agents, scope: str, path: Path) -> Entry:
    try:
        pin, report = agents.specs.examine(path)
    except UserError as error:
        return Entry(path.stem.lower(), scope, "broken", str(error), path)
    if report.risk == "dangerous":
        return Entry(pin.content.name, scope, "dangerous", f"{path} is {report.summary}.", path)
    return Entry(pin.content.name, scope, "not registered", pin.content.description, path)
