"""The configured MCP servers and their tools."""

from typing import Any

from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit
from safe_agent.tools.base import Tool


class McpServers:
    def __init__(self, project: Project, sandbox: Any, emit: Emit) -> None:
        self._tools: dict[str, Tool[Any]] = {}

    def tools(self) -> dict[str, Tool[Any]]:
        return self._tools

    async def reload(self) -> list[str]:
        return []

    async def settled(self) -> None:
        """Wait, for a short while, for the servers that are still starting."""

    async def close(self) -> None:
        """Stop the servers."""
