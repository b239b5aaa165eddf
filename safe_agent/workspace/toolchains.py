"""What commands and file tools may read outside the project without a question."""

import os
from collections.abc import Iterator
from pathlib import Path

from safe_agent.core.project import Project
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.tables import SKILL_FOLDERS

# Not /run, /var, /srv, /mnt or /home: those hold sockets and other people's data.
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/var/lib/dpkg", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/ca-certificates"),
    *("/nix/store", "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew"),
    *("/System/Library", "/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java"),
    *("/Applications/Xcode.app", "/private/var/select", "/private/var/db/timezone"),
)

# In the home folder. A tool that keeps a token beside its programs is listed by its subfolders.
_TOOLCHAINS = {
    "any": (".local/bin", ".local/lib", ".asdf", ".tool-versions", ".local/share/mise", ".nix-profile"),
    "git": (".config/git/ignore", ".config/git/attributes"),
    "python": (".pyenv", ".python-version", ".local/share/uv/python", ".local/share/uv/tools"),
    "pipx": (".local/pipx/venvs", ".local/share/pipx/venvs"),
    "poetry": (".local/share/pypoetry/venv",),
    "node": (".nvm", ".volta", ".local/share/fnm", ".bun/bin", ".deno/bin"),
    "rust": (".cargo/bin", ".cargo/env", ".rustup"),
    "go": ("go/bin", "sdk"),
    "java": (".sdkman/candidates", ".jdks"),
    "ruby": (".rbenv", ".rvm", ".rubies"),
    "others": (".ghcup", ".opam", ".elan", ".julia/juliaup"),
}

# Variables that say where a toolchain is, when that is not the usual place.
TOOLCHAIN_VARIABLES = (
    *("PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PYTHON_INSTALL_DIR", "NVM_DIR", "VOLTA_HOME"),
    *("RUSTUP_HOME", "GOROOT", "JAVA_HOME", "DOTNET_ROOT", "RBENV_ROOT", "ASDF_DATA_DIR"),
)

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta", "lib/node_modules", "versions")


def readable_paths(project: Project) -> tuple[Path, ...]:
    """The system folders and toolchains that exist, as spelled, none inside another.

    Nothing here lies in the project, or holds the whole home folder.
    """
    home = Path.home().resolve()
    candidates = [
        *map(Path, _SYSTEM),
        *(Path.home() / name for names in _TOOLCHAINS.values() for name in names),
        *(Path(os.environ.get(name, "")) for name in TOOLCHAIN_VARIABLES),
        *(Path.home() / name for name in SKILL_FOLDERS),
        project.home.config / "skills",
        *_on_path(project.root),
        *(Path(os.path.expanduser(text)) for text in project.settings.sandbox.readable),
    ]
    kept: list[Path] = []
    for text in sorted({os.path.normpath(path) for path in candidates if path.is_absolute()}):
        if not os.path.exists(text) or any(text.startswith(f"{outer}/") for outer in kept):
            continue
        real = Path(os.path.realpath(text))
        # A project in the home folder or above is not mounted, so its toolchains still need to be.
        in_project = _in(project.root, Path(text)) and not home.is_relative_to(project.root)
        if text in _SYSTEM or not (in_project or home.is_relative_to(real)):
            kept.append(Path(text))
    return tuple(kept)


def _in(root: Path, path: Path) -> bool:
    """Also for a link in the project that leads out of it: a command could have made that link."""
    return any(is_within(os.path.realpath(part), root) for part in (path, *path.parents))


def _on_path(root: Path) -> Iterator[Path]:
    """The program folders on `PATH`, each with the environment that it belongs to."""
    folders = [Path(folder) for folder in os.get_exec_path() if os.path.basename(folder) in _PROGRAM_FOLDERS]
    for folder in folders:
        yield folder
        if os.path.exists(folder.parent / "pyvenv.cfg") and not _in(root, folder):
            yield (folder / "python").resolve().parent.parent
        marked = any(os.path.exists(folder.parent / marker) for marker in _ENVIRONMENT_MARKERS)
        if marked and folder.parent.name != ".local":  # npm's prefix may be there, beside much else
            yield folder.parent
