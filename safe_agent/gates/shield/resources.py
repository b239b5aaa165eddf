"""Finding the files that steer the agent, and reading each of them once."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import read_limited
from safe_agent.core.trust import RESOURCE_FOLDERS
from safe_agent.workspace.paths import OWN_STATE, PathPolicy
from safe_agent.workspace.tables import SKILL_FOLDERS

Kind = Literal["instructions", "system", "append", "skill", "template", "other"]

FILE_LIMIT = 16 << 20
COUNT_LIMIT = 10_000  # entries under one folder of skills, prompts or extensions

_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
_SYSTEM: dict[str, Kind] = {"SYSTEM.md": "system", "APPEND_SYSTEM.md": "append"}
_FOLDERS: dict[str, Kind] = {
    "skills": "skill",
    "prompts": "template",
    "commands": "template",
    "extensions": "other",
}
_SKIPPED = {".git", "node_modules", "__pycache__", ".venv"}  # a file in them is scanned when it is read


class Resource(Record):
    kind: Kind  # "other" is scanned but never loaded: a skill's further files, and extensions
    path: Path  # as it was found
    real: Path
    data: bytes
    base: Path  # the folder that it was found under
    usable: bool  # false while the project is not trusted with it


def is_resource(path: Path) -> bool:
    """Whether some session would take a file of this name for a resource."""
    parts = [part.lower() for part in path.parts]
    if path.name.lower() in ("agents.md", "claude.md"):
        return True
    inside = {*_FOLDERS, "system.md", "append_system.md", "runbooks", "agents"}
    return any(outer in RESOURCE_FOLDERS and inner in inside for outer, inner in pairwise(parts))


class Search:
    """One look for resources. `found` is in order of precedence, with instructions from the outermost in."""

    def __init__(self, project: Project, paths: PathPolicy) -> None:
        self._project, self._paths = project, paths
        self.found: list[Resource] = []
        self.warnings: list[str] = []
        self._instructions()
        for name in RESOURCE_FOLDERS:
            if project.root != paths.home:  # there, these are the user's folders for other programs
                self._folder(project.root / name, project.root)
        self._folder(project.home.config, None)
        for name in SKILL_FOLDERS:
            self._tree(paths.home / name, "skill", None)

    def _instructions(self) -> None:
        project = self._project
        self._named(project.home.config, dict.fromkeys(_INSTRUCTIONS, "instructions"), None)
        for folder in (*reversed(project.cwd.parents), project.cwd):
            inside = folder.is_relative_to(project.root)
            if inside or not os.stat(folder).st_mode & 0o002:  # anybody can put a file in /tmp
                for place in (folder, folder / ".claude") if inside else (folder,):
                    names: dict[str, Kind] = dict.fromkeys(_INSTRUCTIONS, "instructions")
                    self._named(place, names, project.root if inside else folder)

    def _folder(self, folder: Path, bounds: Path | None) -> None:
        if os.path.isdir(folder):
            self._named(folder, _SYSTEM, bounds)
            for name, kind in _FOLDERS.items():
                self._tree(folder / name, kind, bounds)

    def _named(self, folder: Path, kinds: dict[str, Kind], bounds: Path | None) -> None:
        for name, kind in kinds.items():
            spellings = (folder / other for other in (name, name.lower(), name.capitalize(), name.upper()))
            if path := next(filter(os.path.isfile, spellings), None):
                self._add(kind, path, folder, bounds)

    def _tree(self, base: Path, kind: Kind, bounds: Path | None) -> None:
        if not os.path.isdir(base):
            return
        try:
            files = list(self._walk(base, bounds))
        except UserError as error:
            self.warnings.append(str(error))
            return
        for path in files:
            name = path.name.lower()
            loads = name == "skill.md" if kind == "skill" else name.endswith(".md")
            self._add(kind if loads else "other", path, base, bounds)

    def _walk(self, base: Path, bounds: Path | None) -> Iterator[Path]:
        visited, entries = set(), 0
        for top, folders, files in os.walk(base, followlinks=True):
            real = Path(os.path.realpath(top))
            if real in visited or not self._may_read(Path(top), real, bounds):
                folders.clear()
                continue
            visited.add(real)
            entries += 1 + len(files)
            if entries > COUNT_LIMIT or len(real.parts) > 100:
                raise UserError(
                    f"{base} is not loaded: it holds over {COUNT_LIMIT:,} files, or nests too deep."
                )
            folders[:] = sorted(set(folders) - _SKIPPED)
            yield from (Path(top, name) for name in sorted(files))

    def _add(self, kind: Kind, path: Path, base: Path, bounds: Path | None) -> None:
        real = Path(os.path.realpath(path))
        if not self._may_read(path, real, bounds):
            return
        secret = self._paths.locate(path).secret
        if secret and not (secret == OWN_STATE and bounds is None and real.suffix.lower() == ".md"):
            if kind != "other":
                self.warnings.append(f"{self._paths.display(path)} is not loaded: it is {secret}.")
            return
        try:
            data = read_limited(real, FILE_LIMIT)
        except UserError as error:
            self.warnings.append(f"{error} It is not loaded.")
            return
        if kind == "other" and b"\0" in data[:8192]:
            return  # an image or a font, which no tool gives to the model as text
        trust = self._project.trust
        trusted = trust.pinned(path, data) if kind in _SYSTEM.values() else trust.trusted
        usable = bounds is None or kind == "instructions" or trusted
        self.found.append(Resource(kind, path, real, data, base, usable))

    def _may_read(self, path: Path, real: Path, bounds: Path | None) -> bool:
        """A repository can hold a link to any file of the user's. The user's own links may lead anywhere."""
        if bounds is None or (real.is_relative_to(bounds) and ".git" not in real.relative_to(bounds).parts):
            return True
        self.warnings.append(
            f"{self._paths.display(path)} is not loaded: it links to {real}. Copy it instead."
        )
        return False
