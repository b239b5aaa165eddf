"""What a changed path is: the user's work, build output, or git's own state."""

import os
from pathlib import Path

from msgspec.structs import replace

from safe_agent.workspace import tables
from safe_agent.workspace.changes import Role
from safe_agent.workspace.entries import (
    Entry,
    blob_id,
    is_folder,
    is_within,
    listing,
    look,
    pinned,
    read_entry,
    read_tree,
    stamp,
)
from safe_agent.workspace.git import indexed_blobs, run_git
from safe_agent.workspace.paths import PathPolicy


class Roles:
    def __init__(self, paths: PathPolicy) -> None:
        self._paths = paths
        self._generated: dict[Path, tuple[object, bool]] = {}
        self._index_marks: dict[str, str] = {}

    def is_generated(self, folder: Path) -> bool:
        """Whether a tool can make the folder again: its name says so, and git agrees."""
        root = self._paths.root
        if not tables.is_generated_name(folder.name) or not self._paths.regenerable(folder):
            return False
        if not self._paths.git_dir.is_dir():
            beside = (item.name.casefold() for item in listing(folder.parent))
            return folder.name not in tables.EVERYDAY or any(map(tables.BUILD_FILES.names.match, beside))
        deciding = (self._paths.git_dir / "index", root / ".gitignore", folder.parent / ".gitignore")
        basis = [stamp(look(path)) for path in deciding]
        if self._generated.get(folder, (None,))[0] != basis:
            name = f"./{folder.relative_to(root)}/"
            ignored = (
                folder.name not in tables.OFTEN_GENERATED
                or os.path.exists(folder / "pyvenv.cfg")
                or run_git(root, "check-ignore", "-q", name) is not None
            )
            self._generated[folder] = (basis, ignored and not indexed_blobs(root, [folder], root))
        return self._generated[folder][1]

    def of(self, path: Path, generated: Path | None) -> tuple[Role, Path | None]:
        """The role and group of a path. `generated` is the regenerable folder that it is in, if any."""
        common = self._paths.common_dir
        if is_within(path, common) and not self._paths.too_wide:
            return "object" if self._is_object(path) else "git", common
        if generated:
            return "generated", generated
        return "secret" if self._paths.secret(path) else "work", None

    def entry(self, real: Path, content: Path, role: Role) -> Entry | None:
        """What `content` holds for the path `real`. Git's index counts by what it lists, not by its bytes."""
        entry = read_entry(content, hashed=role not in ("generated", "object", "quiet"))
        if entry is None or entry.kind != "file" or role != "git" or real.name != "index":
            return entry
        if "refs" in real.relative_to(self._paths.common_dir).parts:
            return entry
        if entry.mark not in self._index_marks:
            index = Path(os.path.realpath(content))
            listed = run_git(self._paths.root, "ls-files", "--stage", "-v", "-z", index=index)
            if listed is None:
                return entry
            self._index_marks[entry.mark] = blob_id(listed)
        return replace(entry, listed=self._index_marks[entry.mark])

    def observe(self, path: Path, like: Entry | None, role: Role) -> Entry | None:
        """What is at a real path now, described in the same way as `like`."""
        try:
            with pinned(path) as alias:
                if like and like.kind == "tree" and is_folder(look(alias)):
                    return read_tree(alias)
                return self.entry(path, alias, role)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _is_object(self, path: Path) -> bool:
        """Whether it is in the object store of the repository, or of a submodule."""
        parts = path.relative_to(self._paths.common_dir).parts
        if "objects" not in parts:
            return False
        at = parts.index("objects")
        rest = parts[at + 1 :]
        if rest[:1] == ("info",) or any(name.startswith("multi-pack-index") for name in rest):
            return False
        return (at == 0 or parts[0] == "modules") and self._paths.common_dir.joinpath(
            *parts[:at], "HEAD"
        ).is_file()
