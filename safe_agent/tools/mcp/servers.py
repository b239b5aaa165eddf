"""The configured MCP servers and their tools."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, Any

from safe_agent.core.events import Notice
from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.tools.base import Tool
from safe_agent.tools.mcp.definitions import definitions

if TYPE_CHECKING:
    from safe_agent.tools.mcp.server import Server


class McpServers:
    def __init__(self, project: Project, sandbox: Sandbox, emit: Emit) -> None:
        self._project, self._sandbox, self._emit = project, sandbox, emit
        self.servers: dict[str, Server] = {}

    def tools(self) -> dict[str, Tool[Any]]:
        """Those that are approved, of the servers that have started."""
        return {name: tool for server in self.servers.values() for name, tool in server.tools.items()}

    async def reload(self) -> list[str]:
        """Start, in the background, each server that is new, has changed or has failed."""
        wanted, warnings = definitions(self._project)
        stale = [s for name, s in self.servers.items() if s.problem or s.definition != wanted.get(name)]
        await self._stop(stale)
        for name in sorted(wanted.keys() - self.servers.keys()):
            from safe_agent.tools.mcp.server import Server

            self.servers[name] = Server(wanted[name], self._project, self._sandbox, self._emit)
            self.servers[name].start()
        return warnings

    async def restart(self, server: Server) -> None:
        await self._stop([server])
        await self.reload()

    async def before_turn(self) -> None:
        """A script has one chance to use its servers. A person is never kept waiting, and can ask again."""
        if not self._project.state.interactive:
            await self.settled()
        elif starting := [name for name, server in self.servers.items() if server.state == "starting"]:
            self._emit(Notice(f"MCP tools follow once these servers have started: {', '.join(starting)}."))

    async def settled(self) -> None:
        """Wait a short while, and only once, for the servers that are still starting."""
        await asyncio.gather(*(server.settled() for server in self.servers.values()))

    async def close(self) -> None:
        await self._stop(list(self.servers.values()))

    async def _stop(self, servers: list[Server]) -> None:
        await asyncio.gather(*(self.servers.pop(server.name).stop() for server in servers))
