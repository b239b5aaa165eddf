"""Our own git calls, which run nothing that the repository configures."""

import io
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program
from safe_agent.core.storage import read_limited

HOOK_KEYS = r"core\.(hookspath|fsmonitor)"
INCLUDE_KEYS = r"include\.path|includeif\..*\.path"

_TIMEOUT = 60
_BATCH = 500  # paths on one command line
_OVERRIDES = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.checkStat": "default",
    "core.trustctime": "true",
    "core.quotePath": "false",
    "log.showSignature": "false",
    "diff.autoRefreshIndex": "false",
    "submodule.recurse": "false",
}
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")

# These never read a work file's content, so no filter can run and we need not look the filters up.
_WITHOUT_FILTERS = ("config", "cat-file", "check-ignore", "for-each-ref", "rev-parse", "symbolic-ref")
_NO_DIFF_PROGRAMS = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty")
_FORCED_FLAGS = {
    "status": ("--ignore-submodules=dirty",),
    **dict.fromkeys(("diff", "log", "show"), (*_NO_DIFF_PROGRAMS, "--submodule=short")),
}


def run_git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    index: Path | None = None,
    root: Path | None = None,
    stores: Sequence[Path] = (),
) -> bytes | None:
    """The output of `git ARGUMENTS` in the work tree `folder`, or None if it failed or git is missing.

    `root` is the project's root, if that is not `folder`. `stores` hold objects that have not landed yet.
    """
    command, *rest = arguments
    program = find_program("git", root or folder)
    if program is None:
        return None
    overrides = dict(_OVERRIDES)
    if command not in _WITHOUT_FILTERS and (command, *rest[:1]) != ("ls-files", "--stage"):
        keys = run_git(folder, "config", "-z", "--name-only", "--list", root=root)
        if keys is None:
            return None
        for key in (key for key in split(keys) if key.startswith("filter.")):
            overrides[key] = "false" if key.endswith(".required") else ""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _ENVIRONMENT
    environment["GIT_CONFIG_COUNT"] = str(len(overrides))
    for number, (key, value) in enumerate(overrides.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if index:
        environment["GIT_INDEX_FILE"] = str(index)
    if stores:  # quoted, since a name may hold a colon
        quoted = (str(store).replace("\\", "\\\\").replace('"', '\\"') for store in stores)
        environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = ":".join(f'"{name}"' for name in quoted)
    if (folder / ".git").exists():
        environment["GIT_WORK_TREE"] = str(folder)  # whatever core.worktree says
    argv = [program, "--no-pager", command, *_FORCED_FLAGS.get(command, ()), *rest]
    try:
        done = subprocess.run(
            argv, cwd=folder, env=environment, input=stdin, capture_output=True, timeout=_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    differs = done.returncode == 1 and "--no-index" in rest
    return done.stdout if done.returncode == 0 or differs else None


def configured_places(root: Path, *keys: str) -> list[Path]:
    """The paths that git's settings name under these keys, as spelled."""
    pattern = f"^({'|'.join(keys)})$"
    items = split(run_git(root, "config", "-z", "--show-origin", "--includes", "--get-regexp", pattern))
    places = []
    for origin, item in zip(items[::2], items[1::2], strict=True):
        key, _, value = item.partition("\n")
        if origin.startswith("file:") and value:
            start = root if key.startswith("core.") else (root / origin.removeprefix("file:")).parent
            places.append(start / os.path.expanduser(value))
    return places


def split(output: bytes | None) -> list[str]:
    """The items of `-z` output."""
    return os.fsdecode(output or b"").split("\0")[:-1]


def find_git_dirs(root: Path) -> tuple[Path, Path]:
    """The work tree's own git directory and the common one. They differ in a linked worktree.

    A `.git` file from an archive could name any folder, so it counts only if that folder is a repository.
    """
    default = root / ".git"
    try:
        own = _named_in(default, b"gitdir:") if default.is_file() else default.resolve()
        common = own
        if (own / "commondir").is_file():
            common = _named_in(own / "commondir")
            if own.parent != common / "worktrees" or _named_in(own / "gitdir") != default:
                return default, default
    except (UserError, OSError, ValueError, RuntimeError):
        return default, default
    genuine = (own / "HEAD").is_file() and (common / "objects").is_dir() and (common / "refs").is_dir()
    return (own, common) if genuine else (default, default)


def _named_in(file: Path, prefix: bytes = b"") -> Path:
    return (file.parent / os.fsdecode(read_limited(file).removeprefix(prefix).strip())).resolve()


def indexed_blobs(folder: Path, paths: list[Path], root: Path) -> dict[Path, tuple[str, str]]:
    """The mode and blob id of each tracked file at or below `paths`."""
    names = [f":(literal){path.relative_to(folder)}" for path in paths]
    blobs = {}
    for start in range(0, len(names), _BATCH):
        batch = names[start : start + _BATCH]
        for line in split(run_git(folder, "ls-files", "--stage", "-z", "--", *batch, root=root)):
            facts, _, name = line.partition("\t")
            mode, blob, _ = facts.split()
            blobs[folder / name] = (mode, blob)
    return blobs


def by_repository(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """The paths that lie in a git work tree, under the nearest one."""
    groups: dict[Path, list[Path]] = {}
    trees: dict[Path, Path | None] = {}
    for path in paths:
        if path.parent not in trees:
            trees[path.parent] = next((it for it in path.parents if os.path.exists(it / ".git")), None)
        if tree := trees[path.parent]:
            groups.setdefault(tree, []).append(path)
    return groups


def clean_blobs(root: Path) -> dict[str, tuple[str, int]]:
    """The id and size of the blob of each tracked file that git has checked and finds unchanged."""
    listed = split(run_git(root, "ls-files", "--stage", "-v", "-z"))
    differing = run_git(root, "diff-files", "--name-only", "--ignore-submodules", "-z")
    if differing is None:
        return {}
    changed, rows = set(split(differing)), (line.split("\t", 1) for line in listed if line.startswith("H "))
    blobs = {f"{root}/{name}": facts.split()[2] for facts, name in rows if name not in changed}
    asked = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    sizes = run_git(root, "cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=asked) or b""
    answers = zip(blobs.items(), sizes.splitlines(), strict=False)
    return {path: (blob, int(size)) for (path, blob), size in answers if size.isdigit()}


def blob_contents(tree: Path, blobs: Sequence[str], root: Path) -> dict[str, bytes]:
    asked = "".join(f"{blob}\n" for blob in blobs).encode()
    output = io.BytesIO(run_git(tree, "cat-file", "--batch=%(objectsize)", stdin=asked, root=root) or b"")
    contents = {}
    for blob in blobs:
        if (size := output.readline().strip()).isdigit():
            contents[blob] = output.read(int(size) + 1)[:-1]
    return contents


def existing_objects(
    tree: Path,
    names: Sequence[str],
    root: Path | None = None,
    stores: Sequence[Path] = (),
    index: Path | None = None,
) -> list[str]:
    """The id of the object that each name stands for, or "" where there is none."""
    lines = "".join(name.replace("\n", " ") + "\n" for name in names)
    asking = ("cat-file", "--batch-check=%(objectname)")
    output = run_git(tree, *asking, stdin=os.fsencode(lines), index=index, root=root, stores=stores)
    found = os.fsdecode(output or b"").split("\n")[:-1]
    return ["" if " " in line else line for line in found] if len(found) == len(names) else [""] * len(names)
