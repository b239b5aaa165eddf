"""The session log: append-only JSON lines, outside the project. docs/sessions.md has the format."""

import codecs
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Message, Record, UserMessage
from safe_agent.core.storage import append_record, locked

VERSION = 1


class Header(Record, tag="session"):
    version: int
    cwd: str = ""
    created: str = ""


class Said(Record, tag="message"):
    message: Message


class TurnBegan(Record, tag="turn"):
    id: str  # names the turn's changes in the undo history


class Compacted(Record, tag="compaction"):
    summary: str
    replaces: int  # the summary stands for this many messages from the start
    window: int = 100_000  # the tokens that it was made to fit, so that a resumed session sends the same


class Rewound(Record, tag="rewind"):
    keeps: int


class Saved(Record, tag="state"):
    key: str
    value: Any


Entry = Header | Said | TurnBegan | Compacted | Rewound | Saved


class Session:
    """What the entries of one log add up to. The file appears with the first message."""

    def __init__(self, path: Path) -> None:
        self.path, self.id = path, path.stem
        self.messages: list[Message] = []
        self.turns: list[tuple[int, str]] = []  # (messages before it, id)
        self.compactions: list[tuple[int, Compacted]] = []  # (messages when it was made, entry)
        self.saved: dict[str, Any] = {}
        self.damaged_lines = 0
        self._entries: list[Entry] = []
        self._written = 0
        self._lock = ExitStack()

    @classmethod
    def new(cls, folder: Path, cwd: Path) -> "Session":
        now = datetime.now(UTC)
        session = cls(folder / f"{os.urandom(6).hex()}.jsonl")
        session._apply(Header(VERSION, str(cwd), now.isoformat(timespec="seconds")))
        return session

    def load(self) -> None:
        for entry in _read(self.path):
            if entry is None:
                self.damaged_lines += 1
            else:
                self._apply(entry)
        self._written = len(self._entries)

    def fork(self, cwd: Path) -> "Session":
        """A new session with the same past."""
        copy = Session.new(self.path.parent, cwd)
        for entry in self._entries:
            if not isinstance(entry, Header):
                copy._apply(entry)
        return copy

    def claim(self) -> bool:
        """Become the log's only writer. False if another running copy is."""
        try:
            self._lock.enter_context(locked(self.path, wait=False))
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self._lock.close()

    def append(self, entry: Entry) -> None:
        self._apply(entry)
        self.flush()

    def flush(self) -> None:
        """Raises `OSError` on a full disk. What is not written yet is tried again with the next entry."""
        if not self.messages and not self._written:
            return
        if not self._written:
            self.claim()
        if unwritten := self._entries[self._written :]:
            append_record(self.path, *unwritten)
            self._written += len(unwritten)

    def _apply(self, entry: Entry) -> None:
        self._entries.append(entry)
        match entry:
            case Said(message):
                self.messages.append(message)
            case TurnBegan(turn):
                self.turns.append((len(self.messages), turn))
            case Compacted(_, replaces):  # it counts too many if damaged lines were skipped
                said = len(self.messages)
                self.compactions.append((said, replace(entry, replaces=min(replaces, said))))
            case Rewound(keeps):
                del self.messages[keeps:]
                self.turns = [turn for turn in self.turns if turn[0] < keeps]
                self.compactions = [made for made in self.compactions if made[0] <= keeps]
            case Saved(key, value):
                self.saved[key] = value


def _read(path: Path) -> Iterator[Entry | None]:
    """None stands for a line that cannot be read, such as the half that a crash left."""
    decoder = msgspec.json.Decoder(Entry)
    with path.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                entry = decoder.decode(line.removeprefix(codecs.BOM_UTF8))
            except (ValueError, RecursionError):
                entry = None
            if isinstance(entry, Header) and entry.version > VERSION:
                raise UserError(f"{path} was written by a newer safe-agent. Upgrade to open it.")
            yield entry


def logs(folder: Path) -> list[Path]:
    """The project's sessions, the most recently used first, without the empty files of a full disk."""
    written = (path for path in folder.glob("*.jsonl") if path.stat().st_size)
    return sorted(written, key=lambda path: path.stat().st_mtime_ns, reverse=True)


def first_words(path: Path) -> str:
    with suppress(UserError):
        for entry in _read(path):
            if isinstance(entry, Said) and isinstance(entry.message, UserMessage):
                return " ".join(entry.message.text[:300].split())
    return ""
