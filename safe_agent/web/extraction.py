"""Main-text extraction, in a process of its own.

Parsing hostile HTML can take quadratic time in native code, which no thread could be made to stop. The
process also gets none of our keys.
"""

import asyncio
import math
import re
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import resiliparse

from safe_agent.core.errors import UserError
from safe_agent.web.transport import Response

_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_TEXT_TYPE = r"text/.*|application/(.*\+)?(json|xml|javascript|toml|(x-)?yaml|x-sh)"


@asynccontextmanager
async def extractor(seconds: float) -> AsyncIterator[Process]:
    """Enter this before fetching, so that the process starts while the network is waited for."""
    program = Path(__file__).with_name("extractor.py")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-SP", program, str(math.ceil(seconds))),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        cwd="/",
        env={"PYTHONPATH": str(Path(resiliparse.__file__).parents[1])},
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def extract(process: Process, response: Response) -> tuple[str, str]:
    """The page's title and text."""
    html = response.media_type in _HTML_TYPES
    if not html and not re.fullmatch(_TEXT_TYPE, response.media_type):
        raise UserError("it is not HTML or text, and other formats, such as PDF, are not read")
    heading = f"{'html' if html else 'text'} {''.join(response.charset.split())}\n"
    output, _ = await process.communicate(heading.encode() + response.body)
    if process.returncode:
        raise UserError("its text could not be extracted within the limits of time and memory")
    title, _, text = output.decode().partition("\n")
    return title, text
