"""What the gates need to know about a change set."""

import os
from collections.abc import Iterator
from pathlib import Path

from safe_agent.workspace import git_rules, tables
from safe_agent.workspace.changes import Change, ChangeSet, Facts, Finding
from safe_agent.workspace.entries import is_within, listing, look, stamp, walk, way_to
from safe_agent.workspace.git import HOOK_KEYS, INCLUDE_KEYS, configured_places
from safe_agent.workspace.history import History
from safe_agent.workspace.losses import Losses
from safe_agent.workspace.paths import Location, PathPolicy
from safe_agent.workspace.secrets import SecretIndex

_NESTED_GIT = "it is a nested git directory, whose settings git would obey"
_CONFIGURED = "git's settings name it as a hook or include it"
_GIT_FILES = ("head", "config", "commondir", "objects", "refs")


class Examiner:
    def __init__(self, paths: PathPolicy, history: History, secrets: SecretIndex) -> None:
        self._paths, self._history, self._secrets = paths, history, secrets
        self._configured: list[Path] = []
        self._stamps: list[str] = []
        self.pointed_at_before: dict[Path, str] = {}  # a direct command may cut the way itself

    def pointed_at(self) -> dict[Path, str]:
        """What is protected because git's settings or a protected link lead to it, or through it."""
        paths = self._paths
        settings = (paths.common_dir / "config", paths.git_dir / "config.worktree", paths.home / ".gitconfig")
        stamps = [stamp(look(os.path.realpath(path))) for path in (*settings, *self._configured)]
        if stamps != self._stamps:
            self._stamps, self._configured = stamps, configured_places(paths.root, HOOK_KEYS, INCLUDE_KEYS)
        hooks = [
            Path(item.path) for place in self._configured for item in listing(place) if item.is_symlink()
        ]
        starts = dict.fromkeys((*self._configured, *hooks), _CONFIGURED) | self._secrets.guarded_links()
        places = ((place, reason) for start, reason in starts.items() for place in way_to(start))
        return {place: reason for place, reason in places if not is_within(paths.root, place)}

    def facts(self, changes: ChangeSet) -> Facts:
        paths = self._paths
        judged = [change for change in changes.changes if change.role != "quiet"]
        parents = {os.path.dirname(change.path) for change in judged}
        loose = [c for c in judged if not c.group and not (c.only_folders and str(c.path) in parents)]
        inside = {change.path: paths.zone(change.path) == "project" for change in loose}
        protected, secret, pointed_at = [], [], self.pointed_at()
        pointed_at |= self.pointed_at_before if changes.direct else {}
        anew = {change.path for change in judged if change.kind != "modified"}
        for change in judged:
            if git_rules.is_worktree_link(change, paths) and change.path.parent in anew:
                hidden, reason = "", paths.locate(change.path.parent).protected
            elif change.role == "work" and (nested := self._nested_git(change.path, anew)):
                hidden, reason = "", git_rules.protection(change, nested, paths.root)
            else:
                hidden, reason = self._guards(change, changes.by_tool)
            reason = reason or _reaches(change, pointed_at)
            if hidden:
                secret.append(Finding(change.path, hidden))
            elif reason and not (change.only_folders and str(change.path) in parents):
                protected.append(Finding(change.path, reason))
        protected += self._inside_trees(judged)
        protected += _bare_repositories([c for c in judged if not self._nested_git(c.path, anew)])
        losses = Losses(changes, paths, self._history)
        vital = (paths.root / ".git", paths.git_dir / "HEAD", paths.common_dir / "HEAD", paths.root)
        return Facts(
            ordinary=tuple(path for path in inside if inside[path]),
            generated=tuple(dict.fromkeys(c.group for c in judged if c.role == "generated" and c.group)),
            git=any(change.role in ("git", "object") for change in judged),
            outside=tuple(path for path in inside if not inside[path]),
            protected=tuple(dict.fromkeys(protected)),
            secret=tuple(secret),
            lost=tuple(losses.findings()),
            irreversible=tuple(
                Finding(change.path, "is too large for undo to keep, so this cannot be undone")
                for change in self._history.unkept(changes)
                if change.role not in ("generated", "quiet")
            ),
            blocked=tuple(
                Finding(change.path, "deletes the project's git directory")
                for change in judged
                if change.path in vital and change.after is None
            )[:1],
            deletes_only_disposable=not losses.deleted,
        )

    def _nested_git(self, path: Path, anew: set[Path]) -> Path | None:
        """The git directory around the path, of a repository inside the project that was there and stays."""
        outer, found, _ = str(path).partition("/.git/")
        folder = Path(outer, ".git")
        if not found or self._paths.zone(folder) != "project" or self._paths.protection(folder.parent):
            return None
        stays = anew.isdisjoint((folder, folder / "HEAD")) and (folder / "HEAD").is_file()
        return folder if stays and not folder.is_symlink() else None

    def _guards(self, change: Change, by_tool: bool) -> tuple[str, str]:
        """Why the change is forbidden, and why it is protected. A link is judged as itself."""
        paths, path = self._paths, change.path
        if change.role in ("git", "object"):
            return "", git_rules.protection(change, paths.common_dir, paths.root)
        linked_secret, linked_protection = paths.linked(path)
        link = change.after is not None and change.after.kind == "link"
        reason = paths.protection(path, link) or linked_protection
        zone = paths.zone(path)
        if zone != "project" and paths.is_private(path):
            reason = "it is the home folder or one of its dotfiles"
        if by_tool:
            reason = paths.protected_for_tools(Location(path, zone, protected=reason))
        if change.role != "secret":
            return "", reason
        what = paths.secret(path) or linked_secret or "a folder with a secret in it"
        if change.before is None and zone == "project" and paths.may_create(path):
            return "", f"it creates {what}"
        if paths.exposed(path) and not by_tool:
            return "", f"it is {what}"
        return what, ""

    def _inside_trees(self, changes: list[Change]) -> Iterator[Finding]:
        """Build output is one line, but it must not smuggle in what is protected."""
        for change in changes:
            if change.after and change.after.kind == "tree" and change.new:
                notable, start = tables.notable_names().match, len(str(change.new))
                packages = not tables.DEPENDENCIES.isdisjoint(change.path.parts)
                for item in walk(change.new):
                    name = item.name.casefold()
                    if name == "head" and _looks_like_git(Path(item.path).parent, set()):
                        yield Finding(Path(f"{change.path}{item.path[start:]}").parent, _NESTED_GIT)
                    elif name == ".git" or (not packages and notable(name)):
                        path = Path(f"{change.path}{item.path[start:]}")
                        if reason := self._paths.protection(path):
                            yield Finding(path, reason)


def _reaches(change: Change, places: dict[Path, str]) -> str:
    """A new link or tree also counts for what lies below it."""
    for place, reason in places.items():
        if is_within(change.path, place):
            return reason
        if change.after and is_within(place, change.path):
            staged = change.new and os.path.lexists(change.new / place.relative_to(change.path))
            if change.after.kind == "link" or (change.after.kind == "tree" and staged):
                return reason
    return ""


def _bare_repositories(changes: list[Change]) -> Iterator[Finding]:
    """Git takes any folder with the right files in it for a repository, whatever it is called."""
    made = {change.path for change in changes if change.after}
    for change in changes:
        telling = change.after and change.role != "git" and change.path.name.casefold() in _GIT_FILES
        if telling and _looks_like_git(change.path.parent, made):
            yield Finding(change.path.parent, _NESTED_GIT)


def _looks_like_git(folder: Path, made: set[Path]) -> bool:
    def has(name: str) -> bool:
        return folder / name in made or os.path.lexists(folder / name)

    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))
