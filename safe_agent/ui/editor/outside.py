"""Handing text to the user's own programs: their editor and their clipboard."""

import asyncio
import os
import shlex
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from textual.app import App

from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program, trusted_path
from safe_agent.core.project import Project
from safe_agent.core.storage import decode, read_limited

# By the variable that says that there is such a clipboard. The escape code reaches the rest, also over ssh.
_CLIPBOARDS = (
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("TMUX", "tmux load-buffer -w -"),
    ("HOME", "pbcopy"),
)


async def edit(project: Project, text: str) -> str:
    """The text as the user left it in `$VISUAL` or `$EDITOR`. The file is out of the agent's reach."""
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(dir=project.folder) as folder:
        path = Path(folder, "prompt.md")
        path.write_text(text, encoding="utf-8", errors="replace")
        # Not in the project, where some editors would load its settings and plug-ins.
        line, environment = (
            f"{command} {shlex.quote(str(path))}",
            os.environ | {"PATH": trusted_path(project.root)},
        )
        editor = await asyncio.create_subprocess_shell(line, cwd=folder, env=environment)
        if status := await editor.wait():
            raise UserError(
                f"`{command}` ended with status {status}, so the draft is unchanged. See $EDITOR."
            )
        return decode(read_limited(path, 1 << 26), path).rstrip("\n")


async def copy(app: App[None], project: Project, text: str) -> None:
    app.copy_to_clipboard(text)
    for variable, command in _CLIPBOARDS:
        name, *arguments = command.split()
        if os.environ.get(variable) and (program := find_program(name, project.root)):
            with suppress(OSError, subprocess.TimeoutExpired):
                await asyncio.to_thread(_feed, [program, *arguments], text)
            return


def _feed(argv: list[str], text: str) -> None:
    quiet = subprocess.DEVNULL
    subprocess.run(argv, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=False)
