"""Project trust. A cloned repository gets no power by being opened."""

from pathlib import Path

import msgspec

from safe_agent.core.storage import Home, Store, read_limited, sha256

# Where a project keeps skills, prompts, agents and the like, in order of precedence.
RESOURCE_FOLDERS = (".safe-agent", ".agents", ".pi", ".claude")

RULE_FILES = tuple(
    f"{folder}/permissions{kind}.json" for folder in (".agents", ".safe-agent") for kind in ("", ".local")
)

# Files that grant power. Each counts only with the very bytes that the user trusted.
PINNED_FILES = (
    ".safe-agent/config.toml",
    *RULE_FILES,
    ".mcp.json",
    *(f"{folder}/{name}" for folder in RESOURCE_FOLDERS for name in ("SYSTEM.md", "APPEND_SYSTEM.md")),
)

# What else loads only in a trusted project.
_TRUSTED_FOLDERS = (
    *(
        f"{folder}/{kind}"
        for folder in RESOURCE_FOLDERS
        for kind in ("skills", "prompts", "agents", "runbooks")
    ),
    ".claude/commands",
    ".runbooks",
    ".episodic-memory/episodes",
)


class _Stored(msgspec.Struct):
    trusted: bool | None = None  # None: never asked
    pins: dict[str, str] = {}


class Trust:
    def __init__(self, home: Home, root: Path, cwd: Path, for_this_run: bool = False) -> None:
        self._root = root
        self._folders = [folder for folder in (*reversed(cwd.parents), cwd) if folder.is_relative_to(root)]
        self._store = Store(home.project(root) / "trust.json", _Stored)
        # `--trust` pins what is there at the start: a file that changes during the run gains nothing.
        self._stored = _Stored(True, self.current_pins()) if for_this_run else self._store.load()

    @property
    def trusted(self) -> bool:
        return bool(self._stored.trusted)

    def pinned(self, path: Path, data: bytes) -> bool:
        """Whether these bytes of a power-granting file are the ones that the user trusted."""
        return self.trusted and self._stored.pins.get(str(path)) == sha256(data)

    def current_pins(self) -> dict[str, str]:
        paths = (folder / name for folder in self._folders for name in PINNED_FILES)
        return {str(path): sha256(read_limited(path)) for path in paths if path.is_file()}

    def waiting(self) -> list[Path]:
        """What the project offers that does not load until the user trusts it, or trusts it again."""
        pins = self._stored.pins if self.trusted else {}
        files = [Path(path) for path, digest in self.current_pins().items() if pins.get(path) != digest]
        folders = [] if self.trusted else [self._root / name for name in _TRUSTED_FOLDERS]
        return files + [folder for folder in folders if folder.is_dir()]

    @property
    def declined(self) -> bool:
        return self._stored.trusted is False

    def grant(self, pins: dict[str, str]) -> None:
        """Trust the project with the `current_pins()` that were taken before the user was asked."""
        with self._store.update() as stored:
            stored.trusted = True
            stored.pins.update(pins)
        self._stored = stored

    def revoke(self) -> None:
        with self._store.update() as stored:
            stored.trusted, stored.pins = False, {}
        self._stored = stored
