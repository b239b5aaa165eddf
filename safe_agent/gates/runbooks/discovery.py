"""Finding runbooks. Only their metadata is kept, and an unchanged file is not opened again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from safe_agent import __version__
from safe_agent.core.errors import UserError
from safe_agent.core.markdown_files import markdown_files
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import Store, read_limited
from safe_agent.core.trust import RESOURCE_FOLDERS
from safe_agent.gates.runbooks.runbook import SIZE_LIMIT, Runbook

EPISODES = ".episodic-memory/episodes"
PROJECT_ROOTS = (*(f"{folder}/runbooks" for folder in RESOURCE_FOLDERS), ".runbooks", EPISODES)


class Catalog(Record):
    runbooks: tuple[Runbook, ...] = ()  # the highest priority first
    problems: tuple[str, ...] = ()
    hidden: tuple[Runbook, ...] = ()  # by a runbook of the same id in an earlier root


class _Parsed(Record):
    stamp: str
    runbook: Runbook | None = None
    problem: str = ""


class _Cache(msgspec.Struct):
    files: dict[str, _Parsed] = {}


def project_roots(project: Project) -> list[Path]:
    return [project.root / name for name in PROJECT_ROOTS if (project.root / name).is_dir()]


def user_root(project: Project) -> Path:
    return project.home.config / "runbooks"


def active_roots(project: Project) -> list[Path]:
    """The folders that exist and may be used, in order of precedence."""
    roots = [*(project_roots(project) if project.trust.trusted else ()), user_root(project)]
    return [root for root in dict.fromkeys(roots) if root.is_dir()]


def discover(roots: Sequence[Path], cache_file: Path) -> Catalog:
    store = Store(cache_file, _Cache)
    try:
        cached = store.load().files
    except UserError:
        cache_file.unlink(missing_ok=True)
        cached = {}
    parsed: dict[str, _Parsed] = {}
    found: dict[str, Runbook] = {}
    problems: list[str] = []
    hidden = []
    for root in roots:
        files, problem = markdown_files(root)
        problems += filter(None, [problem])
        for path in files:
            parsed[path] = entry = _parse(path, cached.get(path))
            if entry.problem:
                problems.append(entry.problem)
            elif not entry.runbook:
                if not root.match(EPISODES):
                    problems.append(f"{path} never applies. Give it front matter with `tools` or `match`.")
            elif (first := found.setdefault(entry.runbook.id, entry.runbook)) is not entry.runbook:
                if Path(first.path).is_relative_to(root):
                    problems.append(f"{path}: the id {first.id} is taken by {first.path}. Change one.")
                else:
                    hidden.append(entry.runbook)
    if parsed != cached:
        with suppress(OSError), store.update() as stored:  # without the cache, the next start is only slower
            stored.files = parsed
    ranked = sorted(found.values(), key=lambda runbook: -runbook.priority)
    return Catalog(tuple(ranked), tuple(problems), tuple(hidden))


def _parse(path: str, cached: _Parsed | None) -> _Parsed:
    stamp = ""
    with suppress(OSError):  # reading it names the cause
        status = os.stat(path)
        stamp = f"{__version__} {status.st_ino} {status.st_size} {status.st_ctime_ns}"
    if cached and cached.stamp == stamp:
        return cached

    from safe_agent.gates.runbooks.front_matter import parse_runbook

    try:
        return _Parsed(stamp, parse_runbook(read_limited(Path(path), SIZE_LIMIT), Path(path)))
    except UserError as error:
        return _Parsed(stamp, problem=str(error))
