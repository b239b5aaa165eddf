"""`/tool-context-loader`, also `/runbooks`."""

from collections import Counter

from msgspec.structs import replace

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Handler, Reply, with_subcommands
from safe_agent.core.text import count
from safe_agent.gates.runbooks.discovery import active_roots, project_roots, user_root
from safe_agent.gates.runbooks.runbook import Runbook


async def _status(runtime: Runtime, arguments: str) -> Reply:
    gate, project, display = runtime.runbooks, runtime.project, runtime.workspace.paths.display
    if not gate.enabled:
        return Reply("Runbooks are off. /runbooks on turns them on.")
    kinds = Counter(runbook.injection for runbook in gate.catalog.runbooks)
    split = ", ".join(f"{number:,} {kind}" for kind, number in sorted(kinds.items()))
    lines = [f"Runbooks are on: {split or 'none found'}."]
    if roots := active_roots(project):
        lines.append(f"Folders: {', '.join(map(display, roots))}")
        lines.append(f"Used this turn: {gate.ledger.spent:,} of {gate.settings.turn_bytes:,} bytes")
    else:
        lines.append(f"Put Markdown files in .safe-agent/runbooks or {display(user_root(project))}.")
    if waiting := [root for root in project_roots(project) if root not in roots]:
        lines.append(f"Not loaded until you /trust this project: {', '.join(map(display, waiting))}")
    if gate.held_back:
        lines.append(f"Held back (see /prompt-shield): {', '.join(sorted(gate.held_back))}")
    if gate.catalog.problems:
        lines.append(f"{count(len(gate.catalog.problems), 'file')} did not load (see /runbooks verbose).")
    return Reply("\n".join(lines))


async def _verbose(runtime: Runtime, arguments: str) -> Reply:
    gate = runtime.runbooks
    gate.ledger.catch_up()

    def row(runbook: Runbook, state: str) -> tuple[str, ...]:
        about = (", ".join(part) for part in (runbook.tools, runbook.commands + runbook.paths) if part)
        source = runbook.path.removeprefix(f"{runtime.project.root}/")
        return runbook.id, runbook.injection, ": ".join(about), str(runbook.priority), state, source

    def state(runbook: Runbook) -> str:
        if runbook.id in gate.held_back:
            return "held back"
        return "in context" if gate.ledger.is_shown(runbook.id) else "ready"

    rows = [row(runbook, state(runbook)) for runbook in gate.catalog.runbooks]
    rows += [row(runbook, "overridden") for runbook in gate.catalog.hidden]
    header = ("Runbook", "Injection", "Matches", "Priority", "State", "File")
    return replace(await _with_problems(runtime), rows=[header, *rows] if rows else ())


async def _rescan(runtime: Runtime, arguments: str) -> Reply:
    await runtime.runbooks.reload()
    return await _with_problems(runtime)


async def _with_problems(runtime: Runtime) -> Reply:
    return Reply("\n".join([(await _status(runtime, "")).text, *runtime.runbooks.catalog.problems]))


def _switch(on: bool) -> Handler:
    async def switch(runtime: Runtime, arguments: str) -> Reply:
        runtime.runbooks.switch = on
        return await _rescan(runtime, "")

    return switch


COMMANDS = [
    with_subcommands(
        "tool-context-loader",
        "Show, rescan or switch off the runbooks",
        {
            "": _status,
            "status": _status,
            "verbose": _verbose,
            "rescan": _rescan,
            "on": _switch(True),
            "off": _switch(False),
        },
        aliases=("runbooks",),
        while_busy=True,
    )
]
