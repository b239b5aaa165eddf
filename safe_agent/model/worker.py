"""The model worker's process, the only one that imports litellm.

Its standard input is a socket. With no arguments that is one run's connection. With PATH INODE SECONDS it
is a listener, and this process stays warm: it reads nothing from any run, but forks a child for each.
"""

import gc
import os
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from safe_agent.model.wire import Ready, frame

_POLL_SECONDS = 0.5


def main() -> None:
    channel = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a credential helper that litellm runs inherits this
    if len(sys.argv) == 1:
        threading.Thread(target=_end_with, args=(channel.fileno(),), daemon=True).start()
        _serve(channel, _load())
    else:
        _stay_warm(channel, Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
    os._exit(0)  # an orderly exit from litellm takes most of a second


def _end_with(connection: int) -> None:
    """A run that ends during the import does not leave the import running."""
    poller = select.poll()
    poller.register(connection, select.POLLHUP)
    poller.poll()
    os._exit(0)


def _load() -> ModuleType | str:
    """The module that serves a run, or why it cannot be imported."""
    gc.disable()
    try:
        from safe_agent.model import serving
    except Exception as error:
        return f"litellm cannot be loaded ({type(error).__name__}: {error}). Install safe-agent again."
    gc.freeze()  # the collector would walk, and in a fork copy, 200 MiB that never become garbage
    gc.enable()
    return serving


def _serve(connection: socket.socket, serving: ModuleType | str) -> None:
    if isinstance(serving, str):
        connection.sendall(frame(Ready(serving)))
    else:
        serving.serve(connection)


def _stay_warm(listener: socket.socket, path: Path, inode: int, seconds: float) -> None:
    def wanted() -> bool:
        with suppress(OSError):
            return path.stat().st_ino == inode  # removing the socket is how it is told to stop
        return False

    serving = _load()
    children: set[int] = set()
    last_used, rehearsed = time.monotonic(), False
    while wanted() and time.monotonic() < last_used + seconds + _POLL_SECONDS:
        if _readable(listener, _POLL_SECONDS if rehearsed else 0):
            children.add(_fork(listener, serving, rehearsed))
        elif isinstance(serving, str):
            break
        elif not rehearsed:  # only now, so that the run that waited for the import does not wait for this
            serving.rehearse()
            gc.freeze()
            rehearsed = True
        if children:
            last_used = time.monotonic()
            children = {child for child in children if not os.waitpid(child, os.WNOHANG)[0]}
    if wanted():
        path.unlink(missing_ok=True)


def _readable(channel: socket.socket, seconds: float) -> bool:
    return bool(select.select([channel], [], [], seconds)[0])


def _fork(listener: socket.socket, serving: ModuleType | str, rehearsed: bool) -> int:
    with listener.accept()[0] as connection:
        if child := os.fork():
            return child
        try:
            listener.close()
            if rehearsed and not isinstance(serving, str) and not _readable(connection, 0):
                serving.rehearse()  # while the app still starts, copy the pages that a request will write to
            _serve(connection, serving)
        finally:
            os._exit(0)


if __name__ == "__main__":
    main()
