"""`/undo`, `/redo` and `/diff`."""

import asyncio
from collections.abc import Collection, Sequence

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ChangeSummary
from safe_agent.core.text import count
from safe_agent.core.verdicts import Decision, Question, Verdict
from safe_agent.workspace.history import Reversal, net
from safe_agent.workspace.landing import Conflict

_LISTED = 40


async def undo_turns(runtime: Runtime, turn_ids: Collection[str], force: bool = False) -> Reply:
    """Take back all that these turns landed, or nothing."""
    reversal = await asyncio.to_thread(runtime.workspace.history.plan_undo, turn_ids)
    return await _reverse(runtime, "undo", reversal, force) if reversal else Reply("No files were changed.")


async def _undo(runtime: Runtime, arguments: str) -> Reply:
    force, turns = _forced("undo", arguments), runtime.workspace.history.turns()
    return await undo_turns(runtime, [turns[-1].turn], force) if turns else Reply("Nothing to undo.")


async def _redo(runtime: Runtime, arguments: str) -> Reply:
    force = _forced("redo", arguments)
    reversal = await asyncio.to_thread(runtime.workspace.history.plan_redo)
    return await _reverse(runtime, "redo", reversal, force) if reversal else Reply("Nothing to redo.")


def _forced(verb: str, arguments: str) -> bool:
    if arguments.lower() not in ("", "force", "--force"):
        raise UserError(f"Usage: /{verb} [force]")
    return bool(arguments)


async def _reverse(runtime: Runtime, verb: str, reversal: Reversal, force: bool) -> Reply:
    history, names = runtime.workspace.history, runtime.workspace.paths.names
    shown = history.shown([change for change in net(reversal.steps) if change.before != change.after])
    diffs = await asyncio.to_thread(shown.diffs)
    overwrite = {step.path for step in reversal.steps} if force else set()
    doubtful = set(reversal.conflicts)
    unsure = reversal.header.direct and verb == "undo"
    while True:
        if not force and (doubtful or unsure):
            reason = (
                f"It would overwrite later edits to {names(sorted(doubtful), _LISTED)}"
                if doubtful
                else "A command ran on the real files, so this may include what you saved meanwhile: "
                + ", ".join(diff.change.path for diff in diffs[:_LISTED])
            )
            asked = (Verdict(Decision.ASK, verb, reason),)
            question = Question(f"{verb.capitalize()} anyway?", reversal.header.label, asked, diffs)
            if not await runtime.approvals.confirm(question):
                way_back = "redo" if verb == "undo" else "undo"
                advice = f"/{verb} force goes ahead, and /{way_back} then brings your edits back."
                return Reply(f"Nothing was changed. {reason}. {advice}", failed=True)
            overwrite |= doubtful
        try:
            await asyncio.shield(asyncio.to_thread(history.reverse, reversal, overwrite))
        except Conflict as conflict:  # saved just now, or inside a folder that could not be checked before
            if force:
                raise
            doubtful = set(conflict.paths)
        except OSError as error:
            raise UserError(f"Nothing was changed: {error.strerror}: {error.filename}") from error
        else:
            return _report(runtime, verb, reversal, [diff.change for diff in diffs])


def _report(runtime: Runtime, verb: str, reversal: Reversal, changes: Sequence[ChangeSummary]) -> Reply:
    done = "undid" if verb == "undo" else "redid"
    label = f' "{reversal.header.label}"' if reversal.header.label else " the last changes"
    rows: list[tuple[str, str, str]] = [
        (change.kind, change.path, change.note) for change in changes[:_LISTED]
    ]
    if len(changes) > _LISTED:
        rows.append(("", f"and {len(changes) - _LISTED:,} more", ""))
    listed = "; ".join(f"{kind} {path}".strip() for kind, path, _ in rows)
    runtime.conversation.notify(
        f"The user {done} the file changes of{label}: {listed}. Read before you edit."
    )
    text = f"{done.capitalize()}{label}: {count(len(changes), 'change')}."
    if reversal.unkept:
        text += f" Not kept, so not restored: {runtime.workspace.paths.names(reversal.unkept, _LISTED)}."
    return Reply(text, [("Change", "Path", "Note"), *rows] if rows else ())


async def _diff_last(runtime: Runtime, _: str) -> Reply:
    return await _diff(
        runtime, [turn.turn for turn in runtime.workspace.history.turns()[-1:]], "the last turn"
    )


async def _diff_session(runtime: Runtime, _: str) -> Reply:
    return await _diff(runtime, [turn for _, turn in runtime.conversation.session.turns], "this session")


async def _diff(runtime: Runtime, turn_ids: Collection[str], span: str) -> Reply:
    diffs = await asyncio.to_thread(lambda: runtime.workspace.history.changed_in(turn_ids).diffs())
    return Reply(f"{count(len(diffs), 'change')} in {span}", diffs=diffs) if diffs else Reply("No changes.")


COMMANDS = [
    Command("undo", "[force]", "Take back the last turn's changes to files and git", _undo),
    Command("redo", "[force]", "Bring back what /undo took", _redo),
    with_subcommands(
        "diff",
        "Show what the last turn, or the whole session, changed",
        {"": _diff_last, "session": _diff_session},
        while_busy=True,
    ),
]
