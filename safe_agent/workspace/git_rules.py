"""Which changes inside a git directory would make git run something, or throw commits away."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from safe_agent.workspace import tables
from safe_agent.workspace.changes import Change, Finding, printable
from safe_agent.workspace.git import run_git, split
from safe_agent.workspace.paths import PathPolicy

_PLAIN_REMOTE = re.compile(r"[\w.-]+")  # the name of a remote, and not an address


def protection(change: Change, paths: PathPolicy) -> str:
    """Why a change in the project's own git directory always asks, or nothing."""
    parts = [name.casefold() for name in change.path.relative_to(paths.common_dir).parts]
    if change.after and change.after.kind == "link":
        return "it puts a link into git's own directory"
    if change.only_folders or change.role == "object":
        return ""
    if parts[0] == "worktrees":
        parts = parts[2:]
    if parts == ["config"] or parts == ["config.worktree"]:
        keys = _risky_keys(change, paths.root)
        return printable(f"it changes git's {', '.join(keys[:3])}") if keys else ""
    if parts == ["commondir"] and change.kind != "modified" and change.path.parent != paths.common_dir:
        return "" if change.new_bytes() in (None, b"../..\n") else "it points git to another repository"
    return _state_protection(change, parts)


def _state_protection(change: Change, parts: list[str]) -> str:
    name = parts[-1] if parts else ""
    if parts[:1] not in (["refs"], ["logs"]):
        if "hooks" in parts and not name.endswith(".sample"):
            return "git runs it as a hook"
        if name in ("config", "config.worktree", "commondir", "alternates", "http-alternates"):
            return "it changes git's settings"
        resumed = (
            change.new_bytes() or b"" if name in ("git-rebase-todo", "todo", "strategy", "opts") else b""
        )
        if re.search(rb"(?m)^\s*(exec|x)\s" if "todo" in name else rb"/", resumed):
            return "git would run a command from it when the rebase goes on"
    if parts[:1] not in (["modules"], ["refs"], ["logs"]) and not tables.GIT_STATE.reason(parts[:2]):
        return "git may obey it"
    return "" if tables.GIT_STATE.reason(parts) else "git may obey it"


def _risky_keys(change: Change, root: Path) -> list[str]:
    settings = []
    for entry, place in ((change.before, change.old), (change.after, change.new)):
        listed = run_git(root, "config", "-z", "--list", "--file", str(place)) if entry and place else b""
        if listed is None or (entry and not place):
            return ["settings"]
        settings.append([tuple(item.partition("\n")[::2]) for item in split(listed) if not _harmless(item)])
    old, new = settings
    return sorted({key for key, _ in set(old) ^ set(new)}) or (["settings"] if old != new else [])


def _harmless(item: str) -> bool:
    key, _, value = item.partition("\n")
    if fnmatchcase(key, "branch.*.remote"):
        return bool(_PLAIN_REMOTE.fullmatch(value))
    return any(fnmatchcase(key, pattern) for pattern in tables.HARMLESS_GIT_KEYS)


def configured_places(root: Path) -> list[Path]:
    """The hooks folder and the included files that the repository's settings name."""
    pattern = r"^(core\.hookspath|include\.path|includeif\..*\.path)$"
    places = []
    for item in split(run_git(root, "config", "-z", "--local", "--get-regexp", pattern)):
        key, _, value = item.partition("\n")
        start = root if key == "core.hookspath" else root / ".git"
        places.append(Path(os.path.realpath(start / os.path.expanduser(value))))
    return [place for place in places if place != root]


def dropped_commits(changes: Sequence[Change], paths: PathPolicy) -> Iterator[Finding]:
    """Deleted branches and stashes whose work is nowhere else."""
    common = paths.common_dir
    names = {change.path for change in changes}
    if common / "packed-refs" in names:  # packing deletes loose refs too
        return
    kept = {change.new_bytes() for change in changes if change.role == "git" and "refs" in change.path.parts}
    for change in changes:
        if change.path == common / "logs/refs/stash" and all(c.role in ("git", "object") for c in changes):
            if (change.old_bytes() or b"").count(b"\n") > (change.new_bytes() or b"").count(b"\n"):
                yield Finding(common / "refs/stash", "drops a stash")
        elif change.after is None and change.path.is_relative_to(common / "refs/heads"):
            tip = change.old_bytes()
            if tip and tip not in kept and tip.strip().isalnum():
                found = run_git(
                    paths.root, "for-each-ref", "--format=%(refname)", "--contains", tip.decode().strip()
                )
                holders = {common / name for name in os.fsdecode(found or b"").split()}
                if holders <= {other.path for other in changes if other.after is None}:
                    yield Finding(change.path, "deletes a branch whose commits are on no other")
