"""`/trust` and `/reload`."""

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice
from safe_agent.core.messages import ChangeSummary
from safe_agent.core.storage import decode, read_limited
from safe_agent.core.verdicts import Decision, FileDiff, Question, Verdict


async def offer_trust(runtime: Runtime) -> None:
    """At the start: ask if the project offers something that needs trust, unless the user declined."""
    trust = runtime.project.trust
    try:
        if trust.declined or not trust.waiting():
            return
        if not runtime.state.interactive:
            names = ", ".join(map(runtime.workspace.paths.display, trust.waiting()))
            runtime.emit(
                Notice(f"Not trusted, so only their restrictions apply: {names}. --trust loads them.")
            )
        elif not await _ask(runtime) and not trust.trusted:
            trust.revoke()
    except UserError as error:
        runtime.emit(Notice(str(error), "error"))


async def _ask(runtime: Runtime) -> bool:
    trust, paths = runtime.project.trust, runtime.workspace.paths
    pins, waiting = trust.current_pins(), trust.waiting()
    why = "changed since you trusted it" if trust.trusted else "can steer the agent or give it rights"
    reasons = tuple(Verdict(Decision.ASK, "trust", f"{paths.display(path)} {why}") for path in waiting)
    files = [path for path in waiting if path.is_file() and not paths.locate(path).secret]
    contents = (
        FileDiff(ChangeSummary(paths.display(path), "created"), _added(decode(read_limited(path), path)))
        for path in files
    )
    question = Question("Trust this project?", str(runtime.project.root), reasons, tuple(contents))
    if runtime.state.interactive and not await runtime.approvals.confirm(question):
        return False
    trust.grant(pins)
    await runtime.reload()
    return True


def _added(text: str) -> str:
    lines = text.splitlines()
    return "\n".join([f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line}" for line in lines)])


async def _trust(runtime: Runtime, arguments: str) -> Reply:
    trust = runtime.project.trust
    if (trust.trusted and not trust.waiting()) or await _ask(runtime):
        return Reply("This project is trusted. /trust revoke takes that back.")
    return Reply("Nothing changed.")


async def _revoke(runtime: Runtime, arguments: str) -> Reply:
    runtime.project.trust.revoke()
    await runtime.reload()
    return Reply("This project is not trusted. Its deny and ask rules still apply.")


async def _reload(runtime: Runtime, arguments: str) -> Reply:
    await runtime.reload()
    await offer_trust(runtime)
    return Reply("Read the rules, instructions, skills, agents, runbooks and MCP servers again.")


COMMANDS = [
    with_subcommands(
        "trust", "Let this project's own rules and resources load", {"": _trust, "revoke": _revoke}
    ),
    Command("reload", "", "Read rules and resources again", _reload),
]
