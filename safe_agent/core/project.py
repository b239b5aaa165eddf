"""The facts that every part is built from."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.core.trust import Trust

if TYPE_CHECKING:
    from socket import socket


def find_root(cwd: Path) -> Path:
    """The enclosing git work tree, or else `cwd`. A repository in the home folder or above does not count."""
    user_home = Path.home().resolve()
    for folder in (cwd, *cwd.parents):
        if user_home.is_relative_to(folder):
            break
        if (folder / ".git").exists():
            return folder
    return cwd


class Project:
    """Where we work, for whom, and under which settings."""

    def __init__(self, cwd: Path, home: Home, settings: Settings, state: State, trust: bool = False) -> None:
        self.cwd = cwd.resolve()
        self.root = find_root(self.cwd)
        self.home = home
        self.folder = home.project(self.root)  # private, outside the project
        self.settings = settings  # the user's own; see `project_settings` for what a project adds
        self.state = state
        self.worker: socket | None = None  # to a model worker that was started ahead of the client
        self.trust = Trust(home, self.root, self.cwd, trust)
