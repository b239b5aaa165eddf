"""The process that holds a session's namespaces, and mounts and starts each command in them.

It runs as process 1 under bubblewrap, so whatever it started ends with it. It uses the standard library
alone, to stay small enough for a quick fork. Its standard input is a socket to the app: each request is
a word and some file descriptors, and each reply is an error text, or "ok" and one descriptor.
"""

import ctypes
import marshal
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import NoReturn

_NEW_MOUNTS, _NEW_PIDS = 0x0002_0000, 0x2000_0000
_NOSUID_NODEV = 6
_FIRST_SPARE_FD = 100
_FAMILIES = {b"ipv4": socket.AF_INET, b"ipv6": socket.AF_INET6}

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, action: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: str, options: str = "") -> None:
    flags = ctypes.c_ulong(_NOSUID_NODEV)
    result = _libc.mount(kind.encode(), os.fsencode(target), kind.encode(), flags, options.encode())
    _check(result, f"mount {kind}")


def _by_descriptor(folder: str) -> str:
    """Mount options cannot hold every name, such as one with a comma."""
    return f"/proc/self/fd/{os.open(folder, os.O_PATH | os.O_DIRECTORY)}"


def _mount_overlay(lowers: list[str], upper: str, work: str) -> None:
    """On top of its own work folder. Volatile, because after a crash the upper folder is thrown away."""
    below = ":".join(map(_by_descriptor, lowers))
    above = f"upperdir={_by_descriptor(upper)},workdir={_by_descriptor(work)}"
    _mount("overlay", work, f"userxattr,volatile,lowerdir={below},{above}")


def _become_command(request: int, output: int, *passed: int) -> NoReturn:
    """Runs in the fork. The `passed` descriptors become 3, 4 and so on."""
    try:
        argv, overlays = marshal.loads(os.pread(request, os.fstat(request).st_size, 0))
        wanted = (os.open(os.devnull, os.O_RDONLY), output, output, *passed)
        for number, fd in enumerate(wanted):
            os.dup2(fd, _FIRST_SPARE_FD + number)
        for number in range(len(wanted)):
            os.dup2(_FIRST_SPARE_FD + number, number)
        os.closerange(len(wanted), _FIRST_SPARE_FD + len(wanted))
        _check(_libc.unshare(_NEW_MOUNTS), "make a mount namespace")
        _mount("proc", "/proc")
        for overlay in overlays:
            _mount_overlay(*overlay)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(argv[0], argv, {})
    except OSError as error:
        os.write(2, f"{error.strerror} {error.filename or ''}\n".encode(errors="replace"))
    finally:
        os._exit(1)


def _spawn(own_pids: int, fds: list[int]) -> int:
    """The fork is process 1 of a namespace of its own: once it has ended, so has all that it started."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    _check(_libc.unshare(_NEW_PIDS), "make a process namespace")
    try:
        if not (pid := os.fork()):
            _become_command(*fds)
    finally:
        _check(_libc.setns(own_pids, _NEW_PIDS), "leave the process namespace")
    return os.pidfd_open(pid)


def _serve(app: socket.socket) -> bytes:
    """Returns the last word, which is empty if the app died."""
    own_pids = os.open("/proc/self/ns/pid", os.O_RDONLY)
    app.send(b"ok")
    while True:
        word, fds, _, _ = socket.recv_fds(app, 16, 8)
        if word != b"spawn" and word not in _FAMILIES:
            return word
        try:
            fds.append(_spawn(own_pids, fds) if word == b"spawn" else socket.socket(_FAMILIES[word]).detach())
        except OSError as error:
            app.send(str(error.strerror).encode())
        else:
            socket.send_fds(app, [b"ok"], fds[-1:])
        for fd in fds:
            os.close(fd)


def main(scratch: str) -> None:
    """If the app dies, its `scratch` folder is removed."""
    if os.getpid() != 1:
        raise SystemExit("The keeper must be process 1 of its own namespace.")
    with suppress(ConnectionError):
        if _serve(socket.socket(fileno=0)):
            return
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)  # reaches this namespace alone
        while True:
            os.wait()
    import shutil

    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
