"""What a new link would turn into a resource, found before the link lands."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import read_limited
from safe_agent.gates.shield.resources import COUNT_LIMIT, FILE_LIMIT, is_resource
from safe_agent.workspace.changes import Change, ChangeSet
from safe_agent.workspace.paths import PathPolicy

_MOST_HOPS = 40


def linked_resources(changes: ChangeSet, paths: PathPolicy) -> Iterator[tuple[Path, bytes]]:
    """Each real file of the project that would get a resource's name, with the bytes that it would hold."""
    staged = {change.path: change for change in changes.changes}
    waiting = [(path, path) for path, change in staged.items() if _target(change) and _may_steer(path)]
    seen: set[Path] = set()
    while waiting and len(seen) < COUNT_LIMIT:
        name, path = waiting.pop()
        real = _resolve(path, staged)
        place = paths.locate(real)
        if real in seen or place.zone != "project" or place.secret:  # then it is never loaded
            continue
        seen.add(real)
        inside = {other.name for other in staged if other.parent == real} if _is_folder(real, staged) else ()
        with suppress(OSError):
            inside = {*inside, *islice(os.listdir(real), COUNT_LIMIT)}
        waiting += [(name / each, real / each) for each in inside if _may_steer(name / each)]
        if not inside and is_resource(name):
            with suppress(UserError):
                data = staged[real].new_bytes() if real in staged else read_limited(real, FILE_LIMIT)
                yield real, data or b""


def _may_steer(path: Path) -> bool:
    """Whether it is a resource's path, or a folder such as `.claude` that holds resources."""
    return is_resource(path) or is_resource(path / "skills")


def _target(change: Change | None) -> str:
    return change.after.mark if change and change.after and change.after.kind == "link" else ""


def _is_folder(real: Path, staged: dict[Path, Change]) -> bool:
    after = staged[real].after if real in staged else None
    return after.kind == "folder" if after else real.is_dir()


def _resolve(path: Path, staged: dict[Path, Change]) -> Path:
    """Follow the links of the change set, and those that are on disk."""
    for _ in range(_MOST_HOPS):
        link = next((each for each in (*reversed(path.parents), path) if _target(staged.get(each))), None)
        moved = link.parent / _target(staged[link]) / path.relative_to(link) if link else path
        if (real := Path(os.path.realpath(moved))) == path:
            break
        path = real
    return path
