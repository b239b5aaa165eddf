"""`/secrets`: which files are hidden, and letting commands use one."""

import asyncio
import os
from pathlib import Path

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply, with_subcommands
from safe_agent.core.errors import UserError


async def _list(runtime: Runtime, _: str) -> Reply:
    workspace, paths = runtime.workspace, runtime.workspace.paths
    await workspace.ready()
    committed = await asyncio.to_thread(workspace.committed)
    chosen = map(Path, (*paths.choices.exposed, *paths.choices.hidden))
    found = {path: paths.secret(path) for path in chosen} | workspace.secrets.found()
    rows = [
        (
            paths.names([path]),
            reason,
            "exposed to commands" if paths.exposed(path) else "hidden",
            "committed: readable in git's history" if path in committed else "",
        )
        for path, reason in sorted(found.items())
        if reason
    ]
    if not rows:
        return Reply("No secret files in this project. /secrets hide PATH hides one.")
    text = "/secrets expose PATH lets commands use a file. Its values stay redacted."
    return Reply(text, [("Path", "What", "State", "Note"), *rows])


async def _expose(runtime: Runtime, text: str) -> Reply:
    paths = runtime.workspace.paths
    place = paths.locate(_path(text, "expose"))
    name = paths.display(place.path)
    if not place.secret:
        raise UserError(f"{name} is not secret, so commands can use it already.")
    if not paths.may_expose(place.path):
        raise UserError(f"{name} cannot be exposed: it is {place.secret}.")
    paths.choose(place.path, exposed=True)
    runtime.conversation.notify(f"The user lets commands use {name}. Its values stay redacted.")
    return Reply(f"Commands in this project can now use {name}. Its values stay redacted.")


async def _hide(runtime: Runtime, text: str) -> Reply:
    paths = runtime.workspace.paths
    path = paths.locate(_path(text, "hide")).path
    name = paths.display(path)
    if paths.root.is_relative_to(path):
        raise UserError("That would hide the whole project. Name a file or folder in it.")
    if not path.exists() and not paths.exposed(path):
        raise UserError(f"There is no {name}. To hide a pattern, list it under [secrets] in config.toml.")
    if outer := next((folder for folder in path.parents if paths.exposed(folder)), None):
        raise UserError(f"All of {paths.display(outer)} is exposed. Hide that folder first.")
    paths.choose(path, exposed=False)
    runtime.conversation.notify(f"The user has hidden {name} as a secret.")
    return Reply(f"{name} is hidden from the file tools and from commands that start from now on.")


def _path(text: str, word: str) -> str:
    if not text:
        raise UserError(f"Usage: /secrets {word} PATH")
    return text.strip("'\"").removeprefix("@")


def _complete(runtime: Runtime, _: str) -> list[str]:
    paths = runtime.workspace.paths
    known = [path for path in runtime.workspace.secrets.files() if paths.zone(path) == "project"]
    return [
        f"{'hide' if paths.exposed(path) else 'expose'} {os.path.relpath(path, paths.cwd)}" for path in known
    ]


COMMANDS = [
    with_subcommands(
        "secrets",
        "List the secret files, let commands use one, or hide one",
        {"": _list, "list": _list, "expose PATH": _expose, "hide PATH": _hide},
        more=_complete,
    )
]
