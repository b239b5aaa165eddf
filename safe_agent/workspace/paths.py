"""The one path policy: where a path really leads, and whether it is secret or protected."""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.project_settings import own_settings
from safe_agent.core.storage import Store
from safe_agent.core.text import first_few, visible
from safe_agent.workspace import git_logins, tables
from safe_agent.workspace.entries import is_within, listing, look, open_file
from safe_agent.workspace.git import find_git_dirs
from safe_agent.workspace.patterns import Patterns, anchored
from safe_agent.workspace.scratch import Scratch
from safe_agent.workspace.toolchains import readable_paths

Zone = Literal["project", "temp", "system", "outside"]

OWN_STATE = "safe-agent's own state"
_HIDDEN = "hidden with /secrets"
_LISTED = "listed under [secrets]"
_SNIFFED_BYTES = 1 << 20


class Location(Record):
    path: Path  # real: no link is left in it
    zone: Zone
    secret: str = ""  # what it is: "an environment file"
    protected: str = ""  # why changing it always asks: "CI runs it"
    protected_read: bool = False  # the home folder and its dotfiles: reading always asks too
    exposed: bool = False  # a secret that the user lets commands use
    creatable: bool = False  # a secret name that the project does not have yet: creating it is protected


class Choices(msgspec.Struct):
    """What the user decided with `/secrets`, as real paths."""

    exposed: list[str] = []
    hidden: list[str] = []


class PathPolicy:
    def __init__(self, project: Project, scratch: Scratch) -> None:
        self.root, self.cwd, self.home = project.root, project.cwd, Path.home().resolve()
        self.too_wide = is_within(self.home, self.root)  # then nothing counts as the project
        self.git_dir, self.common_dir = find_git_dirs(self.root)
        self.git_dirs = tuple(dict.fromkeys((self.git_dir, self.common_dir)))
        separate = () if is_within(self.common_dir, self.root) else (self.common_dir,)
        self.project_folders = () if self.too_wide else (self.root, *separate)
        self.version = 0  # rises whenever the rules change
        # What links make of a real path: (why it is secret, why it is protected). The index knows.
        self.linked: Callable[[Path], tuple[str, str]] = lambda path: ("", "")
        self._project, self.scratch, self._temp = project, scratch, scratch.path / "tmp"
        self.own_folders = (project.home.config, project.home.state, project.home.cache, scratch.path.parent)
        self._skills = [project.home.config / name for name in ("skills", "runbooks")]
        self._skills += (self.home / name for name in tables.SKILL_FOLDERS)
        self._store = Store(project.folder / "secrets.json", Choices)
        self.choices = self._store.load()
        self._denied: Mapping[str, str] = {}
        self._included: frozenset[Path] = frozenset()  # by git's settings
        self._secret = self._protected = Patterns({})
        self._read_settings()

    @property
    def temp(self) -> Path:
        """The session's temp folder, which is /tmp inside the sandbox."""
        return self.scratch.folder(self._temp.name)

    def set_denied(self, reasons_by_glob: Mapping[str, str]) -> None:
        """Make secret what `Read` deny rules name, as absolute globs. Also rereads the project's settings."""
        self._denied = reasons_by_glob
        self._read_settings()

    def choose(self, path: Path, exposed: bool) -> None:
        """Let commands use a secret, or hide a path from them."""
        with self._store.update() as choices:
            choices.exposed = [other for other in choices.exposed if not is_within(other, path)]
            if exposed:
                choices.exposed.append(str(path))
            elif not self.secret(path):
                choices.hidden.append(str(path))
        self.choices = choices
        self.version += 1

    def absolute(self, text: str | Path, cwd: Path | None = None) -> Path:
        """The path as spelled, from the working directory, with `~` expanded."""
        if "\0" in str(text):
            raise UserError("A path cannot hold a NUL character.")
        return (cwd or self.cwd) / os.path.expanduser(text)

    def display(self, path: Path) -> str:
        """Relative inside the project, absolute outside."""
        if is_within(path, self._temp) and self._private_tmp():
            return str("/tmp" / path.relative_to(self._temp))
        return str(path.relative_to(self.root) if self._in_root(path) else path)

    def names(self, paths: Sequence[Path], most: int = 5) -> str:
        """The first few paths, on one line."""
        return first_few(paths, most, lambda path: printable(self.display(path)))

    def locate(self, path: str | Path, cwd: Path | None = None) -> Location:
        """Judge a path by its own name, by what it leads to, and by the other names of that file."""
        spelled = self.absolute(path, cwd)
        real = self._resolve(spelled)
        zone = self.zone(real)
        names = {real, Path(os.path.normpath(spelled))}
        if os.path.islink(spelled):
            names.add(self._resolve(spelled.parent) / spelled.name)
        if zone == "temp":
            return Location(real, zone)
        linked_secret, linked_protection = self.linked(real)
        secret = self.secret(real) or next(filter(None, map(self.secret, names - {real})), linked_secret)
        protected = next(filter(None, map(self.protection, names)), linked_protection)
        private = zone == "outside" and any(map(self.is_private, names))
        creatable = bool(secret) and zone == "project" and not os.path.lexists(real) and self.may_create(real)
        if creatable:
            protected = f"it is the name of {secret}"  # a call that names it may create it, or remove it
        elif private or (zone == "system" and self.is_private(real)):
            protected = "it is the home folder or one of its dotfiles"
        return Location(
            real, zone, secret, protected, private, bool(secret) and self.exposed(real), creatable
        )

    def zone(self, real: Path) -> Zone:
        if is_within(real, self._temp):
            return "temp"
        if any(is_within(real, folder) for folder in self.project_folders):
            return "project"
        if str(real) in tables.HARMLESS_KERNEL_FILES or self._in_skills(real):
            return "system"
        at_home = is_within(real, self.home)  # which may itself lie under /usr or /opt
        folders = (folder for folder in self._readable if not at_home or is_within(folder, self.home))
        return "system" if any(is_within(real, folder) for folder in folders) else "outside"

    def secret(self, path: Path) -> str:
        """What secret a normalised path is by its own name and content, or nothing."""
        if reason := self._ruled_secret(path):
            return reason
        if self._not_secret.reason(path):
            return ""
        if self.is_git_config(path) and git_logins.logins_in(path):
            return git_logins.REASON
        if not tables.DEPENDENCIES.isdisjoint(self._parts(path)):
            return ""
        parts = str(path).casefold().split("/")  # all of them: the project may be ~/.config, or ~/.aws
        if reason := tables.SECRET_FOLDERS.reason(parts):
            return reason
        if reason := tables.SECRET_FILES.reason(parts):
            harmless = tables.NOT_SECRET.reason(parts) or os.path.isdir(path)  # a virtualenv named .env
            return "" if harmless else reason
        for table, sign in tables.SECRET_BY_CONTENT:
            if reason := table.reason(parts):
                return reason if path.parent == self.home or _may_hold(path, sign) else ""
        return ""

    def name_filter(self, folder: str) -> Callable[[str], object]:
        """A quick test of a name in `folder`. False where that name makes nothing secret or protected."""
        rules = [patterns for patterns in (self._secret, self._protected) if patterns.reasons]
        named = (*map(str, self.own_folders), *self.choices.hidden, *map(str, self._included))
        exact = {".git", *git_logins.NAMES, *(os.path.basename(path) for path in named)}
        if not tables.DEPENDENCIES.isdisjoint(self._parts(Path(folder))) and not rules:
            return exact.__contains__
        notable = tables.notable_names().match
        if not rules:
            return lambda name: notable(name.casefold()) or name in exact
        return lambda name: (
            notable(name.casefold()) or name in exact or any(r.reason(f"{folder}/{name}") for r in rules)
        )

    def is_git_config(self, path: Path) -> bool:
        return path in self._included or (path.name in git_logins.NAMES and self._in_git_dir(path))

    def exposed(self, path: Path) -> bool:
        return any(is_within(path, chosen) for chosen in self.choices.exposed) and self.may_expose(path)

    def may_expose(self, path: Path) -> bool:
        """Not our own state or the kernel's. A deny rule is lifted by removing the rule."""
        return self._ruled_secret(path) in ("", _HIDDEN, _LISTED)

    def may_create(self, path: Path) -> bool:
        """Whether a secret is one only by its built-in name, so that the agent may start an absent one."""
        return not self._ruled_secret(path) and not tables.SECRET_FOLDERS.reason(self._parts(path))

    def is_private(self, path: Path) -> bool:
        return is_within(self.home, path) or str(path).startswith(f"{self.home}/.")

    def protection(self, path: Path, link: bool = False) -> str:
        """Why changing a normalised path always asks, by its name alone, or nothing."""
        if reason := self._protected.reason(path):
            return reason
        if any(is_within(path, folder) for folder in self.git_dirs):
            return "it is inside git's own directory"
        parts = self._parts(path)
        if ".git" in parts:
            return "it is a nested git directory, whose settings git would obey"
        if tables.DEPENDENCIES.intersection(parts):
            return ""
        return tables.PROTECTED.reason(parts) or (tables.PROTECTED_AS_LINKS.reason(parts) if link else "")

    def protected_for_tools(self, location: Location) -> str:
        """`write` and `edit` also have no business in installed packages and bytecode."""
        parts = self._parts(location.path)
        if location.zone != "temp" and not {*tables.DEPENDENCIES, "__pycache__"}.isdisjoint(parts):
            return location.protected or "it is installed code, which runs without showing in git"
        return location.protected

    def regenerable(self, path: Path) -> Path | None:
        """The outermost folder at or above a real project path whose name says that a tool made it."""
        parts = path.relative_to(self.root).parts if self._in_root(path) else ()
        for depth, name in enumerate(parts, 1):
            if name == ".git":
                break
            if tables.is_generated_name(name) or name in tables.CACHES:
                return self.root.joinpath(*parts[:depth])
        return None

    @cached_property
    def _readable(self) -> list[str]:
        """The system folders, the toolchains, and skills that are linked in from elsewhere."""
        skills = [*self._skills, *(Path(item.path) for folder in self._skills for item in listing(folder))]
        real = map(os.path.realpath, (*readable_paths(self._project), *skills))
        return [folder for folder in real if not is_within(self.home, folder)]

    def _read_settings(self) -> None:
        settings, protected = self._project.settings, list(self._project.settings.permissions.protected)
        with suppress(UserError):  # the permission gate reads the same file, and reports what is wrong
            protected += own_settings(self._project).permissions.protected

        def globs(patterns: Iterable[str], reason: str) -> dict[str, str]:
            return {anchored(text, self.root, self.home): reason for text in patterns if text.strip()}

        secret = globs(settings.secrets.paths, _LISTED) | dict(self._denied)
        guarded = globs(protected, "the settings list it as protected")
        self._not_secret = Patterns(globs(settings.secrets.not_secret, "listed as not secret"))
        configs = (self.common_dir / "config", self.git_dir / "config.worktree")
        included = git_logins.included_by(configs, self.root)
        if (secret, guarded, included) != (self._secret.reasons, self._protected.reasons, self._included):
            self._secret, self._protected, self._included = Patterns(secret), Patterns(guarded), included
            self.version += 1

    def _ruled_secret(self, path: Path) -> str:
        """What `not_secret` cannot lift."""
        text = str(path)
        if any(is_within(text.casefold(), str(folder).casefold()) for folder in self.own_folders):
            if not self._in_skills(path) and not is_within(text, self._temp):
                return OWN_STATE
        elif not self._in_root(path):
            kernel = is_within(text, "/proc") or is_within(text, "/dev")
            if kernel and text not in tables.HARMLESS_KERNEL_FILES:
                return "a device or a view into running processes"
            if any(is_within(text, secret) for secret in tables.SYSTEM_SECRETS) or _only_for_root(path):
                return "system credentials"
        if any(is_within(text, chosen) for chosen in self.choices.hidden):
            return _HIDDEN
        return self._secret.reason(text)

    def _in_root(self, path: Path) -> bool:
        return not self.too_wide and is_within(path, self.root)

    def _in_git_dir(self, path: Path) -> bool:
        return is_within(path, self.common_dir) or any(name.endswith(".git") for name in self._parts(path))

    def _in_skills(self, path: Path) -> bool:
        return any(is_within(path, folder) for folder in self._skills)

    def _parts(self, path: Path) -> list[str]:
        """Names above the project do not count: it may well live in `.claude/worktrees`."""
        text = str(path)[len(str(self.root)) :] if self._in_root(path) else str(path)
        return text.casefold().split("/")[1:]

    def _private_tmp(self) -> bool:
        return sys.platform == "linux" and self._project.settings.sandbox.mode != "off"

    def _resolve(self, path: Path) -> Path:
        """Follow links as a command would, for which /tmp is the session's temp folder."""
        plain = Path(os.path.normpath(path))
        if (is_within(plain, "/proc") or is_within(plain, "/dev")) and not self._in_root(plain):
            return plain  # /proc/self/fd/N and the like lead to what *we* have open
        real = Path(os.path.realpath(self._through_tmp(plain) or path))
        return Path(os.path.realpath(moved)) if (moved := self._through_tmp(real)) else real

    def _through_tmp(self, path: Path) -> Path | None:
        if not is_within(path, "/tmp") or not self._private_tmp() or self.zone(path) != "outside":
            return None
        inner = self.temp.joinpath(*path.parts[2:])
        if len(path.parts) == 2 or not os.path.lexists(Path(*path.parts[:3])):
            return inner
        with suppress(OSError):  # the host has that name too; a folder or empty file may be a mount point
            status = inner.lstat()
            if not os.path.lexists(path) or (status.st_size and not stat.S_ISDIR(status.st_mode)):
                return inner
        return None


def printable(name: str) -> str:
    """A file name on one line, with whatever is not text spelled out."""
    return visible(name).replace("\n", "\\n")


def _only_for_root(path: Path) -> bool:
    """Whether it is in /etc and closed to ordinary users, which does not stop us when we are root."""
    if not is_within(path, "/etc"):
        return False
    try:
        statuses = [look(part) for part in (path, *path.parents)]
    except OSError:
        return True
    return any(status and not status.st_mode & stat.S_IROTH for status in statuses)


def _may_hold(path: Path, sign: bytes) -> bool:
    try:
        with open_file(Path(os.path.realpath(path))) as file:
            return bool(re.search(sign, file.read(_SNIFFED_BYTES)))
    except FileNotFoundError:
        return path.suffix == ".key" or "key" in path.stem.casefold()
    except OSError as error:
        return isinstance(error, PermissionError)
