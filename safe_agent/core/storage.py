"""Where the user's files live, and how they are read and written without loss."""

import fcntl
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from safe_agent.core.errors import UserError

T = TypeVar("T")


class Home:
    """The user's own folders. `SAFE_AGENT_HOME` moves them all."""

    def __init__(self) -> None:
        if moved := os.environ.get("SAFE_AGENT_HOME"):
            self.config = Path(moved).expanduser().resolve()
            self.state, self.cache = self.config / "state", self.config / "cache"
        else:
            import platformdirs

            folders = platformdirs.PlatformDirs("safe-agent")
            self.config = folders.user_config_path.resolve()  # config.toml, skills, agents, themes
            self.state = folders.user_state_path.resolve()  # sessions, grants, undo, audit
            self.cache = folders.user_cache_path.resolve()  # safe to delete
        self.config_file = self.config / "config.toml"

    def project(self, root: Path) -> Path:
        """The private folder that holds what is stored about one project."""
        try:
            return private_folder(self.state / "projects" / sha256(os.fsencode(root))[:16])
        except OSError as error:
            raise UserError(
                f"Cannot write to {self.state}, where sessions and undo are kept: {error.strerror}. "
                "Fix that, or set SAFE_AGENT_HOME to another folder."
            ) from error


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def private_folder(path: Path) -> Path:
    """Create the folder and its missing parents for this user alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def decode(data: bytes, path: Path | str) -> str:
    """The text of a file that a person saved: UTF-8, with or without a BOM, with any line ends."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def read_limited(path: Path, limit: int = 1 << 20) -> bytes:
    """A regular file's bytes. A pipe, a device or an oversized file is refused instead of waited for."""
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a regular file.")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise UserError(f"{path} is larger than the limit of {limit:,} bytes.")
    return data


def open_private(path: str | Path, flags: int) -> int:
    """An `opener` for `open` that creates the file for this user alone."""
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, data: bytes) -> None:
    draft = private_folder(path.parent) / f".{path.name}.{os.urandom(4).hex()}"
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def encode(record: object, encoder: Callable[[object], bytes] = msgspec.json.encode) -> bytes:
    """The record as JSON. What UTF-8 cannot hold, such as a Latin-1 file name's bytes, becomes U+FFFD."""
    try:
        return encoder(record)
    except UnicodeEncodeError:
        import json

        text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False)
        return encoder(json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))


def append_record(path: Path, *records: object) -> None:
    """Add a JSON line for each, or none. A line that a crash left unfinished stays on a line of its own."""
    data = b"".join(encode(record) + b"\n" for record in records)
    with open(path, "a+b", buffering=0, opener=open_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = os.fstat(file.fileno()).st_size
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            data = b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
        except OSError:
            file.truncate(size)  # or a second try would repeat the lines that did fit
            raise


def last_records(path: Path, kind: type[T], number: int) -> list[T]:
    records = []
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in deque(file, number):
            with suppress(ValueError):  # the unfinished line that a crash can leave
                records.append(msgspec.json.decode(line, type=kind))
    return records


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Keep other running copies out while `path` is changed. The kernel frees the lock if we die.

    Without `wait`, a lock that is taken raises `BlockingIOError`.
    """
    with open(private_folder(path.parent) / f".{path.name}.lock", "ab", opener=open_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


class _Envelope(msgspec.Struct):
    version: int
    data: msgspec.Raw


class Store(Generic[T]):
    """A versioned JSON file that several running copies can update without losing each other's writes.

    `kind` is a mutable `msgspec.Struct` whose fields all have defaults.
    """

    def __init__(self, path: Path, kind: type[T], version: int = 1) -> None:
        self.path, self._kind, self._version = path, kind, version

    def load(self) -> T:
        try:
            stored = msgspec.json.decode(self.path.read_bytes(), type=_Envelope)
            if stored.version > self._version:
                raise UserError(f"{self.path} was written by a newer safe-agent. Upgrade to use it.")
            return msgspec.json.decode(stored.data, type=self._kind)
        except FileNotFoundError:
            return self._kind()
        except ValueError as error:
            raise UserError(f"{self.path} is damaged ({error}). Repair or delete it.") from error

    @contextmanager
    def update(self) -> Iterator[T]:
        with locked(self.path):
            data = self.load()
            yield data
            encoded = msgspec.json.encode({"version": self._version, "data": data})
            write_atomically(self.path, msgspec.json.format(encoded) + b"\n")
