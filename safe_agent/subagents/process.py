"""The child's process, seen from a parent that expects it to crash, hang or flood."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.storage import encode
from safe_agent.subagents.wire import Ask, Finished, Ran, Replied, Run, Start

# By name, since the loop sits in a layer above. With -P, no module of the project can stand in for ours.
COMMAND = (sys.executable, "-P", "-m", "safe_agent.agent.child")
LINE_LIMIT = 32 << 20  # bytes; a line carries the child's whole conversation, images included

# What Python needs to find its packages. No key is among these.
_ENVIRONMENT = (
    "HOME",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "PYTHONPYCACHEPREFIX",
    "LD_LIBRARY_PATH",
)


class ChildProcess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._stdin = cast(asyncio.StreamWriter, process.stdin)
        self._stdout = cast(asyncio.StreamReader, process.stdout)
        self._last_words = asyncio.create_task(_tail(cast(asyncio.StreamReader, process.stderr)))

    async def send(self, record: Start | Replied | Ran) -> None:
        with suppress(ConnectionError):  # the next `receive` says how it died
            self._stdin.write(encode(record) + b"\n")
            await self._stdin.drain()

    async def receive(self) -> Ask | Run | Finished:
        try:
            line = await self._stdout.readuntil()
            return cast(Ask | Run | Finished, msgspec.json.decode(line, type=Ask | Run | Finished))
        except asyncio.IncompleteReadError:
            cause = (await self._last_words).strip().rpartition("\n")[2]
            code = await self._process.wait()
            ending = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
            raise UserError(f"its process {ending}. {cause}".strip()) from None
        except asyncio.LimitOverrunError:
            raise UserError(f"it sent more than {LINE_LIMIT >> 20} MiB at once.") from None
        except (ValueError, RecursionError) as error:
            raise UserError(f"it sent something unreadable ({error}).") from None

    async def stop(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._stdin.close()
        # asyncio counts a process as ended only once its pipes are drained.
        await asyncio.gather(_tail(self._stdout), self._process.wait())


@asynccontextmanager
async def child_process() -> AsyncIterator[ChildProcess]:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *COMMAND,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        cwd="/",
        env={name: os.environ[name] for name in _ENVIRONMENT if name in os.environ},
        start_new_session=True,  # away from the user's terminal
        limit=LINE_LIMIT,
    )
    child = ChildProcess(process)
    try:
        yield child
    finally:
        await child.stop()


async def _tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(1 << 16):
        tail = (tail + chunk)[-500:]
    return tail.decode(errors="replace")
