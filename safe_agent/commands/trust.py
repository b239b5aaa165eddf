"""`/trust` and `/reload`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice
from safe_agent.core.messages import ChangeSummary
from safe_agent.core.storage import decode, read_limited
from safe_agent.core.verdicts import Decision, FileDiff, Question, Verdict

_SHOWN_RESOURCES = 50


async def offer_trust(runtime: Runtime) -> None:
    """At the start: ask if the project offers something that needs trust, unless the user declined."""
    trust = runtime.project.trust
    try:
        if trust.declined or not trust.waiting():
            return
        if not runtime.state.interactive:
            names = ", ".join(map(runtime.workspace.paths.display, trust.waiting()))
            why = "Changed since you trusted it" if trust.trusted else "Not trusted"
            runtime.emit(Notice(f"{why}: {names}. Only deny and ask rules count. --trust loads the rest."))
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
        *(_content(runtime, path) for path in files),
        *islice(_resources(runtime, waiting), _SHOWN_RESOURCES),
    )
    question = Question("Trust this project?", str(runtime.project.root), reasons, contents)
    if runtime.state.interactive and not await runtime.approvals.confirm(question):
        return False
    trust.grant(pins)
    await runtime.reload()
    return True


def _resources(runtime: Runtime, waiting: list[Path]) -> Iterator[FileDiff]:
    """The skills, prompts, agents and runbooks in these folders. One that cannot be read will not load."""

    def ours(path: Path) -> bool:
        location = runtime.workspace.paths.locate(path)
        return location.zone == "project" and not location.secret

    for folder in filter(ours, waiting):
        for path in filter(ours, folder.rglob("*.md")):
            with suppress(UserError, OSError):
                yield _content(runtime, path)


def _content(runtime: Runtime, path: Path) -> FileDiff:
    lines = decode(read_limited(path), path).splitlines()
    text = "\n".join([f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line}" for line in lines)])
    return FileDiff(ChangeSummary(runtime.workspace.paths.display(path), "created"), text)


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
