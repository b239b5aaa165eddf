"""Ending the pending landing: keeping it if it was committed, and taking it back if not."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.workspace import journal
from safe_agent.workspace.entries import agrees, is_folder, look, pinned, remove, set_folder_mode
from safe_agent.workspace.journal import Step
from safe_agent.workspace.roles import Roles


def recover(store: Path, roles: Roles, name: str = "") -> str:
    """Returns what the user should know. It may itself be cut short at any point, and run again."""
    folder = store / journal.PENDING
    if not look(folder):
        return ""
    header, leftovers = journal.read_header(folder), journal.read_leftovers(folder)
    nearby = [path for path in leftovers if path.suffix != ".lock"]
    left = [] if header else _roll_back(folder, nearby, roles)
    for path in leftovers:
        with suppress(OSError), pinned(path) as alias:
            if path in nearby or os.readlink(alias) == journal.OUR_LOCK:
                remove(alias)
    if header is None:
        remove(folder)
        edited = f" These were edited since and stay, with the old content beside them: {', '.join(left)}"
        return f"A landing was cut short, so its changes were taken back.{edited if left else ''}"
    for replaced in header.replaces:
        forget(store / replaced)
    folder.rename(store / (name or name_after(max(filter(str.isdigit, os.listdir(store)), default="0"))))
    return ""


def name_after(newest: str) -> str:
    """A record is named for its time, but the clock may have been set back."""
    return str(max(time.time_ns(), int(newest) + 1))


def forget(record: Path) -> None:
    (record / journal.HEADER).unlink(missing_ok=True)  # first, so that half a record is never used
    remove(record)


def _roll_back(folder: Path, nearby: Sequence[Path], roles: Roles) -> list[str]:
    left = []
    for number, (step, offset) in reversed(list(enumerate(journal.read_steps(folder)))):
        places = (outer / str(number) for outer in (*nearby, folder))
        kept = next((place for place in places if look(place)), None)
        with suppress(FileNotFoundError, NotADirectoryError):
            if not _take_back(step, kept, [folder, *nearby], roles):
                left.append(step.path)
        os.truncate(folder / journal.STEPS, offset)
    return left


def _take_back(step: Step, kept: Path | None, bins: Sequence[Path], roles: Roles) -> bool:
    """False if the user has worked on the path since."""
    path = Path(step.path)
    was_folder = step.before is not None and step.before.kind == "folder"
    if step.before and not was_folder and kept is None:
        return True  # it was never displaced, or is back already
    found = roles.observe(path, step.after, step.role)
    with pinned(path) as real:
        if found and not agrees(found, step.after):
            return agrees(found, step.before) or _put_beside(kept, real)
        if found and found.kind == "tree":
            _move_away(real, Path(step.source), bins)
        elif found and found.kind == "folder" and not was_folder:
            if os.listdir(real):
                return _put_beside(kept, real)
            real.rmdir()
        elif found and found.kind != "folder" and (kept is None or is_folder(look(kept))):
            real.unlink()
        if kept:
            os.rename(kept, real)
        elif step.before:
            real.mkdir(exist_ok=True)
            set_folder_mode(real, step.before.mode)
    return True


def _move_away(tree: Path, source: Path, bins: Sequence[Path]) -> None:
    """Back to where it came from. If it was copied from there, or that place is gone, it is thrown away."""
    places = [] if look(source) else [source]
    for place in (*places, *(folder / f"gone-{os.urandom(4).hex()}" for folder in bins)):
        try:
            return os.rename(tree, place)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.ENOENT, errno.ENOSPC):
                raise
    return remove(tree)


def _put_beside(kept: Path | None, real: Path) -> bool:
    if kept:
        os.rename(kept, real.with_name(f"{real.name}.before-{os.urandom(2).hex()}"))
    return False
