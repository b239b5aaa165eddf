"""The stored form of one landing: its steps, and beside them the content that each step displaced."""

import json
import os
from pathlib import Path
from typing import Literal

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.workspace.changes import Change, Role
from safe_agent.workspace.entries import Entry, look

VERSION = 1
STEPS = "steps.jsonl"
LEFTOVERS = "leftovers"  # git's locks and our folders in the project, each noted before it is made
HEADER = "header.json"  # writing it commits the landing
PENDING = "pending"  # the folder of the landing that is under way
OUR_LOCK = "held by safe-agent"  # what a git lock of ours links to

State = Literal["landed", "undone"]  # what an "undone" record holds, /redo brings back


class Step(Record):
    """Written before the step is taken. What step N displaced is kept under the name N."""

    path: str
    before: Entry | None = None
    after: Entry | None = None
    role: Role = "work"
    group: str = ""
    source: str = ""  # where a tree was moved from


class Header(Record):
    version: int
    turn: str
    label: str
    state: State = "landed"
    direct: bool = False
    size: int = 0
    replaces: tuple[str, ...] = ()  # the records that this one took back


def encode(record: Step | Header) -> bytes:
    """The standard encoder can spell file names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(record)).encode() + b"\n"


def read_steps(folder: Path) -> list[tuple[Step, int]]:
    """Each step and where its line starts. A line that was cut short was never acted on."""
    steps, offset = [], 0
    for line in (folder / STEPS).read_bytes().split(b"\n")[:-1] if look(folder / STEPS) else ():
        try:
            steps.append((msgspec.convert(json.loads(line), Step), offset))
        except (ValueError, msgspec.ValidationError) as error:
            raise UserError(f"{folder / STEPS} is damaged ({error}). Delete its folder to go on.") from error
        offset += len(line) + 1
    return steps


def read_leftovers(folder: Path) -> list[Path]:
    noted = (folder / LEFTOVERS).read_bytes() if look(folder / LEFTOVERS) else b""
    return [Path(os.fsdecode(name)) for name in noted.split(b"\0")[:-1]]


def read_header(folder: Path) -> Header | None:
    try:
        header = msgspec.convert(json.loads((folder / HEADER).read_bytes()), Header)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None
    if header.version > VERSION:
        raise UserError(f"{folder} was written by a newer safe-agent. Upgrade to use it.")
    return header


def read_changes(folder: Path) -> list[Change]:
    """The landing as changes whose `old` is the kept content, and whose `new` is the real path."""
    changes = []
    for number, (step, _) in enumerate(read_steps(folder)):
        path, kept = Path(step.path), folder / str(number)
        old, group = kept if look(kept) else None, Path(step.group) if step.group else None
        changes.append(Change(path, step.before, step.after, old, path, step.role, group))
    return changes
