"""Renaming folders, which an unprivileged overlay refuses for any that was there before the command.

A folder that is made anew inside the overlay can be renamed. So a run that failed this way is dropped, and
repeated after the folders have been replaced by real private copies.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from safe_agent.workspace.entries import is_within, listing
from safe_agent.workspace.paths import PathPolicy

REFUSED = "[Cc]ross-device link|EXDEV"
COPY_FAILED = "The private copy for renaming folders could not be made."

# Arguments: the folders, "--", the command. Between file systems, as it seems to it, `mv` copies.
_COPY_FIRST = f"""
start=$PWD; cd /
while [ "$1" != -- ]; do
  aside=${{1%/*}}/.safe-agent-copy
  [ ! -e "$aside" ] && mv -T "$1" "$aside" && mv -T "$aside" "$1" || {{ echo "{COPY_FAILED}"; exit 1; }}
  shift
done
shift; cd "$start" && exec "$@"
"""


def after_copying(folders: Sequence[Path], argv: Sequence[str]) -> Sequence[str]:
    return ("/bin/sh", "-c", _COPY_FIRST, "sh", *map(str, folders), "--", *argv) if folders else argv


def folders_to_copy(output: str, failed: bool, copied: Sequence[Path], paths: PathPolicy) -> list[Path]:
    """First those that the errors name, which is quick, and then all. Nothing if no repeat could help."""
    errors = [line[:2000] for line in output.splitlines() if re.search(REFUSED, line)]
    if not errors or paths.too_wide:
        return []
    quoted = (name for line in errors for name in re.findall(r"""['"‘]([^'"’\0]+)['"’]""", line))
    places = {Path(os.path.realpath(base / name)) for name in quoted for base in (paths.cwd, paths.root)}
    wanted = {place for place in places if place != paths.root and is_within(place, paths.root)}
    wanted = {place for place in wanted if os.path.isdir(place) and not paths.secret(place)}
    if failed and (copied or not wanted):
        top = (Path(item.path) for item in listing(paths.root) if item.is_dir(follow_symlinks=False))
        wanted |= {it for it in top if it.name != ".git" and not (paths.regenerable(it) or paths.secret(it))}
    every = wanted.union(copied)
    outermost = sorted(folder for folder in every if every.isdisjoint(folder.parents))
    return [] if outermost == list(copied) else outermost
