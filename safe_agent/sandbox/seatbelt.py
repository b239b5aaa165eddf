"""The macOS back end. Seatbelt has no mounts, so commands run direct, under a profile made from the view."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from safe_agent.core.storage import private_folder
from safe_agent.sandbox.backend import Launch, View
from safe_agent.sandbox.surroundings import Surroundings
from safe_agent.sandbox.uncontained import ProcessGroup, Uncontained

PROGRAM = "/usr/bin/sandbox-exec"

# No keychain, clipboard, Launch Services or Apple events: of the system's services, only user lookup.
_BASE = r"""(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom") (subpath "/System/Volumes/Preboot/Cryptexes"))
(allow file-read* file-write* file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
"""
_OPEN_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent"))
"""


class Seatbelt(Uncontained):
    name = "seatbelt"
    contains = True

    def __init__(self, surroundings: Surroundings, open_ports: Callable[[], Iterable[int]]) -> None:
        super().__init__(surroundings.temp)
        self._surroundings, self._open_ports = surroundings, open_ports
        self._home = private_folder(surroundings.home.folder / "home")
        real_home = Path.home()
        toolchains = {
            str(path.relative_to(real_home)): path
            for path in surroundings.readable
            if path.is_relative_to(real_home)
        }
        for name, destination in (surroundings.home.links | toolchains).items():
            link = self._home / name
            if link.parent.resolve() == link.parent:  # never write through an earlier link
                with suppress(FileExistsError):
                    (private_folder(link.parent) / link.name).symlink_to(destination)

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], view: View, output: int, proxy_port: int
    ) -> ProcessGroup:
        # Loopback is the machine's own here, so only the ports that the user named may be reached.
        ports = (proxy_port, *self._open_ports())
        network = "".join(f'(allow network-outbound (remote ip "localhost:{port}"))\n' for port in ports)
        return ProcessGroup(self._launch(argv, env, view, network), output)

    def launch(self, argv: Sequence[str], env: Mapping[str, str], view: View, network: bool) -> Launch:
        return self._launch(argv, env, view, _OPEN_NETWORK if network else "")

    def _launch(self, argv: Sequence[str], env: Mapping[str, str], view: View, network: str) -> Launch:
        around, private = self._surroundings, self._surroundings.home
        read = "(allow file-read* (subpath {0}))(deny file-write* (subpath {0}))"
        write = "(allow file-read* file-write* (subpath {0}))"
        hide = "(deny file-read* file-write* (subpath {0}))"
        entries = [
            *((path, read) for path in (*around.readable, private.settings, self._home)),
            *((path, write) for path in (around.temp, private.caches, *view.writable)),
            *((path, read) for path in view.readable),
            *((path, hide) for path in (*around.hidden, *view.hidden)),
        ]
        # The last rule that matches wins, so the deepest path comes last. Paths are parameters, never text.
        rules = sorted(((Path(os.path.realpath(p)), rule) for p, rule in entries), key=lambda e: e[0].parts)
        rules += ((path, "(deny file-write-unlink (literal {0}))") for path in view.writable)
        profile = "\n".join(rule.format(f'(param "P{n}")') for n, (_, rule) in enumerate(rules))
        parameters = (f"-DP{n}={path}" for n, (path, _) in enumerate(rules))
        wrapped = (PROGRAM, "-p", f"{_BASE}{network}{profile}", *parameters, "--", *argv)
        return Launch(wrapped, {"HOME": str(self._home), "TMPDIR": str(around.temp), **env}, view.cwd)
