"""The content of a project's files, kept from one checkpoint to the next under each file's stamp."""

import fcntl
import os
import shutil
import sqlite3
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import private_folder
from safe_agent.workspace.entries import HASHED_BYTES, open_plainly, stamp

_LARGEST = 900 << 20  # SQLite's limit for a value is a little higher


class Copies:
    """One database, because making a file for each file takes several times as long."""

    def __init__(self, folder: Path) -> None:
        self._path = private_folder(folder) / "copies-1.sqlite"
        self._claim = open(folder / "claim", "ab")  # noqa: SIM115
        fcntl.flock(self._claim, fcntl.LOCK_SH)
        self._database = sqlite3.connect(self._path, timeout=120, check_same_thread=False)

    def keep(self, files: Sequence[tuple[str, os.stat_result]], room: int) -> None:
        """Hold these files and no others, the smallest first if they do not all fit."""
        wanted = {}
        for path, status in sorted(files, key=lambda file: file[1].st_size):
            if (room := room - status.st_size) < 0 or status.st_size > _LARGEST:
                break
            wanted[stamp(status)] = (path, status)
        try:
            with self._database as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("CREATE TABLE IF NOT EXISTS copies (stamp TEXT PRIMARY KEY, content BLOB)")
                present = {name for (name,) in database.execute("SELECT stamp FROM copies")}
                self._drop(present - wanted.keys())
                for name, (path, status) in wanted.items():
                    if name not in present:
                        with suppress(FileNotFoundError, PermissionError):
                            self._add(name, path, status)
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot take a checkpoint ({error}), so the command was not run. "
                f"Free some disk space, or delete {self._path}."
            ) from error

    def restore(self, status: os.stat_result, place: Path) -> None:
        """Write out the content of the file that had this status, if it was kept."""
        row = self._database.execute("SELECT rowid FROM copies WHERE stamp = ?", (stamp(status),)).fetchone()
        if row is None:
            return
        with self._database.blobopen("copies", "content", row[0], readonly=True) as content:
            if stat.S_ISLNK(status.st_mode):
                place.symlink_to(os.fsdecode(content.read()))
                return
            with place.open("wb") as file:
                shutil.copyfileobj(content, file)

    def close(self) -> None:
        self._database.close()
        self._claim.close()

    def _drop(self, names: set[str]) -> None:
        with suppress(BlockingIOError):  # another running copy may still need them
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._database.executemany("DELETE FROM copies WHERE stamp = ?", zip(names))
        fcntl.flock(self._claim, fcntl.LOCK_SH)

    def _add(self, name: str, path: str, status: os.stat_result) -> None:
        insert = "INSERT OR REPLACE INTO copies VALUES (?, {})"
        if stat.S_ISLNK(status.st_mode):
            self._database.execute(insert.format("?"), (name, os.fsencode(os.readlink(path))))
            return
        with open(path, "rb", buffering=0, opener=open_plainly) as file:
            if status.st_size <= HASHED_BYTES:
                self._database.execute(insert.format("?"), (name, file.read()))
                return
            row = self._database.execute(insert.format("zeroblob(?)"), (name, status.st_size)).lastrowid
            with self._database.blobopen("copies", "content", row or 0) as content:
                while chunk := file.read(min(1 << 20, status.st_size - content.tell())):
                    content.write(chunk)
