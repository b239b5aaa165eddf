"""Which changes inside a git directory would make git run something, or throw commits away."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from safe_agent.workspace import tables
from safe_agent.workspace.changes import Change, Finding
from safe_agent.workspace.git import run_git, split
from safe_agent.workspace.paths import PathPolicy, printable

_REF_FORMAT = "--format=%(objectname) %(refname)"  # as in packed-refs
_PLAIN_REMOTE = re.compile(r"[\w.-]+")  # the name of a remote, and not an address


def protection(change: Change, git_dir: Path, root: Path) -> str:
    """Why a change in a git directory that was there before always asks, or nothing."""
    parts = [name.casefold() for name in change.path.relative_to(git_dir).parts]
    if change.after and change.after.kind == "link":
        return "it puts a link into git's own directory"
    if change.only_folders or change.role == "object":
        return ""
    if parts[0] == "worktrees":
        parts = parts[2:]
    if parts[-1:] in (["config"], ["config.worktree"]) and (len(parts) == 1 or parts[0] == "modules"):
        keys = _risky_keys(change, root)
        return printable(f"it changes git's {', '.join(keys[:3])}") if keys else ""
    if parts == ["commondir"] and change.kind != "modified" and change.path.parent != git_dir:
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


def is_worktree_link(change: Change, paths: PathPolicy) -> bool:
    """Whether it adds or removes the `.git` file of a worktree, whose settings are the project's own."""
    if change.path.name != ".git" or change.kind == "modified" or change.path.parent == paths.root:
        return False
    text = os.fsdecode(change.new_bytes() or change.old_bytes() or b"")
    return bool(re.fullmatch(rf"gitdir: {re.escape(str(paths.common_dir))}/worktrees/\w[\w.@+-]*\n", text))


def moves(changes: Sequence[Change], ref: str) -> list[str]:
    """The commits that the ref went from and to, by the new lines of its log."""
    commits = []
    for log in (change for change in changes if str(change.path).endswith(f"/logs/{ref}")):
        known = set((log.old_bytes() or b"").splitlines())
        lines = (line for line in (log.new_bytes() or b"").splitlines() if line not in known)
        commits += [os.fsdecode(commit) for line in lines for commit in line.split()[:2]]
    return list(dict.fromkeys(commits))


def visited(changes: Sequence[Change]) -> list[str]:
    """Names for the commits that the changed refs stood at, before, after or in between."""
    refs = (change for change in changes if re.search(r"HEAD$|/refs/", str(change.path)))
    values = (data or b"" for ref in refs for data in (ref.old_bytes(), ref.new_bytes()))
    named = (re.match(rb"(?:ref: )?(refs/\S+|[0-9a-f]{40,})", value) for value in values)
    return [
        *moves(changes, "refs/stash"),
        *(os.fsdecode(it[1]) for it in named if it),
        *moves(changes, "HEAD"),
    ]


def dropped_commits(changes: Sequence[Change], paths: PathPolicy) -> Iterator[Finding]:
    """Deleted branches and stashes whose work is nowhere else."""
    common = paths.common_dir
    by_name = {str(c.path.relative_to(common)): c for c in changes if c.role == "git" and not c.only_folders}
    if (log := by_name.get("logs/refs/stash")) and not _all_applied(log, changes, paths.root):
        yield Finding(common / "refs/stash", "drops a stash")
    refs = {name: change for name, change in by_name.items() if name.startswith("refs/")}
    packed = by_name.get("packed-refs")
    if not packed and all(change.after for change in refs.values()):
        return
    before = _refs(run_git(paths.root, "for-each-ref", _REF_FORMAT))
    # After a direct command, git already shows the new state.
    before = _refs(packed.old_bytes() if packed else b"") | before
    before |= {name: os.fsdecode(old).strip() for name, c in refs.items() if (old := c.old_bytes())}
    repacked = _refs(packed.new_bytes() if packed else b"")
    after = repacked | {
        name: tip for name, tip in before.items() if not packed or os.path.exists(common / name)
    }
    for name, change in refs.items():
        after[name] = os.fsdecode(change.new_bytes() or b"").strip() or repacked.get(name, "")
    for name, tip in before.items():
        if name.startswith("refs/heads/") and not after.get(name) and tip not in after.values():
            holders = _refs(run_git(paths.root, "for-each-ref", _REF_FORMAT, f"--contains={tip}"))
            if not any(map(after.get, holders)):
                yield Finding(common / name, "deletes a branch whose commits are on no other")


def _refs(lines: bytes | None) -> dict[str, str]:
    return {name: tip for tip, name in re.findall(r"(?m)^(\w+) (refs/\S+)$", os.fsdecode(lines or b""))}


def _all_applied(log: Change, changes: Sequence[Change], root: Path) -> bool:
    """Whether every file of each stash that leaves the log changes too, as `git stash pop` has it."""
    old, new = (
        set(re.findall(rb"(?m)^\w+ (\w+)", data or b"")) for data in (log.old_bytes(), log.new_bytes())
    )
    changed = {change.path for change in changes}
    for stash in map(os.fsdecode, old - new):
        names = split(run_git(root, "diff-tree", "-r", "--name-only", "-z", f"{stash}^", stash))
        names += split(run_git(root, "ls-tree", "-r", "--name-only", "-z", f"{stash}^3"))
        if not names or not changed.issuperset(root / name for name in names):
            return False
    return True
