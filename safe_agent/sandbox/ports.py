"""Loopback ports that the user has opened between the sandbox and the machine."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.sandbox.backend import Backend
from safe_agent.sandbox.streams import CHUNK, Listener, Stream, host_socket, join

Direction = Literal["publish", "service"]  # the browser reaches in; a command reaches out


class Forward(Record):
    name: str
    port: int
    direction: Direction


class Ports:
    def __init__(self) -> None:
        self.forwards: dict[int, Forward] = {}
        self.problems: dict[int, str] = {}  # why a forward is not open
        self._listeners: dict[int, Listener] = {}

    @property
    def service_connections(self) -> int:
        """How often commands have reached out so far."""
        reaching_out = (port for port in self._listeners if self.forwards[port].direction == "service")
        return sum(self._listeners[port].accepted for port in reaching_out)

    def open(self, backend: Backend, forward: Forward) -> None:
        """A failure is kept in `problems`. One number goes one way, or a connection would run in circles."""
        self.remove(forward.port)
        self.forwards[forward.port] = forward
        if not backend.own_network:
            return
        inward = forward.direction == "publish"
        near, far = (host_socket, backend.new_socket) if inward else (backend.new_socket, host_socket)
        try:
            self._listeners[forward.port] = Listener(near(), forward.port, partial(_relay, far, forward.port))
        except OSError as error:
            self.problems[forward.port] = f"Cannot listen on port {forward.port}: {error.strerror}."

    def remove(self, port: int) -> None:
        self.forwards.pop(port, None)
        self.problems.pop(port, None)
        if listener := self._listeners.pop(port, None):
            listener.close()

    def close(self) -> None:
        for port in list(self.forwards):
            self.remove(port)


async def _relay(new_socket: Callable[[bool], socket.socket], port: int, near: Stream) -> None:
    for address in ("127.0.0.1", "::1"):  # a server on "localhost" may have taken either
        with suppress(OSError, UserError), new_socket(":" in address) as far:
            far.setblocking(False)
            await asyncio.get_running_loop().sock_connect(far, (address, port))
            await join(near, await asyncio.open_connection(sock=far.dup(), limit=CHUNK))
            return
