"""Commands for long work: `/new`, `/resume`, `/fork`, `/rewind`, `/compact` and `/export`."""

import re
from datetime import datetime
from itertools import pairwise

from safe_agent.agent.runtime import Runtime
from safe_agent.agent.session import first_words, logs
from safe_agent.commands.base import Choice, Command, Reply
from safe_agent.commands.undo import undo_turns
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Message, ToolResult, UserMessage

_MOST_SESSIONS = 500


async def _new(runtime: Runtime, arguments: str) -> Reply:
    runtime.conversation.open()
    return Reply("New session.")


async def _resume(runtime: Runtime, name: str) -> Reply:
    conversation = runtime.conversation
    if name:
        conversation.open(name)
        return Reply(f"Resumed session {conversation.session.id}.")
    choices = []
    for path in logs(conversation.folder)[:_MOST_SESSIONS]:
        if path != conversation.session.path:
            used = datetime.fromtimestamp(path.stat().st_mtime).strftime("%d %b %H:%M")
            choices.append(Choice(first_words(path), f"/resume {path.stem}", used))
    return Reply("Resume which session?", choices=choices) if choices else Reply("There is no other session.")


async def _fork(runtime: Runtime, arguments: str) -> Reply:
    original = runtime.conversation.session
    if not original.messages:
        raise UserError("There is nothing to fork yet.")
    runtime.conversation.fork()
    return Reply(f"This is now session {runtime.conversation.session.id}. /resume {original.id} goes back.")


async def _rewind(runtime: Runtime, number: str) -> Reply:
    session = runtime.conversation.session
    # A `!!command` is a turn without messages. The turn after it has the same index, and wins.
    positions = {index: position for position, (index, _) in enumerate(session.turns)}
    points = [(position, index) for index, position in positions.items() if index < len(session.messages)]
    labels = [" ".join(session.messages[index].text[:200].split()) for _, index in points]
    if not points:
        return Reply("There is nothing to rewind.")
    if not number:
        choices = [Choice(label, f"/rewind {n}") for n, label in enumerate(labels, 1)]
        return Reply("Take the conversation and the files back to just before:", choices=choices[::-1])
    if number not in map(str, range(1, len(points) + 1)):
        raise UserError(f"Usage: /rewind [1-{len(points)}]")
    position, index = points[int(number) - 1]
    turns, message = [turn for _, turn in session.turns[position:]], session.messages[index]
    async with runtime.turns.pause:
        left = _beyond_undo(runtime, position)
        undone = await undo_turns(runtime, turns)
        if undone.failed:
            return undone
        runtime.conversation.rewind(index)
    draft = message.text if isinstance(message, UserMessage) and message.origin == "user" else ""
    return Reply(
        f"Rewound to before: {labels[int(number) - 1]}\n{undone.text}{left}", undone.rows, draft=draft
    )


def _beyond_undo(runtime: Runtime, position: int) -> str:
    """Names the files that were changed from `position` on, in turns that undo no longer holds."""
    session, held = runtime.conversation.session, {turn.turn for turn in runtime.workspace.history.turns()}
    paths = {
        change.path: None
        for (start, turn), (end, _) in pairwise([*session.turns[position:], (len(session.messages), "")])
        for message in session.messages[start:end]
        if turn not in held and isinstance(message, ToolResult)
        for change in message.changes
    }
    named = ", ".join(paths)
    return named and f"\nLeft as they are, since they were undone before or are too old: {named}"


async def _compact(runtime: Runtime, focus: str) -> Reply:
    before = runtime.state.context_tokens
    async with runtime.turns.pause:
        if not await runtime.conversation.compact(focus):
            return Reply("There is nothing to compact yet.")
    return Reply(f"The context went from about {before:,} to about {runtime.state.context_tokens:,} tokens.")


async def _export(runtime: Runtime, name: str) -> Reply:
    session = runtime.conversation.session
    if not session.messages:
        raise UserError("There is nothing to export yet.")
    path = runtime.workspace.paths.absolute(name or f"session-{session.id}.md")
    text = "\n\n".join([f"# Session {session.id}", *map(_as_markdown, session.messages)])
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(runtime.redactor.redact(text) + "\n")
    except FileExistsError:
        raise UserError(f"{path} exists. Give another name: /export PATH") from None
    return Reply(f"Wrote {path}")


def _as_markdown(message: Message) -> str:
    if isinstance(message, ToolResult):
        return f"Result of {message.name} ({message.status}):\n\n{_fenced(message.text)}"
    if isinstance(message, UserMessage):
        return f"## {message.origin.capitalize()}\n\n{message.text}"
    calls = (f"Call to {call.name}:\n\n{_fenced(call.arguments)}" for call in message.tool_calls)
    return "\n\n".join(filter(None, ["## Agent", message.text, *calls]))


def _fenced(text: str) -> str:
    fence = max(["``", *re.findall("`{3,}", text)], key=len) + "`"
    return f"{fence}\n{text}\n{fence}"


COMMANDS = [
    Command("new", "", "Start a new session", _new, aliases=("clear",)),
    Command("resume", "[ID]", "Go back to an earlier session", _resume),
    Command("fork", "", "Go on in a copy of this session", _fork),
    Command("rewind", "[NUMBER]", "Take the conversation and the files back together", _rewind),
    Command("compact", "[FOCUS]", "Summarise the older part of the conversation", _compact),
    Command("export", "[PATH]", "Write this session to a Markdown file", _export),
]
