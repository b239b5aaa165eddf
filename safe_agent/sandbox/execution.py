"""One running command: its process, its output and its way to the network."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence

from safe_agent.sandbox.backend import Backend, View
from safe_agent.sandbox.egress import Egress, Request
from safe_agent.sandbox.environment import through_proxy
from safe_agent.sandbox.output import Output, readable
from safe_agent.sandbox.streams import Listener, Stream

_LIVE_EVERY = 0.1  # seconds
_LIVE_BYTES = 8000  # at most this much of the newest output is shown each time
_LAST_READS = 16  # empties any pipe, and still ends if something that left the group keeps writing


class Execution:
    def __init__(
        self,
        backend: Backend,
        argv: Sequence[str],
        env: Mapping[str, str],
        view: View,
        output: Output,
        request: Request,
        private_addresses: Sequence[str],
    ) -> None:
        self.output, self.egress = output, Egress(request)
        self.progress: Callable[[str], None] | None = None
        self.contained, self.killed = backend.contains, False
        self._private_addresses = private_addresses
        self._loop = asyncio.get_running_loop()
        self._live = b""
        self._showing: asyncio.TimerHandle | None = None
        self._proxy = Listener(backend.new_socket(), 0, self._serve) if backend.contains else None
        self._pipe, theirs = os.pipe()
        try:
            port = self._proxy.port if self._proxy else 0
            self.process = backend.spawn(
                argv, {**env, **(through_proxy(port) if port else {})}, view, theirs, port
            )
        except BaseException:
            self._release()
            raise
        finally:
            os.close(theirs)
        os.set_blocking(self._pipe, False)
        self._loop.add_reader(self._pipe, self._read)
        self.ended = self._loop.create_task(self._watch())  # gives the exit code, or None

    async def wait(self, seconds: float) -> bool:
        """Whether it ended in that time. The clock stands still while the user is asked about a host."""
        deadline = time.monotonic() + seconds - self.egress.waited
        while not self.ended.done() and (left := deadline + self.egress.waited - time.monotonic()) > 0:
            await asyncio.wait([self.ended], timeout=max(left, 0.05))
        return self.ended.done()

    async def stop(self) -> None:
        if not self.ended.done():
            self.killed = True
            self.process.kill()
            await asyncio.wait([self.ended])

    async def _serve(self, client: Stream) -> None:
        from safe_agent.sandbox.proxy import serve

        await serve(client, self.egress, self._private_addresses)

    async def _watch(self) -> int | None:
        try:
            return await self.process.wait()
        finally:
            self.process.kill()
            for _ in range(_LAST_READS):
                if not self._read():
                    break
            self._release()

    def _read(self) -> bool:
        try:
            data = os.read(self._pipe, 1 << 16)
        except BlockingIOError:
            return False
        if not data:
            self._loop.remove_reader(self._pipe)
            return False
        self.output.add(data)
        if self.progress:
            self._live += data
            if len(self._live) > _LIVE_BYTES:
                self._live = self._live[-_LIVE_BYTES:].partition(b"\n")[2]
            self._showing = self._showing or self._loop.call_later(_LIVE_EVERY, self._show)
        return True

    def _show(self) -> None:
        self._showing = None
        lines, end, self._live = self._live.rpartition(b"\n")
        if end and self.progress:
            self.progress(readable(lines + end))

    def _release(self) -> None:
        self._loop.remove_reader(self._pipe)
        os.close(self._pipe)
        if self._showing:
            self._showing.cancel()
        if self._proxy:
            self._proxy.close()
        self.egress.close()
        self.output.close()
