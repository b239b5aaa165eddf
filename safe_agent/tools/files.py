"""How the file tools reach a file: by the very path that the gates judged."""

import os
import stat
from pathlib import Path

from safe_agent.core.effects import Plan, ReadPath, WritePath
from safe_agent.core.errors import UserError
from safe_agent.workspace.workspace import Workspace

SIZE_LIMIT = 64 << 20
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class Files:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.paths = workspace, workspace.paths
        self._seen: dict[Path, tuple[int, ...]] = {}

    def spellings(self, text: str) -> list[Path]:
        """The path as it was written and, last, what it resolves to."""
        if "\0" in text:
            raise UserError("A path cannot hold a NUL character.")
        spelled = self.paths.absolute(text)
        return list(dict.fromkeys([spelled, self.paths.locate(spelled).path]))

    def title(self, text: str) -> str:
        return " -> ".join(dict.fromkeys(map(self.paths.display, self.spellings(text))))

    def judged(self, plan: Plan) -> Path:
        """Resolving again would let a link that was swapped meanwhile lead somewhere else."""
        effect = plan.effects[-1]
        assert isinstance(effect, ReadPath | WritePath)
        return effect.path

    def read(self, path: Path) -> bytes | None:
        """The file's bytes, or None if it does not exist."""
        name = self.paths.display(path)
        try:
            descriptor = open_resolved(path)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UserError(f"Cannot open {name}: {error.strerror}.") from error
        try:
            info = os.fstat(descriptor)
            if stat.S_ISDIR(info.st_mode):
                raise UserError(f"{name} is a folder. Use ls.")
            if not stat.S_ISREG(info.st_mode):
                raise UserError(f"{name} is not a regular file.")
            if info.st_size > SIZE_LIMIT:
                raise UserError(f"{name} is larger than {SIZE_LIMIT >> 20} MiB. Use grep, or sed in bash.")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)

    def read_existing(self, path: Path) -> bytes:
        data = self.read(path)
        if data is None:
            raise UserError(f"{self.paths.display(path)} does not exist. Use find or ls to look for it.")
        return data

    def saw(self, path: Path, *versions: bytes) -> None:
        """Remember which contents of this file the model knows about."""
        self._seen[path] = tuple(map(hash, versions))

    def changed_unseen(self, path: Path, data: bytes) -> bool:
        return path in self._seen and hash(data) not in self._seen[path]


def open_resolved(path: Path) -> int:
    """Open a resolved path for reading, failing if any part of it has become a link."""
    folder = os.open(path.anchor, _FOLDER)
    try:
        for name in path.parts[1:-1]:
            inner = os.open(name, _FOLDER, dir_fd=folder)
            os.close(folder)
            folder = inner
        return os.open(path.name or ".", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
