"""Commands as plain processes: on the host, or when the user says that something else is the boundary."""

import asyncio
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.sandbox.backend import Launch, View
from safe_agent.sandbox.streams import host_socket

# The watcher's input is a pipe that only we hold open. So the group ends even if we are killed.
_WATCHED = 'exec 3<&0 </dev/null; (trap "" TERM; read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-'
_GRACE = 0.3  # seconds for a command to tidy up, such as git its lock files


class ProcessGroup:
    """A command in a session of its own, so with no controlling terminal."""

    def __init__(self, launch: Launch, output: int) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", *launch.argv],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=launch.cwd,
            env=launch.env,
            start_new_session=True,
        )
        self._killed = False
        self.lost: Sequence[str] = ()

    async def wait(self) -> int | None:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def watch() -> None:  # not in the loop's pool, which jobs could fill for hours
            self._process.wait()
            loop.call_soon_threadsafe(ended.set)

        threading.Thread(target=watch, daemon=True).start()
        await ended.wait()
        self._signal(signal.SIGKILL)
        assert self._process.stdin
        self._process.stdin.close()
        code = self._process.returncode
        return None if self._killed else code if code >= 0 else 128 - code

    def kill(self) -> None:
        self._killed = True
        self._signal(signal.SIGTERM)
        asyncio.get_running_loop().call_later(_GRACE, self._signal, signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self._process.stdin and not self._process.stdin.closed:  # until then the watcher holds the id
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)


class Uncontained:
    """A back end that ignores the view. Seatbelt builds on it."""

    name = "off"
    contains = own_network = False
    alive = True

    def __init__(self, temp: Path) -> None:
        self._temp = temp

    async def start(self) -> None:
        """There is nothing to hold between commands."""

    def new_socket(self, ipv6: bool = False) -> socket.socket:
        return host_socket(ipv6)

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], view: View, output: int, proxy_port: int
    ) -> ProcessGroup:
        return ProcessGroup(self.launch(argv, env, view, network=True), output)

    def launch(self, argv: Sequence[str], env: Mapping[str, str], view: View, network: bool) -> Launch:
        return Launch(tuple(argv), {"HOME": str(Path.home()), "TMPDIR": str(self._temp), **env}, view.cwd)

    async def close(self) -> None:
        """Each command's group ends with the command."""
