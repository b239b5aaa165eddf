"""How a slash command's reply is shown: in the transcript, as a picker, or in the diff browser."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from safe_agent.ui.dialogs.diffs import DiffBrowser
from safe_agent.ui.dialogs.menu import Option, Picker
from safe_agent.ui.editor.completion import OWN_COMMANDS
from safe_agent.ui.scene import Scene
from safe_agent.ui.transcript.entries import Drawn, Prompt
from safe_agent.ui.transcript.notes import reply_lines

if TYPE_CHECKING:
    from safe_agent.commands.base import Reply

_SET_UP = Option("Set up another…", "/setup", "with a key or an address")
_KEYS = (
    ("Key", "What it does"),
    ("enter", "Send. During a turn it steers the agent at its next step"),
    ("ctrl+j, shift+enter", "New line"),
    ("esc", "Interrupt, and return queued input to the draft"),
    ("shift+tab, ctrl+shift+m", "Next permission mode"),
    ("tab", "Complete a command or an @file"),
    ("up, down, ctrl+r", "Earlier prompts, and a search of them"),
    ("ctrl+g", "Edit the draft in $EDITOR"),
    ("ctrl+o, click", "Expand or fold output and reasoning"),
    ("pgup, pgdn, wheel", "Scroll. end follows the conversation again"),
    ("drag", "Select and copy"),
    ("ctrl+c", "Interrupt, or clear the draft; twice quits"),
    ("ctrl+d, ctrl+z", "Quit when the draft is empty; suspend"),
)


async def present(scene: Scene, line: str, reply: Reply) -> str:
    """Returns the line that the user picked to run next, if any."""
    if reply.choices:
        title, _, explanation = reply.text.partition("\n")
        options = [Option(choice.label, choice.line, choice.detail) for choice in reply.choices]
        options += [_SET_UP] if line.lower() == "/model" else []
        picked = await scene.dialogs.show(Picker(title, options, explanation))
        return picked or ""
    if sum(diff.text.count("\n") + 2 for diff in reply.diffs) > scene.viewport.height:
        _add(scene, line, replace(reply, diffs=[replace(diff, text="") for diff in reply.diffs]))
        await scene.dialogs.show(DiffBrowser(line, reply.diffs))
    elif line.lower() == "/help":
        header, *rows = map(tuple, reply.rows)
        rows += [(f"/{name}", summary) for name, summary in OWN_COMMANDS.items()]
        _add(scene, line, replace(reply, rows=[header, *sorted(rows)]), replace(reply, text="", rows=_KEYS))
    else:
        _add(scene, line, reply)
    return ""


def _add(scene: Scene, line: str, *replies: Reply) -> None:
    feed = scene.feed
    if not feed.in_turn:
        scene.viewport.top = (len(feed.entries), 0)  # a reply taller than the screen is read from its start
    feed.add(Prompt(line))
    for reply in replies:
        feed.add(Drawn(partial(reply_lines, reply)))
        feed.last_reply = reply.markdown or feed.last_reply
