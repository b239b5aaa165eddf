"""Where a line that the user typed goes: to a slash command, a template, the shell or the model."""

import importlib
import pkgutil
import re
from collections.abc import Sequence
from functools import cache, partial

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Image

_SLASH = re.compile(r"/([\w:.-]+)(?:\s+(.*))?", re.DOTALL)  # so "/usr/bin/x fails" is a prompt


def commands(runtime: Runtime) -> dict[str, Command]:
    """By name, without aliases. A template never takes the place of a built-in command."""
    found = {
        command.name: command for command in (*_built_in(), Command("help", "", "List the commands", _help))
    }
    for name, template in runtime.shield.templates.items():
        found.setdefault(name, Command(name, template.usage, template.description, partial(_expand, name)))
    return found


async def submit(runtime: Runtime, line: str, images: Sequence[Image] = (), piped: str = "") -> Reply | None:
    """Returns when the work is over; cancel it to interrupt. A prompt reports through events alone."""
    line = line.strip()
    try:
        if line.startswith("!"):
            quiet = line.startswith("!!")
            if not (command := line[1 + quiet :].strip()):
                raise UserError("Usage: !COMMAND, or !!COMMAND to keep it from the model.")
            await runtime.turns.shell(command, tell_model=not quiet)
            return None
        if slash := _SLASH.fullmatch(line):
            reply = await _run(runtime, slash[1], slash[2] or "")
            if not reply.prompt:
                return reply
            line = reply.prompt
        await runtime.turns.prompt(line, images, piped)
    except (UserError, OSError) as error:
        return Reply(runtime.redactor.redact(str(error)), failed=True)
    return None


async def _run(runtime: Runtime, name: str, arguments: str) -> Reply:
    known = commands(runtime)
    known |= {alias: command for command in _built_in() for alias in command.aliases}
    command = known.get(name) or known.get(name.lower())
    if command is None:
        import difflib

        guess = "".join(f" Did you mean /{near}?" for near in difflib.get_close_matches(name, known, 1))
        raise UserError(f"There is no command /{name}.{guess} /help lists them.")
    if runtime.turns.busy and not command.while_busy:
        raise UserError(f"/{command.name} has to wait until the agent is done. Escape interrupts it.")
    return await command.run(runtime, arguments)


@cache
def _built_in() -> list[Command]:
    package = importlib.import_module(__package__ or "")
    modules = (
        importlib.import_module(f"{__package__}.{found.name}")
        for found in pkgutil.iter_modules(package.__path__)
    )
    return [command for module in modules for command in getattr(module, "COMMANDS", ())]


async def _expand(name: str, runtime: Runtime, arguments: str) -> Reply:
    return Reply(prompt=runtime.shield.templates[name].expand(arguments))


async def _help(runtime: Runtime, arguments: str) -> Reply:
    known = commands(runtime)
    if command := known.get(arguments.lstrip("/")):
        return Reply(f"/{command.name} {command.usage}\n{command.summary}")
    text = "@path attaches a file. !command runs a command, and !!command keeps it from the model."
    rows = [(f"/{name}", command.summary) for name, command in sorted(known.items())]
    return Reply(f"{text}\n/help NAME shows a command's arguments.", [("Command", "What it does"), *rows])
