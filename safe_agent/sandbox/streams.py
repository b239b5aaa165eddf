"""Listening on a loopback port and joining two connections, for the proxy and the port forwards."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

CHUNK = 1 << 18
_MOST_CONNECTIONS = 200  # at once; more wait in the kernel's queue


def host_socket(ipv6: bool = False) -> socket.socket:
    return socket.socket(socket.AF_INET6 if ipv6 else socket.AF_INET)


class Listener:
    """Unlike an asyncio server it opens and closes at once, and closing it ends its connections."""

    def __init__(self, unbound: socket.socket, port: int, serve: Callable[[Stream], Awaitable[None]]) -> None:
        try:
            unbound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            unbound.bind(("127.0.0.1", port))
            unbound.listen(1024)
        except OSError:
            unbound.close()
            raise
        unbound.setblocking(False)
        self._socket, self._serve = unbound, serve
        self.port: int = unbound.getsockname()[1]
        self.accepted = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(unbound.fileno(), self._accept)

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
        for task in self._tasks:
            task.cancel()

    def _accept(self) -> None:
        with suppress(OSError):
            connection, _ = self._socket.accept()
            self.accepted += 1
            task = self._loop.create_task(self._handle(connection))
            self._tasks.add(task)
            task.add_done_callback(self._forget)
            if len(self._tasks) >= _MOST_CONNECTIONS:
                self._loop.remove_reader(self._socket.fileno())

    def _forget(self, task: asyncio.Task[None]) -> None:
        if len(self._tasks) >= _MOST_CONNECTIONS and self._socket.fileno() >= 0:
            self._loop.add_reader(self._socket.fileno(), self._accept)
        self._tasks.discard(task)

    async def _handle(self, connection: socket.socket) -> None:
        with suppress(OSError):  # the other side went away
            reader, writer = await asyncio.open_connection(sock=connection, limit=CHUNK)
            try:
                await self._serve((reader, writer))
            finally:
                writer.close()


async def pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Copy until the end, and pass the end on."""
    try:
        while data := await reader.read(CHUNK):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except (OSError, NotImplementedError):  # TLS cannot close one direction alone
        writer.close()


async def join(near: Stream, far: Stream) -> None:
    try:
        await asyncio.gather(pour(near[0], far[1]), pour(far[0], near[1]))
    finally:
        far[1].close()
