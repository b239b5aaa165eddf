"""Main-text extraction, with each page in a process of its own.

Parsing hostile HTML can take quadratic time in native code, which no thread could be made to stop. The
processes also get none of our keys. They are forks of one, because starting Python costs more than a page.
"""

import asyncio
import math
import os
import re
import signal
import socket
import sys
from asyncio.subprocess import DEVNULL
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

import resiliparse

from safe_agent.core.errors import UserError
from safe_agent.web.transport import Response

Extract = Callable[[Response], Awaitable[tuple[str, str]]]  # gives the page's title and text

_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_TEXT_TYPE = r"text/.*|application/(.*\+)?(json|xml|javascript|toml|(x-)?yaml|x-sh)"


@asynccontextmanager
async def extractor(seconds: float) -> AsyncIterator[Extract]:
    """Enter this before fetching, so that the process starts while the network is waited for."""
    program = Path(__file__).with_name("extractor.py")
    orders, theirs = socket.socketpair()
    with orders, theirs:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-SP", program, str(math.ceil(seconds))),
            stdin=theirs.fileno(),
            stdout=DEVNULL,
            stderr=DEVNULL,
            cwd="/",
            env={"PYTHONPATH": str(Path(resiliparse.__file__).parents[1])},
            start_new_session=True,
        )
        theirs.close()
        try:
            yield partial(_extract, orders)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


async def _extract(orders: socket.socket, response: Response) -> tuple[str, str]:
    html = response.media_type in _HTML_TYPES
    if not html and not re.fullmatch(_TEXT_TYPE, response.media_type):
        raise UserError("it is not HTML or text, and other formats, such as PDF, are not read")
    heading = f"{'html' if html else 'text'} {''.join(response.charset.split())}\n"
    ours, theirs = socket.socketpair()
    output = b""
    with ours, theirs, suppress(OSError):  # a process that is gone leaves no output
        socket.send_fds(orders, [b"."], [theirs.fileno()])
        theirs.close()
        reader, writer = await asyncio.open_connection(sock=ours.dup())
        with closing(writer):
            writer.write(heading.encode() + response.body)
            writer.write_eof()
            output = await reader.read()
    if not output.endswith(b"\0"):
        raise UserError("its text could not be extracted within the limits of time and memory")
    title, _, text = output[:-1].decode().partition("\n")
    return title, text
