"""The sandbox's part of `safe-agent doctor`."""

import asyncio

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.web.addresses import parse_allowed
from safe_agent.workspace.workspace import Workspace


def checks(project: Project) -> list[tuple[bool, str, str]]:
    found = asyncio.run(_try_it(project))
    try:
        parse_allowed(project.settings.sandbox.private_addresses)
    except UserError as error:
        found.append((False, "sandbox", str(error)))
    return found


async def _try_it(project: Project) -> list[tuple[bool, str, str]]:
    workspace = Workspace(project)
    sandbox = Sandbox(project, workspace)
    try:
        await sandbox.ready()
        if sandbox.problem:
            return [(False, "sandbox", sandbox.problem)]
        if project.settings.sandbox.mode == "off":
            return [(True, "sandbox", "off, as configured: commands run uncontained")]
        how = "staged" if sandbox.stages else f"direct, because {sandbox.why_direct}"
        found = [(True, "sandbox", f"{project.state.containment} passed its check; commands run {how}")]
        return found + [(False, "ports", problem) for problem in sandbox.ports.problems.values()]
    finally:
        await sandbox.close()
        workspace.close()
