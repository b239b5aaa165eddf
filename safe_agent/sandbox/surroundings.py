"""What every contained command sees, whichever back end contains it."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.sandbox.environment import CA_VARIABLES
from safe_agent.sandbox.home import PrivateHome
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.tables import SYSTEM_SECRETS
from safe_agent.workspace.toolchains import readable_paths


class Surroundings:
    """Building one takes some tens of milliseconds, so it belongs in a thread."""

    def __init__(self, project: Project, temp: Path) -> None:
        self.temp = temp
        self.home = PrivateHome(project)
        self.readable = list(readable_paths(project))
        for path in (*(Path(os.environ.get(name, "")) for name in CA_VARIABLES), *self.home.named_files):
            shown = any(is_within(path, folder) for folder in (*self.readable, project.root))
            if path.is_absolute() and os.path.exists(path) and not shown:
                self.readable.append(path)
        own = project.home
        self.hidden = [own.config, own.state, own.cache, *map(Path, SYSTEM_SECRETS)]
        self.hidden += _private_files(os.path.realpath("/etc"))


def _private_files(folder: str) -> Iterator[Path]:
    """What we may read there but others may not, such as /etc/shadow and host keys when we are root."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or not os.access(entry, os.R_OK):
                continue
            if not entry.stat().st_mode & stat.S_IROTH:
                yield Path(entry.path)
            elif entry.is_dir():
                yield from _private_files(entry.path)
