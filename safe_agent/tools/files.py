"""How the file tools reach a file: by the very path that the gates judged."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from safe_agent.core.effects import Effect, Plan, ReadPath, WritePath
from safe_agent.core.errors import UserError
from safe_agent.tools.base import Tool
from safe_agent.workspace.entries import open_file
from safe_agent.workspace.workspace import Workspace

SIZE_LIMIT = 64 << 20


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
        if path.is_dir():
            raise UserError(f"{name} is a folder. Use ls.")
        try:
            with open_file(path) as file:
                if os.fstat(file.fileno()).st_size > SIZE_LIMIT:
                    raise UserError(
                        f"{name} is larger than {SIZE_LIMIT >> 20} MiB. Use grep, or sed in bash."
                    )
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UserError(f"Cannot open {name}: {(error.strerror or '').lower()}.") from error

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


class _NamesPath(Protocol):
    @property
    def path(self) -> str: ...


P = TypeVar("P", bound=_NamesPath)


class PathTool(Tool[P]):
    """A tool whose one effect is on the path that it is given, or else on the working directory."""

    effect: type[ReadPath | WritePath] = ReadPath

    def __init__(self, files: Files) -> None:
        self._files = files

    def title(self, arguments: P) -> str:
        return self._files.title(arguments.path or ".")

    def plan(self, arguments: P) -> Sequence[Effect]:
        return [self.effect(path) for path in self._files.spellings(arguments.path or ".")]
