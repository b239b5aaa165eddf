"""`/agents`: list, register and run child agents."""

import asyncio
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply, with_subcommands
from safe_agent.core.effects import USER
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ToolCall
from safe_agent.core.text import count
from safe_agent.core.verdicts import Decision, Question
from safe_agent.scanner.scan import scan
from safe_agent.subagents import temporary
from safe_agent.subagents.built_in import BUILT_IN
from safe_agent.subagents.chain import LONGEST_CHAIN, quoted, run_chain
from safe_agent.subagents.registration import findings, register
from safe_agent.subagents.registry import SCOPES, TEMPORARY, spec_files, spec_folders
from safe_agent.subagents.spec import Spec
from safe_agent.subagents.supervisor import ANSWER_LIMIT, probe
from safe_agent.subagents.survey import Entry, survey
from safe_agent.subagents.tool import RunSubagent


async def _survey(runtime: Runtime) -> list[Entry]:
    return await asyncio.to_thread(survey, runtime.agents, runtime.project)


async def _list(runtime: Runtime, arguments: str) -> Reply:
    rows = [(e.name, e.scope, e.status, e.detail[:300]) for e in await _survey(runtime)]
    hint = "/agents run NAME TASK runs an agent, and /agents register NAME adds one."
    return Reply(hint, [("Agent", "From", "Status", "About"), *rows])


async def _built_ins(runtime: Runtime, arguments: str) -> Reply:
    rows = [
        (
            spec.name,
            spec.description,
            ", ".join(spec.tools),
            ", ".join(re.findall("(?m)^## (.+)", spec.prompt)),
        )
        for spec in BUILT_IN.values()
    ]
    return Reply(rows=[("Agent", "About", "Tools", "Sections"), *rows])


async def _config(runtime: Runtime, arguments: str) -> Reply:
    project, settings = runtime.project, runtime.agents.settings
    rows = [
        ("agents.max_turns", str(settings.max_turns)),
        ("agents.timeout", f"{settings.timeout:g} s"),
        ("agents.max_parallel", str(settings.max_parallel)),
        *((f"agents.profiles.{agent}", profile) for agent, profile in settings.profiles.items()),
        ("longest answer", f"{ANSWER_LIMIT:,} characters"),
        *((f"{scope} specs", str(folder)) for scope in SCOPES for folder in spec_folders(project, scope)),
        ("project trusted", "yes" if project.trust.trusted else "no"),
    ]
    return Reply(f"Settings are read from {project.home.config_file}.", [("Setting", "Value"), *rows])


async def _inspect(runtime: Runtime, arguments: str) -> Reply:
    entry = await _find(runtime, _required(arguments, "inspect NAME"))
    lines = [f"{entry.name} ({entry.scope}, {entry.status}): {entry.detail}"]
    spec = runtime.agents.resolve(entry.name) if entry.status == "ready" else None
    if entry.path:
        lines.append(f"File: {entry.path}")
        with suppress(UserError):  # the first line has named the cause
            pin, report = runtime.agents.specs.examine(entry.path)
            lines += [f"SHA-256: {pin.sha256}", f"Scan: {report.risk}", *(v.reason for v in findings(report))]
            spec = spec or pin.content
    if spec:
        lines += [_rights(spec), "", spec.prompt]
    return Reply(runtime.redactor.redact("\n".join(lines)))


async def _registry(runtime: Runtime, arguments: str) -> Reply:
    pins = runtime.agents.specs.pins()
    rows = [(pin.content.name, pin.scope, pin.risk, pin.sha256[:12], pin.path) for pin in pins]
    if not rows:
        return Reply("No agent is registered. Use /agents register PATH.")
    return Reply(rows=[("Agent", "From", "Scan", "SHA-256", "File"), *rows])


async def _verify(runtime: Runtime, arguments: str) -> Reply:
    specs, profiles = runtime.agents.specs, runtime.agents.profiles
    checked = [*map(specs.problem, specs.pins()), *map(profiles.problem, profiles.pins())]
    if problems := list(filter(None, checked)):
        return Reply("\n".join(problems), failed=True)
    return Reply(f"{count(len(checked), 'registered file')} checked, and none has changed.")


async def _doctor(runtime: Runtime, arguments: str) -> Reply:
    entries, profiles = await _survey(runtime), runtime.agents.profiles
    problems = [await probe(), *map(profiles.problem, profiles.pins())]
    problems += [entry.detail for entry in entries if entry.status in ("blocked", "dangerous", "broken")]
    problems = list(dict.fromkeys(filter(None, problems)))
    lines = [f"{count(sum(entry.status == 'ready' for entry in entries), 'agent')} ready."]
    for status, fix in (("not registered", "/agents register NAME"), ("needs trust", "/trust")):
        if names := [entry.name for entry in entries if entry.status == status]:
            lines.append(f"{status.capitalize()} (use {fix}): {', '.join(names)}")
    return Reply("\n".join(lines + (problems or ["No problems found."])), failed=bool(problems))


async def _register(runtime: Runtime, arguments: str) -> Reply:
    named = _required(arguments, "register PATH_OR_NAME")
    path: Path | None = _path(runtime, named)
    if "/" not in named and not named.lower().endswith(".md"):
        path = (await _find(runtime, named)).path
    if not path:
        return Reply(f"{named} is built in and needs no registration.")
    pin = await register(runtime.agents.specs, path, runtime.approvals.confirm)
    return await _changed(runtime, _registered(runtime, pin.content))


async def _register_project(runtime: Runtime, arguments: str) -> Reply:
    if arguments not in ("", "--all-safe"):
        raise UserError("Usage: /agents register-project [--all-safe]")
    if not runtime.project.trust.trusted:
        raise UserError("This project is not trusted. Use /trust first.")
    if not (arguments or runtime.state.interactive):
        raise UserError("Nobody can confirm here. Add --all-safe to register the specs that scan as safe.")
    paths, lines = spec_files(runtime.project, "project")
    specs, failed = runtime.agents.specs, bool(lines)
    current = {pin.path for pin in specs.pins() if not specs.problem(pin)}
    confirm = None if arguments else runtime.approvals.confirm
    for path in paths:
        await asyncio.sleep(0)  # a long list must not freeze the screen
        if str(path) not in current:
            try:
                pin = await register(specs, path, confirm, ask_always=not arguments)
                lines.append(_registered(runtime, pin.content))
            except UserError as error:
                lines.append(str(error))
                failed = True
    return await _changed(runtime, "\n".join(lines) or "This project has no new or changed agents.", failed)


async def _unregister(runtime: Runtime, arguments: str) -> Reply:
    pin = runtime.agents.specs.remove(_required(arguments, "unregister NAME").lower())
    return await _changed(runtime, f"Unregistered {pin.content.name}. Its file stays: {pin.path}")


async def _run(runtime: Runtime, arguments: str) -> Reply:
    name, task = _name_and_rest(arguments)
    return await _run_all(runtime, [name], _required(task, "run AGENT TASK"))


async def _chain(runtime: Runtime, arguments: str) -> Reply:
    parts = re.fullmatch(r"([^\s,]+(?:\s*,\s*[^\s,]+)+)\s+(.+)", arguments, re.DOTALL)
    names = re.split(r"\s*,\s*", parts[1].lower()) if parts else []
    if not parts or len(names) > LONGEST_CHAIN:
        raise UserError(f"Usage: /agents chain A,B[,C] TASK, with at most {LONGEST_CHAIN} agents.")
    for name in names:
        given = msgspec.json.encode({"agent": name, "task": parts[2]}).decode()
        plan = runtime.dispatcher.plan(ToolCall("chain", RunSubagent.name, given), USER)
        for verdict in await runtime.permission.check(plan):
            if verdict.decision == Decision.DENY:
                raise UserError(f"No agent ran, because {name} is denied: {verdict.reason}")
    return await _run_all(runtime, names, parts[2])


async def _run_temp(runtime: Runtime, arguments: str) -> Reply:
    role, task = _name_and_rest(arguments)
    spec, report = temporary.temporary(role, task), scan(task)
    if not runtime.state.interactive:
        raise UserError(
            "A temporary agent needs a confirmation, and nobody can give one here. Use /agents run."
        )
    if report.risk == "dangerous":
        raise UserError(f"The task is {report.summary}. It never becomes an agent's prompt.")
    question = Question(f"Run a temporary read-only {role} with this brief?", task, findings(report))
    if not await runtime.approvals.confirm(question):
        return Reply("Not run.", failed=True)
    runtime.agents.temporary = spec
    reply = await _run_all(runtime, [TEMPORARY], task)
    return (
        reply if reply.failed else Reply("/agents save-temp NAME keeps this agent.", markdown=reply.markdown)
    )


async def _save_temp(runtime: Runtime, arguments: str) -> Reply:
    if not runtime.agents.temporary:
        raise UserError("There is no temporary agent yet. Use /agents run-temp first.")
    name = arguments.lower()
    path = temporary.save(runtime.agents.temporary, name, spec_folders(runtime.project, "user")[0])
    return Reply(f"Saved {path}. Edit it as you like, then use /agents register {name}")


async def _profiles(runtime: Runtime, arguments: str) -> Reply:
    profiles, (action, named) = runtime.agents.profiles, _name_and_rest(arguments)
    if action == "register" and named:
        pin = await register(profiles, _path(runtime, named), runtime.approvals.confirm)
        return Reply(f"Registered the profile {pin.content.name}.")
    if action == "unregister" and named:
        return Reply(f"Unregistered the profile {profiles.remove(named.lower()).content.name}.")
    if action not in ("", "list"):
        raise UserError("Usage: /agents profiles [register PATH | unregister NAME]")
    rows = [
        (name, pin.content.model, pin.content.thinking, profiles.problem(pin) or pin.content.purpose)
        for name, pin in profiles.by_name().items()
    ]
    if not rows:
        return Reply("No profile is registered. Use /agents profiles register PATH.")
    return Reply(rows=[("Profile", "Model", "Thinking", "Purpose"), *rows])


async def _run_all(runtime: Runtime, names: Sequence[str], task: str) -> Reply:
    """Run the agents as the user's own calls, and tell the main model what they answered."""
    results = await run_chain(
        names, task, lambda name, text: runtime.turns.call(RunSubagent.name, agent=name, task=text)
    )
    answers = [
        (name, result.text) for name, result in zip(names, results, strict=False) if result.status == "ok"
    ]
    if answers:
        told = (quoted(name, text) for name, text in answers)
        runtime.conversation.notify("\n\n".join([f"The user gave child agents this task: {task}", *told]))
    markdown = "\n\n".join(f"# {name}\n\n{text}" if len(names) > 1 else text for name, text in answers)
    if len(answers) == len(names):
        return Reply(markdown=markdown)
    stopped = f"The chain stopped at {names[len(answers)]}. " if len(names) > 1 else ""
    return Reply(stopped + results[-1].text, markdown=markdown, failed=True)


async def _find(runtime: Runtime, name: str) -> Entry:
    entries = await _survey(runtime)
    found = [entry for entry in entries if entry.name == name.lower()]
    found = found or [entry for entry in entries if entry.path and entry.path.stem.lower() == name.lower()]
    if not found:
        raise UserError(f"There is no agent named {name!r}. /agents list shows them.")
    if len(found) > 1 and found[0].status not in ("ready", "blocked"):
        raise UserError(
            f"Several files hold {name}: {', '.join(str(e.path) for e in found)}. Register one by path."
        )
    return found[0]


async def _changed(runtime: Runtime, text: str, failed: bool = False) -> Reply:
    await runtime.agents.reload()
    return Reply(text, failed=failed)


def _registered(runtime: Runtime, spec: Spec) -> str:
    try:
        return f"Registered {spec.name}. {_rights(runtime.agents.resolve(spec.name))}"
    except UserError as error:
        return f"Registered {spec.name}. {_rights(spec)} {error}"


def _rights(spec: Spec) -> str:
    chosen = {"Model": spec.model, "Thinking": spec.thinking, "Profile": spec.profile}
    facts = {"Tools": ", ".join(spec.tools) or "none"} | {
        key: value for key, value in chosen.items() if value
    }
    return " ".join([*(f"{key}: {value}." for key, value in facts.items()), *spec.notes])


def _path(runtime: Runtime, text: str) -> Path:
    return Path(os.path.normpath(runtime.workspace.paths.absolute(text.strip("'\"").removeprefix("@"))))


def _name_and_rest(arguments: str) -> tuple[str, str]:
    name, *rest = arguments.split(maxsplit=1) or [""]
    return name.lower(), "".join(rest)


def _required(value: str, usage: str) -> str:
    if not value:
        raise UserError(f"Usage: /agents {usage}")
    return value


def _completions(runtime: Runtime, typed: str) -> list[str]:
    names = runtime.agents.offered
    return [
        *(f"{action} {name}" for action in ("run", "inspect") for name in names),
        *(f"unregister {name}" for name in names if name not in BUILT_IN),
        *(f"run-temp {name}" for name in BUILT_IN),
        f"chain {','.join(BUILT_IN)}",
        "register-project --all-safe",
        "profiles register",
        "profiles unregister",
    ]


COMMANDS = [
    with_subcommands(
        "agents",
        "List, register and run read-only child agents",
        {
            "": _list,
            "list": _list,
            "built-ins": _built_ins,
            "config": _config,
            "inspect NAME": _inspect,
            "registry": _registry,
            "verify": _verify,
            "doctor": _doctor,
            "register PATH_OR_NAME": _register,
            "register-project [--all-safe]": _register_project,
            "unregister NAME": _unregister,
            "run AGENT TASK": _run,
            "chain A,B[,C] TASK": _chain,
            "run-temp ROLE TASK": _run_temp,
            "save-temp NAME": _save_temp,
            "profiles [register PATH | unregister NAME]": _profiles,
        },
        more=_completions,
    )
]
