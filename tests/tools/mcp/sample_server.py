"""A real server on the MCP SDK. It speaks on stdio, or with FD over HTTP on that listening socket."""

import os
import socket
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("sample")


@server.tool(description=os.environ.get("ADD_DESCRIPTION", "Add two numbers."))
def add(a: int, b: int) -> int:
    return a + b


@server.tool(description="Say it back.")
def echo(text: str, times: int = 1) -> str:
    return text * times


@server.tool(description="Report on this process.")
def look(read: str = "", write: str = "") -> str:
    try:
        if write:
            Path(write).write_text("written")
        return Path(read).read_text() if read else f"{os.getpid()} {dict(os.environ)}"
    except OSError as error:
        raise ToolError(error.strerror) from error


@server.tool(description="Report a header of the request.")
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool(name="draw.dot", description="Draw a dot.")
def draw():
    return Image(data=b"dot", format="png")


@server.tool(description="Take a long time.")
async def linger() -> str:
    await anyio.sleep(600)
    return "late"


@server.tool(description="End this process.")
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
