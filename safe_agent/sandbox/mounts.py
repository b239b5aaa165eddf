"""A view of the files, as bubblewrap's mount options."""

import asyncio
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from safe_agent.sandbox.backend import View
from safe_agent.sandbox.surroundings import Surroundings
from safe_agent.workspace.entries import listing, pinned, remove, walk

_OURS = "/run/safe-agent"

_Table = dict[str, tuple[str, ...]]  # where a mount goes -> the options that make it


class Mounts:
    """The root starts empty and read-only: a command sees only what is put there."""

    def __init__(self, surroundings: Surroundings) -> None:
        private, spelled = surroundings.home, str(Path.home())
        self.home = os.path.realpath(spelled) if spelled != "/" else "/home/user"
        self._temp = surroundings.temp
        self._hidden = [str(path) for path in surroundings.hidden]
        self._empty = private.settings / "empty"
        self._empty.touch()
        self._real: Callable[[str], str] = lru_cache(4096)(os.path.realpath)
        self._fixed: _Table = {
            "/dev": ("--dev",),
            "/proc": ("--proc",),
            "/tmp": ("--bind", str(self._temp)),
            self.home: ("--tmpfs",),
            f"{_OURS}/caches": ("--bind", str(private.caches)),
            f"{_OURS}/settings": ("--ro-bind", str(private.settings)),
        }
        self._links = {"/var/tmp": "/tmp"} | {
            f"{self.home}/{name}": f"{_OURS}/{path.relative_to(private.folder)}"
            for name, path in private.links.items()
        }
        if spelled not in ("/", self.home):
            self._links[spelled] = self.home
        for real, path in sorted((os.path.realpath(path), str(path)) for path in surroundings.readable):
            if not _shows_host(self._fixed, real):
                self._fixed[real] = ("--ro-bind-try", real)
            if path.startswith(f"{spelled}/"):
                path = self.home + path.removeprefix(spelled)
            if path != real:
                self._links[path] = real

    def arrange(self, view: View, home: Path | None = None) -> "Arrangement":
        """With an empty folder as `home`, it can be told afterwards what was written there."""
        own_home = {self.home: ("--bind", str(home))} if home else {}
        table = self._fixed | own_home | {str(path): ("--bind-try", str(path)) for path in view.writable}
        table |= {str(path): ("--ro-bind-try", str(path)) for path in view.readable}
        # The keeper mounts an overlay on its work folder.
        table |= {str(it.target): ("--bind", str(it.work if it.lowers else it.upper)) for it in view.layers}
        copies = {str(layer.target): layer.upper for layer in view.layers if not layer.lowers}
        anchors = self._anchors(table)
        table |= dict.fromkeys(anchors, ("--tmpfs",))
        table |= self._masks(table, view)
        table |= self._free_links(table, copies, own_home.get(self.home, ()))
        ordered = sorted(table, key=lambda target: target.split("/"))
        options = [word for target in ordered for word in (*table[target], target)]
        options += (word for path in (*anchors, "/") for word in ("--remount-ro", path))
        return Arrangement([*options, "--chdir", str(view.cwd)], _placeholders(table, copies), home)

    def _anchors(self, table: _Table) -> list[str]:
        """Mount points under /tmp go on a tmpfs, because commands can plant links in the temp folder."""
        if table["/tmp"] != self._fixed["/tmp"]:
            return []
        names = {target.split("/")[2] for target in table if target.startswith("/tmp/")}
        for name in names:
            if (self._temp / name).is_symlink():
                (self._temp / name).unlink()
        return [f"/tmp/{name}" for name in names if f"/tmp/{name}" not in table]

    def _masks(self, table: _Table, view: View) -> _Table:
        """Cover the secrets and sockets that a bind would show. A read-only socket still connects."""
        masked = dict(table)
        for path in sorted([*self._hidden, *map(str, view.hidden), *map(self._real, _sockets())]):
            if _shows_host(masked, path):
                with suppress(OSError):
                    mode = os.lstat(path).st_mode
                    if stat.S_ISDIR(mode):
                        masked[path] = ("--perms", "0500", "--tmpfs")
                    elif not stat.S_ISLNK(mode):
                        masked[path] = ("--ro-bind", str(view.stand_ins.get(Path(path), self._empty)))
        return masked

    def _free_links(self, table: _Table, copies: dict[str, Path], home: tuple[str, ...]) -> _Table:
        """A link gives way to any mount on its path, so that bubblewrap never follows one into a cache."""
        targets = "".join(f"\0{target}/" for target in table)
        free: _Table = {}
        for path, destination in self._links.items():
            holder = _holder(table, path)
            if holder in copies:
                room = not os.path.lexists(f"{copies[holder]}{path.removeprefix(holder)}")
            else:
                room = not holder or table[holder] in (("--tmpfs",), home)
            if room and f"\0{path}/" not in targets and not _holder(free, path):
                free[path] = ("--symlink", destination)
        return free


class Arrangement:
    def __init__(
        self, options: list[str], placeholders: Iterable[tuple[Path, str]], home: Path | None
    ) -> None:
        self._home = home
        self.options, self._placeholders = options, sorted(set(placeholders), reverse=True)

    def tidy(self) -> list[str]:
        """Returns what is lost with the home folder, leaving out the dot folders that tools fill."""
        self._remove_placeholders()
        if not self._home:
            return []
        visible = (
            item
            for item in listing(self._home)
            if not item.is_dir(follow_symlinks=False) or item.name[0] != "."
        )
        lost = [f"~/{item.name}" for item in visible if _holds_data(item)]
        asyncio.get_running_loop().run_in_executor(None, remove, self._home)
        return sorted(lost)

    def _remove_placeholders(self) -> None:
        """In a private copy, our mount points and links would count as changes."""
        for path, link in self._placeholders:
            with suppress(OSError), pinned(path) as alias:
                status = alias.lstat()
                if stat.S_ISDIR(status.st_mode):
                    alias.rmdir()
                elif os.readlink(alias) == link if link else not status.st_size:
                    alias.unlink()


def _holds_data(item: os.DirEntry[str]) -> bool:
    """Our own mount points are empty."""
    inside = walk(item.path) if item.is_dir(follow_symlinks=False) else [item]
    return any(it.is_file(follow_symlinks=False) and it.stat().st_size for it in inside)


def _placeholders(table: _Table, copies: dict[str, Path]) -> Iterator[tuple[Path, str]]:
    """What bubblewrap will create in the copies, each with its destination if it is a link."""
    for target, how in table.items() if copies else ():
        if (holder := _holder(table, os.path.dirname(target))) in copies:
            path = Path(f"{copies[holder]}{target.removeprefix(holder)}")
            link = how[1] if how[0] == "--symlink" else ""
            while not os.path.lexists(path):
                yield path, link
                path, link = path.parent, ""


def _holder(table: _Table, path: str) -> str:
    """The deepest mount at or above the path, or nothing."""
    while path and path not in table:
        path = path.rpartition("/")[0]
    return path


def _shows_host(table: _Table, path: str) -> bool:
    holder = _holder(table, path)
    return table.get(holder, ())[-1:] == (holder,)


def _sockets() -> set[str]:
    """The socket files that programs on this machine have bound."""
    with open("/proc/net/unix", "rb") as table:
        names = set(re.findall(rb"(?m)^\S+:(?: +\w+){6} (/.*)$", table.read()))
    return set(map(os.fsdecode, names))
