"""The Linux back end: bubblewrap for each command, inside the namespaces that the keeper holds."""

import asyncio
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.storage import write_atomically
from safe_agent.sandbox.backend import Launch, SetupFailed, View
from safe_agent.sandbox.mounts import Arrangement, Mounts
from safe_agent.sandbox.seccomp import seccomp_filter
from safe_agent.sandbox.surroundings import Surroundings
from safe_agent.workspace.scratch import Scratch

_KEEPER = (
    *("--unshare-user", "--unshare-net", "--unshare-pid", "--as-pid-1"),
    *("--uid", "0", "--gid", "0", "--cap-add", "ALL", "--dev-bind", "/", "/", "--chdir", "/"),
)
_COMMAND = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--cap-drop", "ALL", "--new-session"),
)
_PATIENCE = 20  # seconds that the keeper may take to answer


class Bubblewrap:
    name = "bubblewrap"
    contains = own_network = True

    def __init__(self, program: str, surroundings: Surroundings, scratch: Scratch) -> None:
        self._program, self._scratch = program, scratch
        self._mounts = Mounts(surroundings)
        self._options = [*_COMMAND, "--uid", str(os.getuid()), "--gid", str(os.getgid())]
        self._filter = surroundings.home.folder / "seccomp"
        if not self._filter.exists() or self._filter.read_bytes() != seccomp_filter():
            write_atomically(self._filter, seccomp_filter())
        self._keeper: subprocess.Popen[bytes] | None = None

    async def start(self) -> None:
        await self.close()
        self._line, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("keeper.py")
        argv = [self._program, *_KEEPER, sys.executable, "-I", "-S", str(script), str(self._scratch.path)]
        env = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        with theirs:  # its complaints come down the same line, in place of "ok"
            fd = theirs.fileno()
            self._keeper = subprocess.Popen(
                argv, stdin=fd, stdout=fd, stderr=fd, env=env, start_new_session=True
            )
        self._line.settimeout(_PATIENCE)
        await self._await_first_word(self._keeper.pid)
        if (said := self._line.recv(4096)) != b"ok":
            while more := self._line.recv(4096):
                said += more
            raise SetupFailed(said.decode(errors="replace").strip() or "bubblewrap ended without a word")

    @property
    def alive(self) -> bool:
        """The keeper says nothing unasked, so a readable line is a closed one."""
        if self._keeper is None:
            return False
        watch = select.poll()
        watch.register(self._line, select.POLLIN)
        return not watch.poll(0)

    def new_socket(self, ipv6: bool = False) -> socket.socket:
        return socket.socket(fileno=self._ask(b"ipv6" if ipv6 else b"ipv4"))

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], view: View, output: int, proxy_port: int
    ) -> "_Process":
        overlays = [
            ([*map(str, layer.lowers)], str(layer.upper), str(layer.work))
            for layer in view.layers
            if layer.lowers
        ]
        mounts = self._mounts.arrange(view, self._scratch.fresh("home"))
        options = [*self._options, *mounts.options]
        for name, value in self._environment(env).items():
            options += ("--setenv", name, value)
        command = [self._program, "--args", "3", "--seccomp", "4", "--json-status-fd", "5", "--", *argv]
        with ExitStack() as stack:
            request = _in_memory(stack, marshal.dumps((command, overlays)))
            arguments = _in_memory(stack, os.fsencode("\0".join(options)) + b"\0")
            rules, status = _in_memory(stack, seccomp_filter()), _in_memory(stack, b"")
            pidfd = self._ask(b"spawn", request, output, arguments, rules, status)
            return _Process(pidfd, os.dup(status), mounts)

    def launch(self, argv: Sequence[str], env: Mapping[str, str], view: View, network: bool) -> Launch:
        # The variables travel under other names: one such as LD_PRELOAD must not act before the walls are up,
        # and a key must not show in the process list.
        pairs = self._environment(env).items()
        carried = {f"SAFE_AGENT_{number}": f"{name}={value}" for number, (name, value) in enumerate(pairs)}
        unpack = "".join(f'export "${name}"; unset {name}; ' for name in carried)
        if network:
            view = msgspec.structs.replace(
                view, readable=(*view.readable, Path("/etc/resolv.conf").resolve())
            )
        options = [
            *self._options,
            *self._mounts.arrange(view).options,
            *(() if network else ["--unshare-net"]),
        ]
        outer = ("/bin/sh", "-c", 'exec "$@" 9<"$0"', str(self._filter))
        walls = (self._program, *options, "--die-with-parent", "--seccomp", "9", "--")
        return Launch(
            (*outer, *walls, "/bin/sh", "-c", f'{unpack}exec "$@"', "sh", *argv), carried, Path("/")
        )

    async def close(self) -> None:
        keeper, self._keeper = self._keeper, None
        if keeper:
            with self._line:
                with suppress(OSError):
                    self._line.send(b"quit")
                await asyncio.to_thread(keeper.wait)

    async def _await_first_word(self, pid: int) -> None:
        """If the outer bubblewrap is killed early, the inner one waits for ever with our line open."""
        ended = os.pidfd_open(pid)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    await _readable(self._line.fileno(), ended)
        finally:
            os.close(ended)
            if self.alive:  # so it has said nothing
                with suppress(ProcessLookupError):
                    os.killpg(pid, signal.SIGKILL)

    def _environment(self, env: Mapping[str, str]) -> dict[str, str]:
        # Hard links cannot reach from the cache to the project, and uv would warn of that each time.
        return {"HOME": self._mounts.home, "TMPDIR": "/tmp", "UV_LINK_MODE": "copy", **env}

    def _ask(self, word: bytes, *fds: int) -> int:
        """This blocks for the moment that a fork takes, so that no cancellation can split it."""
        try:
            socket.send_fds(self._line, [word], fds)
            reply, given, _, _ = socket.recv_fds(self._line, 4096, 1, socket.MSG_CMSG_CLOEXEC)
        except OSError as error:
            self._line.shutdown(socket.SHUT_RD)  # a late reply would answer the next request
            raise UserError(f"The sandbox stopped answering ({error}). Run the command again.") from error
        if not given:
            raise SetupFailed(reply.decode(errors="replace") or "the sandbox has ended")
        os.set_inheritable(given[0], False)
        return given[0]


class _Process:
    def __init__(self, pidfd: int, status: int, mounts: Arrangement) -> None:
        self._pidfd: int | None = pidfd
        self._status, self._mounts = status, mounts
        self.lost: Sequence[str] = ()

    async def wait(self) -> int | None:
        assert self._pidfd is not None
        await _readable(self._pidfd)
        reports = os.pread(self._status, 4096, 0).splitlines()
        os.close(self._status)
        os.close(self._pidfd)
        self._pidfd = None
        self.lost = self._mounts.tidy()
        # Bubblewrap reports an exit code only for a command that it really started.
        codes = [msgspec.json.decode(report)["exit-code"] for report in reports if b'"exit-code"' in report]
        return int(codes[0]) if codes else None

    def kill(self) -> None:
        if self._pidfd is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, signal.SIGKILL)


def _in_memory(stack: ExitStack, data: bytes) -> int:
    fd = os.memfd_create("safe-agent")
    stack.callback(os.close, fd)
    os.pwrite(fd, data, 0)
    return fd


async def _readable(*fds: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    for fd in fds:
        loop.add_reader(fd, ready.set)
    try:
        await ready.wait()
    finally:
        for fd in fds:
            loop.remove_reader(fd)
