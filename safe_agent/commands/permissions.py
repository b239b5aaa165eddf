"""`/permissions`: the mode, the rules in force, and the saved answers."""

from typing import cast

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Choice, Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.settings import save_settings
from safe_agent.core.state import MODES, Mode
from safe_agent.core.text import count
from safe_agent.core.verdicts import Question
from safe_agent.gates.permission.rules import Origin, Rule
from safe_agent.gates.permission.sources import Sources

_MEANINGS: dict[Mode, str] = {
    "ask": "every change is shown to you before it is kept",
    "read-only": "nothing is changed",
    "auto": "ordinary changes are kept; dangerous ones, the network and outside paths ask",
    "yolo": "only protected paths and host commands ask; secrets and hard blocks are still refused",
}
_YOLO = Question(
    "Enter yolo mode?",
    "Dangerous commands, lost work, the network, MCP tools and paths outside the project will no longer ask. "
    "It lasts for this run only.",
)


async def cycle_mode(runtime: Runtime) -> Reply:
    """Move to the next mode. Declining yolo moves on to the one after it."""
    mode = MODES[(MODES.index(runtime.state.mode) + 1) % len(MODES)]
    return _enter(runtime, mode if await _agreed(runtime, mode) else MODES[0])


async def _agreed(runtime: Runtime, mode: Mode) -> bool:
    state = runtime.state
    return (
        mode != "yolo"
        or state.mode == mode
        or not state.interactive
        or await runtime.approvals.confirm(_YOLO)
    )


def _enter(runtime: Runtime, mode: Mode) -> Reply:
    runtime.state.mode = mode
    runtime.state.changed()
    text = f"Mode: {mode} ({_MEANINGS[mode]})."
    if mode != "yolo":
        runtime.project.settings.permissions.mode = mode
        try:
            save_settings(runtime.project.home.config_file, "permissions", mode=mode)
        except (UserError, OSError) as error:
            return Reply(f"{text} It could not be saved for the next run: {error}")
    return Reply(text)


async def _mode(runtime: Runtime, name: str) -> Reply:
    if not name:
        choices = [Choice(mode, f"/permissions mode {mode}", _MEANINGS[mode]) for mode in MODES]
        return Reply(f"Mode: {runtime.state.mode}.", choices=choices)
    if name.lower() not in MODES:
        raise UserError(f"There is no mode {name!r}. Choose one of: {', '.join(MODES)}.")
    mode = cast(Mode, name.lower())
    if not await _agreed(runtime, mode):
        return Reply(f"The mode stays {runtime.state.mode}.")
    return _enter(runtime, mode)


async def _show(runtime: Runtime, _: str) -> Reply:
    state, rulebook = runtime.state, runtime.permission.rulebook
    lines = [f"Mode: {state.mode} ({_MEANINGS[state.mode]})."]
    if state.strict:
        lines.append(f"Strict, so allow rules are suspended: {state.strict}.")
    rows = [_row(rule.entry.tier if rule.kinds else "unused", rule) for rule in rulebook.rules()]
    rows += [_row("dangerous", rule) for rule in rulebook.sources.dangerous]
    rows += [("folder", str(folder), "additionalDirectories") for folder in rulebook.sources.folders]
    if not rows:
        return Reply("\n".join([*lines, "There are no rules or saved answers."]))
    return Reply("\n".join(lines), [("", "Rule", "From"), *rows])


def _row(label: str, rule: Rule) -> tuple[str, str, str]:
    when = "".join(f" when {key} is {value}" for key, value in rule.entry.when.items())
    return label, rule.entry.text + when, rule.origin.name


async def _reset(runtime: Runtime, _: str) -> Reply:
    number = runtime.permission.rulebook.forget(lambda entry: True)
    return Reply(f"Forgot {count(number, 'saved answer')}. Rules in files stay.")


async def _revoke(runtime: Runtime, text: str) -> Reply:
    rulebook = runtime.permission.rulebook
    if not text:
        saved = rulebook.answers()
        choices = [
            Choice(r.entry.text, f"/permissions revoke {r.entry.text}", str(r.decision)) for r in saved
        ]
        return Reply(
            "Choose a saved answer to forget." if saved else "No answers are saved.", choices=choices
        )
    if rulebook.forget(lambda entry: entry.text == text):
        return Reply(f"Forgot {text}.")
    if rule := next((rule for rule in rulebook.rules() if rule.entry.text == text), None):
        raise UserError(f"{text} comes from {rule.origin.name}. Remove it there.")
    raise UserError(f"{text} is not a saved answer. /permissions lists them.")


async def _import(runtime: Runtime, name: str) -> Reply:
    path = runtime.workspace.paths.absolute(name)
    if not path.is_file():
        raise UserError(f"{name} is not a file." if name else "Usage: /permissions import FILE")
    # Such a file usually came with a repository, so it may allow no more than a trusted project's could.
    sources = Sources()
    sources.add_file(path, Origin(name, str(runtime.project.root), project=True))
    rules = [rule for rule in sources.rules if rule.kinds]
    runtime.permission.rulebook.save([rule.entry for rule in rules], "project")
    lines = [f"Saved {count(len(rules), 'rule')} for this project.", *sources.warnings]
    if sources.folders or sources.mode:
        lines.append("additionalDirectories and defaultMode are not imported.")
    rows = [_row(rule.entry.tier, rule)[:2] for rule in rules]
    return Reply("\n".join(lines), [("", "Rule"), *rows] if rows else ())


def _completions(runtime: Runtime, _: str) -> list[str]:
    saved = runtime.permission.rulebook.answers()
    return [*(f"mode {mode}" for mode in MODES), *(f"revoke {rule.entry.text}" for rule in saved)]


COMMANDS = [
    with_subcommands(
        "permissions",
        "Show the mode and the rules, or change them",
        {"": _show, "mode M": _mode, "reset": _reset, "revoke RULE": _revoke, "import FILE": _import},
        more=_completions,
        while_busy=True,
    )
]
