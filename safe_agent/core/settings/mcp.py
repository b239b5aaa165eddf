"""The `[mcp.NAME]` tables."""

from typing import Annotated, Literal

from msgspec import Meta

from safe_agent.core.settings.section import Section


class McpServer(Section):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    contained: bool = True
    network: bool = False  # for a contained server
    readable: list[str] = []  # more paths that a contained server may read
    cwd: str = "~"  # for an uncontained server, which must not find its code in the project by accident
    url: str = ""
    headers: dict[str, str] = {}
    transport: Literal["http", "sse"] = "http"
    enabled: bool = True
    wait: Annotated[float, Meta(ge=0)] = 5  # seconds that the first request waits for it to start
    timeout: Annotated[float, Meta(gt=0)] = 300  # seconds for one call

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url) and self.enabled:
            raise ValueError("An MCP server needs either `command` or `url`")
