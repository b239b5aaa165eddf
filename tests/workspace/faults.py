"""Landings, undos and recoveries that are killed or run out of disk. Each round checks all or nothing."""

import errno
import os
import random
import signal
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

from safe_agent.workspace.workspace import Workspace
from tests.support import write_files
from tests.workspace.support import open_project, snapshot, undo

_EVENTS = ("open", "os.rename", "os.link", "os.symlink", "os.mkdir", "os.remove", "os.rmdir", "os.truncate")
_BEFORE = {
    **{f"src/{number}.txt": f"old {number}\n" for number in range(4)},
    "gone/deep/a": "a",
    "gone/b": "b",
    "turns/inner": "x",
    "grows": "y",
    "build/old.o": "o",
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/refs/heads/main": "1" * 40,
    ".git/objects/keep": "",
}


def stage_by_hand(workspace, size=10):
    """Fill the upper layer as an overlay would, with one change of every kind."""
    stage = workspace.stage()
    upper = stage.views[0].upper
    new = {f"src/{number}.txt": f"{number}" * size for number in range(2, 7)}
    new |= {"turns": "a file now", "grows/inner": "z", ".git/refs/heads/main": "2" * 40}
    write_files(upper, new | {f"node_modules/p/{number}.js": "j" * size for number in range(3)})
    (upper / "link").symlink_to("src/2.txt")
    for name in ("gone", "build", "src/0.txt"):
        os.mknod(upper / name, stat.S_IFCHR, 0)
    return stage.collect()


def _in_child(root, action, limit):
    """Run `action` in a process that is killed before its file operation number `limit`.

    Returns how many it made, or None if it was killed.
    """
    made, (reader, writer) = [0], os.pipe()

    def count(event, arguments):
        if event in _EVENTS and not (event == "open" and str(arguments[0]) in root.parts):
            made[0] += 1
            if made[0] == limit:
                os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            action(Workspace(open_project(root)), lambda: sys.addaudithook(count))
            os.write(writer, b"%d" % made[0])
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    os.close(writer)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
    with open(reader, "rb") as file:
        return int(file.read() or 0) or None


def _land(workspace, arm):
    changes = stage_by_hand(workspace)
    arm()
    workspace.land(changes)


def _undo(workspace, arm):
    arm()
    undo(workspace)


def _recover(workspace, arm):
    workspace.scratch.sweep()
    arm()
    workspace.history.recover()


def kills(folder, wanted, seed=0):
    """Kill `wanted` landings and undos, and some of the recoveries after them. Returns how they ended."""
    rng, ends = random.Random(seed), Counter()
    write_files(model := folder / "model", _BEFORE)
    before, length = snapshot(model), {_land: _in_child(model, _land, 0)}
    after, length[_undo] = snapshot(model), _in_child(model, _undo, 0)
    while ends["kills"] < wanted:
        write_files(root := folder / f"round{ends.total()}", _BEFORE)
        workspace, undoing = Workspace(open_project(root)), rng.random() < 0.4
        if undoing:
            workspace.land(stage_by_hand(workspace))
        action = _undo if undoing else _land
        assert _in_child(root, action, rng.randint(1, length[action] - 5)) is None
        ends["kills"] += 1
        ends["recoveries killed too"] += _in_child(root, _recover, rng.randint(1, 100)) is None
        workspace.start()
        found = snapshot(root)
        assert found in (before, after), found.items() ^ before.items()
        ends["finished" if (found == after) != undoing else "rolled back"] += 1
        if found == after:
            undo(workspace)
            assert snapshot(root) == before
        workspace.close()
    return ends


def full_disk(folder, disk):
    """Land with ever more room on the file system at `disk`, until it fits."""
    ends, size = Counter(), 9000
    for room in range(0, 100 * 4096, 4096):
        write_files(root := folder / f"round{room}", _BEFORE)
        before, workspace = snapshot(root), Workspace(open_project(root))
        changes = stage_by_hand(workspace, size)
        free = os.statvfs(disk)
        (disk / "filler").write_bytes(bytes(max(0, free.f_bavail * free.f_frsize - room)))
        try:
            workspace.land(changes)
        except OSError as error:
            assert error.errno == errno.ENOSPC, error
            assert snapshot(root) == before
            ends["refused"] += 1
        else:
            assert (root / "src/6.txt").stat().st_size == size
            ends["landed"] += 1
        (disk / "filler").unlink()
        workspace.close()
        if ends["landed"]:
            undo(workspace)
            assert snapshot(root) == before
            break
    return ends


def in_own_namespace(disk, code):
    """Run Python with a small file system mounted at `disk`, and return what it prints."""
    disk.mkdir(parents=True, exist_ok=True)
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    code = f"from tests.workspace.faults import *\n{code}"
    command = ["unshare", "-Urm", "sh", "-c", script, disk, sys.executable, "-c", code]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
