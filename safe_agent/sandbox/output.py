"""A command's output, in bounded memory and on bounded disk."""

import os
import re
import string
from contextlib import suppress
from pathlib import Path

_END = 14_000  # bytes shown of the head, and again of the tail
_SAVED = 16 << 20  # bytes saved of one output
_KEPT_FILES = 16
_PREFIX = "safe-agent-output-"
_WORD = f"{string.ascii_letters}{string.digits}+/=_-.".encode()


class Output:
    """Keeps the head and the tail. Once they are not all of it, it is also saved in the `temp` folder."""

    def __init__(self, temp: Path | None = None, shown_as: str = "/tmp") -> None:
        self._temp, self._shown_as = temp, shown_as
        self._head, self._tail = b"", b""
        self._size = 0
        self._file: int | None = None
        self._name = ""

    def add(self, data: bytes) -> None:
        if self._temp and self._size <= 2 * _END < self._size + len(data):
            self._start_saving(self._temp)
        self._save(data[: max(0, _SAVED - self._size)])
        self._size += len(data)
        room = _END - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-_END:])[-_END:]

    def successor(self) -> "Output":
        """Close this one, and give an empty one for what comes next."""
        self.close()
        return Output(self._temp, self._shown_as)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def text(self) -> str:
        if self._size <= 2 * _END:
            return readable(self._head + self._tail).rstrip()
        # No cut falls inside a word: half of a secret would slip past the redactor.
        head = self._head.rpartition(b"\n")[0] or self._head.rstrip(_WORD)
        tail = self._tail.rstrip().partition(b"\n")[2] or self._tail.lstrip(_WORD)
        rest = "Run it again with a filter such as grep to see them"
        if self._name:
            part = "All of it is" if self._size <= _SAVED else f"The first {_SAVED >> 20} MiB are"
            rest = f"{part} in {self._shown_as}/{self._name}"
        left_out = f"[... {self._size - len(head) - len(tail):,} bytes left out. {rest} ...]"
        return f"{readable(head)}\n{left_out}\n{readable(tail)}".strip()

    def _start_saving(self, temp: Path) -> None:
        with suppress(OSError):  # a full disk costs the copy, not the command
            earlier = sorted(temp.glob(f"{_PREFIX}*"), key=lambda path: path.lstat().st_mtime)
            for path in earlier[: -_KEPT_FILES + 1]:
                path.unlink()
            name = f"{_PREFIX}{os.urandom(4).hex()}.txt"
            # O_EXCL follows no link that a command may have left there.
            self._file = os.open(temp / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._name = name
            self._save(self._head + self._tail)

    def _save(self, data: bytes) -> None:
        if self._file is not None and data:
            try:
                os.write(self._file, data)
            except OSError:
                self._name = ""
                self.close()


def readable(data: bytes) -> str:
    """Without colours, and with only the last state of a progress bar."""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", data.decode(errors="replace"))
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
