"""A live session with one server. The only importer of the MCP SDK, which takes most of a second to load."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, TextIO

import httpx2
import msgspec
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client import stdio
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Image, ToolSpec
from safe_agent.core.settings.mcp import McpServer
from safe_agent.core.text import shorten
from safe_agent.sandbox.backend import Launch
from safe_agent.tools.base import OUTPUT_LIMIT, Outcome

for _name in ("mcp", "client"):  # the SDK would print tracebacks over the screen
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False
stdio.PROCESS_TERMINATION_TIMEOUT = 0.5  # how long a server that ignores the end of its input delays our exit

_MOST_TOOLS = 500
_LARGEST_TOOL = 50_000  # bytes of description and schema
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LARGEST_IMAGE = 5_000_000  # in base64, as providers count
_MOST_IMAGES = 8


class Disconnected(UserError):
    pass


class Session:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def tools(self) -> list[ToolSpec]:
        if self._client.server_capabilities.tools is None:
            return []
        tools: dict[str, ToolSpec] = {}
        cursor = None
        for _ in range(_MOST_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            tools |= {t.name: ToolSpec(t.name, t.description or "", t.input_schema) for t in page.tools}
            if len(tools) > _MOST_TOOLS or not (cursor := page.next_cursor):
                break
        if cursor or len(tools) > _MOST_TOOLS:
            raise UserError(f"It offers more than the limit of {_MOST_TOOLS} tools.")
        if any(len(msgspec.json.encode(tool)) > _LARGEST_TOOL for tool in tools.values()):
            raise UserError(f"One of its tools has a description over the limit of {_LARGEST_TOOL:,} bytes.")
        return sorted(tools.values(), key=lambda tool: tool.name)  # a steady order keeps the prompt cached

    async def call(
        self, name: str, arguments: dict[str, Any], timeout: float, show: Callable[[str], None]
    ) -> Outcome:
        async def progressed(progress: float, total: float | None, message: str | None) -> None:
            show(f"{message or f'{progress:g}'}\n")

        try:
            async with asyncio.timeout(timeout):
                result = await self._client.call_tool(name, arguments, progress_callback=progressed)
        except TimeoutError as error:
            raise UserError(
                f"No answer within {timeout:g} s. The call may still have had its effect."
            ) from error
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                raise Disconnected(
                    "The server stopped. The call may or may not have had its effect."
                ) from error
            raise UserError(f"The server answered with an error: {error}") from error
        except (ValueError, RuntimeError) as error:
            raise UserError(f"The server's answer cannot be used: {error}") from error
        return _outcome(result)


@asynccontextmanager
async def connect(
    server: McpServer, launch: Launch | None, errors: bytearray, tools_changed: Callable[[], None]
) -> AsyncIterator[Session]:
    """`launch` starts a stdio server, and `errors` gets the end of what it writes to stderr."""

    async def heard(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            tools_changed()

    async with AsyncExitStack() as stack:
        if launch:
            command, *arguments = launch.argv
            process = StdioServerParameters(command=command, args=arguments, env=launch.env, cwd=launch.cwd)
            transport = stdio.stdio_client(process, stack.enter_context(_tail(errors)))
        elif server.transport == "sse":
            transport = sse_client(server.url, server.headers)
        else:
            http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(None, connect=10))
            transport = streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
        # Checking results would run the server's own schema, patterns and all, on the app's event loop.
        client = Client(transport, message_handler=heard, cache=None, validate_tool_results=False)
        yield Session(await stack.enter_async_context(client))


@contextmanager
def _tail(kept: bytearray) -> Iterator[TextIO]:
    def drain() -> None:
        kept[:] = (kept + (reading.read(1 << 16) or b""))[-8000:]

    loop, (read_end, write_end) = asyncio.get_running_loop(), os.pipe()
    os.set_blocking(read_end, False)
    with open(read_end, "rb", buffering=0) as reading, open(write_end, "w") as writing:
        loop.add_reader(reading, drain)
        try:
            yield writing
        finally:
            loop.remove_reader(reading)
            drain()


def _outcome(result: types.CallToolResult) -> Outcome:
    texts: list[str] = []
    images: list[Image] = []
    for block in result.content:
        match block:
            case (
                types.TextContent(text=text)
                | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
            ):
                texts.append(text)
            case types.ImageContent(mime_type=kind, data=data) if (
                kind in _IMAGE_TYPES and len(data) <= _LARGEST_IMAGE and len(images) < _MOST_IMAGES
            ):
                images.append(Image(kind, data))
            case types.ResourceLink():
                texts.append(f"[Resource {block.name}: {block.uri}]")
            case _:
                texts.append(f"[Content of type {block.type} is left out.]")
    if not texts and result.structured_content is not None:
        texts.append(msgspec.json.encode(result.structured_content).decode())
    text = "\n".join(texts)
    if len(text) > OUTPUT_LIMIT:
        text = f"{shorten(text, OUTPUT_LIMIT)}\n[Ask the tool for less to see the rest.]"
    return Outcome(text, result.is_error, tuple(images))
