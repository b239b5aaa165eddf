"""`/prompt-shield`: what the shield has flagged, and the user's decisions about it."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast, get_args

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.settings import save_settings
from safe_agent.core.settings.shield import ShieldMode
from safe_agent.core.storage import last_records
from safe_agent.core.text import count
from safe_agent.gates.shield.ledger import Entry
from safe_agent.gates.shield.watch import Scanned

_MODES = get_args(ShieldMode)
_FINDINGS_SHOWN, _ENTRIES_SHOWN = 5, 30


async def _status(runtime: Runtime, _: str = "") -> Reply:
    watch, flagged = runtime.shield.watch, _flagged(runtime)
    mode = runtime.project.settings.shield.mode
    lines = [f"Prompt shield: {mode}. {count(len(watch.files), 'file')} scanned, {len(flagged)} flagged."]
    if runtime.state.strict:
        lines.append(f"The session is strict: {runtime.state.strict}")
    for file in flagged:
        report, review = watch.report(file), watch.ledger.decisions.reviews.get(file.digest)
        standing = "approved" if watch.approved(file) else "held back" if watch.held(file) else "loaded"
        lines += ["", f"{watch.name(file.path)}: {report.risk}, {standing}, SHA-256 {file.digest[:12]}"]
        lines += _findings(file)
        if review:
            lines.append(f"  The model rates it {review.risk}: {review.reason}")
        if watch.pending(file):
            lines.append(f"  Next: {watch.next_step(file)}")
    lines += [f"In quarantine: /prompt-shield restore {name}" for name in _quarantined(runtime)]
    return Reply("\n".join(lines))


def _findings(file: Scanned) -> list[str]:
    shown = file.scanned.findings[:_FINDINGS_SHOWN]
    return [f"  line {each.line}, {each.category}: {each.reason}\n    {each.excerpt}" for each in shown]


async def _scan(runtime: Runtime, _: str) -> Reply:
    await runtime.reload()
    return await _status(runtime)


async def _llm(runtime: Runtime, text: str) -> Reply:
    files = _named(runtime, text, "llm") if text else _flagged(runtime)
    if not files:
        return Reply("Nothing is flagged. To have any resource reviewed: /prompt-shield llm PATH")
    watch = runtime.shield.watch
    failures = await runtime.shield.ask_model(files)
    await runtime.reload()
    rows = [("File", "Rating", "The model's view")]
    for file in files:
        review = watch.ledger.decisions.reviews.get(file.digest)
        view = f"{review.risk}: {review.reason}" if review else "none yet: run /prompt-shield llm again"
        rows.append((watch.name(file.path), watch.report(file).risk, view))
    return Reply(
        "\n".join(failures) or "A review can raise a rating, never lower it.", rows, failed=bool(failures)
    )


async def _audit(runtime: Runtime, _: str) -> Reply:
    ledger = runtime.shield.watch.ledger
    entries = last_records(ledger.log_path, Entry, _ENTRIES_SHOWN)
    rows = [(e.time, e.event, runtime.shield.watch.name(Path(e.subject)), e.detail) for e in entries]
    if not rows:
        return Reply("The shield has recorded nothing in this project.")
    return Reply(str(ledger.log_path), [("Time", "Event", "Subject", "Detail"), *rows])


async def _mode(runtime: Runtime, text: str) -> Reply:
    settings, mode = runtime.project.settings.shield, text.lower()
    if mode not in _MODES:
        usage = f"The shield's mode is {settings.mode}. Change it with /prompt-shield mode {'|'.join(_MODES)}"
        return Reply(usage, failed=bool(text))
    save_settings(runtime.project.home.config_file, "shield", mode=mode)
    settings.mode = cast(ShieldMode, mode)
    runtime.shield.watch.ledger.record("mode", mode)
    return await _scan(runtime, "")


async def _approve(runtime: Runtime, text: str) -> Reply:
    """The approval is for the bytes whose findings the user could see, not for what is on disk by now."""
    watch = runtime.shield.watch
    files = [file for file in _named(runtime, text, "approve") if watch.pending(file)]
    if not files:
        return Reply(f"{text} needs no approval.")
    for file in filter(watch.blocked, files):
        raise UserError(f"Mode block-dangerous takes no approval for it. {watch.warning(file)}")
    for file in files:
        watch.ledger.approve(file.path, file.digest)
    await runtime.reload()
    changed = [now for file in files if (now := watch.files.get(file.path)) and watch.pending(now)]
    if changed:
        raise UserError(f"It has changed since it was scanned. {watch.warning(changed[0])}")
    lines = []
    for file in files:
        lines += [f"Approved {watch.name(file.path)} at SHA-256 {file.digest[:12]}, with:", *_findings(file)]
    return Reply("\n".join([*lines, "/prompt-shield reset withdraws approvals."]))


async def _deny(runtime: Runtime, text: str) -> Reply:
    watch, files = runtime.shield.watch, _named(runtime, text, "deny")
    denied = [file for file in files if watch.report(file).flagged or file.path == _path(runtime, text)]
    lines = []
    for file in denied:
        try:
            watch.ledger.quarantine(file.path)
        except OSError as error:
            raise UserError(f"Cannot move {file.path} to quarantine: {error.strerror}.") from error
        name = watch.name(file.path)
        lines.append(
            f"Moved {name} to quarantine. To bring it back: /prompt-shield restore {shlex.quote(name)}"
        )
    await runtime.reload()
    return Reply("\n".join(lines) or f"Nothing in {text} is flagged. Name a file to move it all the same.")


async def _restore(runtime: Runtime, text: str) -> Reply:
    if not text:
        raise UserError("Usage: /prompt-shield restore PATH")
    path = _path(runtime, text)
    try:
        runtime.shield.watch.ledger.restore(path)
    except OSError as error:
        raise UserError(f"Cannot restore {path}: {error.strerror}.") from error
    await runtime.reload()
    return Reply(f"Restored {runtime.shield.watch.name(path)}.")


async def _approvals(runtime: Runtime, _: str) -> Reply:
    watch, rows = runtime.shield.watch, []
    for path, digest in _approved_here(runtime).items():
        file = watch.files.get(Path(path))
        standing = "gone" if not file else "in force" if watch.approved(file) else "not in force"
        rows.append((watch.name(Path(path)), digest[:12], standing))
    if not rows:
        return Reply("Nothing is approved.")
    return Reply("To withdraw them: /prompt-shield reset", [("File", "SHA-256", "Approval"), *rows])


async def _clear(runtime: Runtime, _: str) -> Reply:
    if why := runtime.state.saved.get("tainted"):
        runtime.state.save("tainted", "")
        runtime.shield.watch.ledger.record("cleared", why)
    still = runtime.state.strict
    return Reply(f"The session is still strict: {still}" if still else "The session is not strict.")


async def _reset(runtime: Runtime, _: str) -> Reply:
    paths = list(_approved_here(runtime))
    runtime.shield.watch.ledger.withdraw(paths)
    await runtime.reload()
    return Reply(f"Withdrew {count(len(paths), 'approval')}.")


def _flagged(runtime: Runtime) -> list[Scanned]:
    watch = runtime.shield.watch
    return [file for file in watch.files.values() if watch.report(file).flagged]


def _approved_here(runtime: Runtime) -> dict[str, str]:
    approved = runtime.shield.watch.ledger.decisions.approved
    return {path: digest for path, digest in approved.items() if _is_here(runtime, Path(path))}


def _quarantined(runtime: Runtime) -> list[str]:
    watch = runtime.shield.watch
    paths = (Path(path) for path in watch.ledger.decisions.quarantined if watch.ledger.kept(path))
    return [shlex.quote(watch.name(path)) for path in paths]


def _is_here(runtime: Runtime, path: Path) -> bool:
    return path.is_relative_to(runtime.project.root) or path in runtime.shield.watch.files


def _path(runtime: Runtime, text: str) -> Path:
    """From the project's root, as the summaries print it, or else from the working directory."""
    with suppress(ValueError):  # not one quoted word: a name with spaces or an apostrophe, typed bare
        (text,) = shlex.split(text)
    watch, project = runtime.shield.watch, runtime.project
    bases = (project.root, project.cwd)
    paths = [Path(os.path.realpath(runtime.workspace.paths.absolute(text, base))) for base in bases]
    spelled_out = (path for path in watch.files if watch.name(path) == text)
    return next((p for p in (*spelled_out, *paths) if p.exists() or watch.ledger.kept(p)), paths[0])


def _named(runtime: Runtime, text: str, word: str) -> list[Scanned]:
    if not text:
        raise UserError(f"Usage: /prompt-shield {word} PATH")
    path = _path(runtime, text)
    files = [file for file in runtime.shield.watch.files.values() if file.path.is_relative_to(path)]
    if not files:
        raise UserError(f"{text} is not a resource that the shield has scanned. Try /prompt-shield scan.")
    return files


def _completions(runtime: Runtime, _: str) -> Sequence[str]:
    names = [shlex.quote(name) for name in runtime.state.flagged]
    return [
        *(f"mode {mode}" for mode in _MODES),
        *(f"{word} {name}" for word in ("approve", "deny") for name in names),
        *(f"restore {name}" for name in _quarantined(runtime)),
    ]


COMMANDS = [
    with_subcommands(
        "prompt-shield",
        "Show what the shield has flagged, and approve or quarantine it",
        {
            "": _status,
            "scan": _scan,
            "llm [PATH]": _llm,
            "audit": _audit,
            "mode M": _mode,
            "approve PATH": _approve,
            "deny PATH": _deny,
            "restore PATH": _restore,
            "approvals": _approvals,
            "clear": _clear,
            "reset": _reset,
        },
        more=_completions,
    )
]
