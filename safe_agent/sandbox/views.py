"""Views of the live files, for what cannot be staged: jobs, helpers and direct commands."""

from collections.abc import Sequence
from pathlib import Path

from safe_agent.sandbox.backend import View
from safe_agent.workspace.entries import is_within, look
from safe_agent.workspace.secrets import SecretIndex
from safe_agent.workspace.workspace import Workspace


def live_view(workspace: Workspace, readable: Sequence[Path] = (), writable: Sequence[Path] = ()) -> View:
    """The project and the outside paths as they are, read-only except for `writable`. It reads the disk."""
    paths = workspace.paths
    outside = [path for path in (*readable, *writable) if paths.zone(path) != "project" and path.is_dir()]
    hidden = [*workspace.secrets.hidden(), *(SecretIndex(paths, outside, False).hidden() if outside else ())]
    held = workspace.protected_paths() if writable else []
    held = [path for path in held if not path.is_symlink()]  # a mount would follow it, wherever it leads
    protected = [path for path in held if any(is_within(path, folder) for folder in writable)]
    # A mount point cannot be renamed. Otherwise a command could move a guarded file aside with its folder.
    pins = {
        parent
        for path in (*protected, *hidden)
        for parent in path.parents
        if any(is_within(parent, folder) for folder in writable)
        and not any(is_within(parent, other) for other in protected)
    }
    shown = [path for path in (*paths.project_folders, *readable) if path not in writable]
    return View(
        working_folder(workspace), (), [*shown, *protected], [*writable, *pins], hidden, _as_in_git(workspace)
    )


def working_folder(workspace: Workspace) -> Path:
    """Started in the home folder or above, there is no project: commands start in the sandbox's own."""
    return workspace.paths.home if workspace.paths.too_wide else workspace.paths.cwd


def secret_identities(workspace: Workspace) -> set[tuple[Path, int]]:
    """A mask covers one file. An editor that saves by renaming puts another one there."""
    return {(path, status.st_ino) for path in workspace.secrets.hidden() if (status := look(path))}


def _as_in_git(workspace: Workspace) -> dict[Path, Path]:
    """What a staged command would see of tracked secrets. Shown empty, they would be committed empty."""
    stage = workspace.stage()
    stage.drop()  # its lower layers outlast it
    return {
        path: version
        for view in stage.views
        for path in workspace.secrets.hidden()
        for layer in view.lowers[:-1]
        if is_within(path, view.target) and (version := layer / path.relative_to(view.target)).is_file()
    }
