"""What is at a path, and ways to reach it that follow no symbolic link."""

import errno
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from safe_agent.core.messages import Record
from safe_agent.workspace.tables import is_cache

HASHED_BYTES = 16 << 20  # a larger file is known by its size and time
_MOST_LINKS = 40  # as the kernel has it
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class Entry(Record, array_like=True):
    """A `tree` is a generated folder that is handled whole. `special` is a socket, pipe or device."""

    kind: Literal["file", "link", "folder", "tree", "special"]
    mode: int = 0
    size: int = 0
    mark: str = ""  # git's id for a file's bytes, "@" and its time, a link's target, or a tree's fingerprint
    files: int = 1
    listed: str = ""  # for git's index: a hash of what it lists, which a refresh leaves as it is

    @property
    def hashed(self) -> bool:
        return self.kind == "file" and self.mark.isalnum()


def look(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def stamp(status: os.stat_result | None) -> str:
    """Differs after any change to the file."""
    return f"{status.st_ino}-{status.st_ctime_ns}-{status.st_size}" if status else ""


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def read_entry(path: Path, hashed: bool = True) -> Entry | None:
    status = look(path)
    if status is None:
        return None
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return Entry("folder", mode & 0o777, files=0)
    if stat.S_ISLNK(status.st_mode):
        return Entry("link", mark=os.readlink(path))
    if not stat.S_ISREG(status.st_mode):
        return Entry("special")
    if hashed and status.st_size <= HASHED_BYTES:
        with suppress(PermissionError), open(path, "rb", opener=open_plainly) as file:
            return Entry("file", mode, status.st_size, blob_id(file.read()))
    return Entry("file", mode, status.st_size, f"@{status.st_mtime_ns}")


def read_tree(folder: Path) -> Entry:
    """Tool caches do not count, so that merely using a folder does not make it another one."""
    lines, size, files, start = [], 0, 0, len(str(folder))
    for item in walk(folder, caches=False):
        status = item.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            lines.append(f"{item.path[start:]}\0{status.st_mode & 0o77}")
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            version = os.readlink(item.path) if item.is_symlink() else status.st_mtime_ns
            lines.append(f"{item.path[start:]}\0{status.st_mode}\0{status.st_size}\0{version}")
            size, files = size + status.st_size, files + 1
    fingerprint = blob_id(os.fsencode("\0".join(sorted(lines))))
    return Entry("tree", folder.stat().st_mode & 0o77, size, fingerprint, files)


def walk(folder: str | Path, caches: bool = True) -> Iterator[os.DirEntry[str]]:
    """Everything below a folder. A folder is given before it is opened."""
    waiting = [str(folder)]
    while waiting:
        parent = waiting.pop()
        parent_name = os.path.basename(parent)
        for item in listing(parent):
            if caches or not is_cache(parent_name, item.name):
                yield item
                if item.is_dir(follow_symlinks=False):
                    waiting.append(item.path)


def listing(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


@contextmanager
def pinned(path: Path) -> Iterator[Path]:
    """A name for the real path `path` that stays in its folder, even if a link is swapped in on the way.

    Raises `NotADirectoryError` if the way already leads through a link.
    """
    folder = os.open("/", _FOLDER_FLAGS)
    try:
        for name in path.parts[1:-1]:
            try:
                inner = os.open(name, _FOLDER_FLAGS, dir_fd=folder)
            except OSError as error:
                code = errno.ENOTDIR if error.errno == errno.ELOOP else error.errno or errno.EIO
                raise OSError(code, os.strerror(code), str(path)) from None
            os.close(folder)
            folder = inner
        alias = Path(f"/proc/self/fd/{folder}", path.name) if sys.platform == "linux" else path
        try:
            yield alias
        except OSError as error:
            if str(alias) in (str(error.filename), str(error.filename2)):
                error.filename, error.filename2 = str(path), None
            raise
    finally:
        os.close(folder)


def open_file(path: Path) -> BinaryIO:
    """Open the regular file at a real path for reading."""
    with pinned(path) as alias:
        file = open(alias, "rb", opener=open_plainly)  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return file


def open_plainly(path: str, flags: int) -> int:
    """An `opener` that follows no link and waits for no pipe."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def copy(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, it stops at the first error and leaves out pipes and sockets."""
    if not is_folder(look(source)):
        shutil.copy2(source, target, follow_symlinks=False)
        return
    target.mkdir()
    target.chmod(source.stat().st_mode | 0o700)
    for item in walk(source):
        inner = f"{target}{item.path[len(str(source)) :]}"
        if item.is_dir(follow_symlinks=False):
            os.mkdir(inner)
            os.chmod(inner, item.stat().st_mode | 0o700)
        elif item.is_symlink() or item.is_file():
            shutil.copy2(item.path, inner, follow_symlinks=False)


def duplicate(source: Path, target: Path) -> None:
    """A second name on the same file system, or a copy that appears whole where that has no hard links."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno == errno.EXDEV:
            raise
        draft = target.with_name(f"{target.name}.part")
        copy(source, draft)
        draft.rename(target)


def set_folder_mode(folder: Path, mode: int) -> None:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        os.fchmod(handle, os.fstat(handle).st_mode & 0o7000 | mode)
    finally:
        os.close(handle)


def agrees(found: Entry | None, expected: Entry | None) -> bool:
    """Whether no work of anybody's lies between the two. A folder's mode is no work."""
    if found is None or expected is None or found.kind != expected.kind:
        return found is expected
    if found.kind == "folder" or (found.listed and found.listed == expected.listed):
        return True
    return (found.mode, found.size, found.mark) == (expected.mode, expected.size, expected.mark)


def remove(path: Path) -> None:
    """Delete something of our own, whatever modes a command gave it and however deep it is."""
    if not is_folder(look(path)):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    folders = [str(path)]
    with suppress(OSError):
        path.chmod(0o700)
    for item in walk(path):
        with suppress(OSError):
            if item.is_dir(follow_symlinks=False):
                folders.append(item.path)
                os.chmod(item.path, 0o700)
            else:
                os.unlink(item.path)
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)


def way_to(path: Path) -> list[Path]:
    """Each link that is followed to reach the path, and last where it leads."""
    links: list[Path] = []
    real, ahead = Path("/"), list(reversed(path.parts))
    while ahead and len(links) < _MOST_LINKS:
        step = Path(os.path.normpath(real / ahead.pop()))
        try:
            ahead += reversed(Path(os.readlink(step)).parts)
            links.append(step)
        except OSError:
            real = step
    return [*links, real]


def is_within(path: str | Path, folder: str | Path) -> bool:
    """`Path.is_relative_to` for normalised paths, many times quicker."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")
