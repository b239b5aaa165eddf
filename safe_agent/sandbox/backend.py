"""What every way of running a command offers, and the view of the files that it is asked for."""

import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record


class Layer(Protocol):
    """A private stand-in for `target`: an overlay on the `lowers`, or without them `upper` alone."""

    @property
    def target(self) -> Path: ...
    @property
    def upper(self) -> Path: ...
    @property
    def work(self) -> Path | None: ...
    @property
    def lowers(self) -> Sequence[Path]: ...


class View(Record):
    """What a command sees besides the system, the toolchains and /tmp. The deepest entry for a path wins."""

    cwd: Path
    layers: Sequence[Layer] = ()
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    stand_ins: Mapping[Path, Path] = {}  # what to show in place of a hidden file, if not an empty one


class Launch(Record):
    """How to start a program: pass these to any subprocess call."""

    argv: tuple[str, ...]
    env: dict[str, str]
    cwd: Path


class SetupFailed(UserError):
    """The sandbox around a command could not be built, so the command never ran."""


class Process(Protocol):
    lost: Sequence[str]  # once it has ended: what it wrote in its throwaway home folder

    async def wait(self) -> int | None:
        """The exit code, once all that it started has ended too. None if it never ran or was killed."""

    def kill(self) -> None: ...


class Backend(Protocol):
    name: str  # as the status line shows it
    contains: bool
    own_network: bool  # whether its loopback is separate from the machine's

    async def start(self) -> None:
        """Raises `UserError`. It may be called again once `alive` is false."""

    @property
    def alive(self) -> bool: ...

    def new_socket(self, ipv6: bool = False) -> socket.socket:
        """A new TCP socket on the network that commands have."""

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], view: View, output: int, proxy_port: int
    ) -> Process:
        """Start a command with no input and no terminal, writing to the `output` descriptor."""

    def launch(self, argv: Sequence[str], env: Mapping[str, str], view: View, network: bool) -> Launch:
        """How somebody else can start a contained program. The view has no layers."""

    async def close(self) -> None: ...
