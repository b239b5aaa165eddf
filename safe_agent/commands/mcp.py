"""`/mcp`: the servers' state, and the approval of tools that are held back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.text import count
from safe_agent.core.verdicts import Decision, Question, Verdict

if TYPE_CHECKING:
    from safe_agent.tools.mcp.server import Server


async def _named(runtime: Runtime, name: str) -> Server:
    if name not in runtime.mcp.servers:
        raise UserError(f"Name one of the MCP servers: {', '.join(runtime.mcp.servers) or 'there are none'}.")
    await runtime.mcp.servers[name].settled()
    return runtime.mcp.servers[name]


def _runs(runtime: Runtime, server: Server) -> str:
    settings = server.definition.settings
    if settings.url:
        return settings.transport
    if not settings.contained or runtime.state.containment == "off":
        return "uncontained"
    return "contained, with network" if settings.network else "contained"


async def _status(runtime: Runtime, arguments: str) -> Reply:
    await runtime.mcp.settled()
    rows, notes = [["Server", "State", "Tools", "Runs", "From"]], []
    for server in runtime.mcp.servers.values():
        tools = f"{len(server.tools)}, and {len(server.held)} held back" if server.held else len(server.tools)
        source = ".mcp.json" if server.definition.project_file else "config.toml"
        rows.append([server.name, server.state, str(tools), _runs(runtime, server), source])
        if server.problem:
            notes.append(f"{server.name}: {server.problem}")
    if any(path.name == ".mcp.json" for path in runtime.project.trust.waiting()):
        notes.append("The servers in this project's .mcp.json load once you /trust it.")
    if not runtime.mcp.servers:
        notes.append(
            f"No MCP server is set up. Add an [mcp.NAME] table to {runtime.project.home.config_file}."
        )
    return Reply("\n".join(notes), rows if runtime.mcp.servers else ())


async def _tools(runtime: Runtime, arguments: str) -> Reply:
    server = await _named(runtime, arguments)
    rows = [[name, tool.description.strip().partition("\n")[0][:100]] for name, tool in server.tools.items()]
    rows += [[name, f"held back: {reason}"] for name, reason in server.held.items()]
    return Reply(server.problem, [["Tool", "Description"], *rows])


async def _approve(runtime: Runtime, arguments: str) -> Reply:
    server = await _named(runtime, arguments)
    waiting = [(tool, server.held[tool.name]) for tool in server.offered if tool.name in server.held]
    if not waiting:
        return Reply(server.problem or f"No tool of {server.name} waits for approval.")
    if not runtime.state.interactive:
        raise UserError(f"Approving shows each description first: run /mcp approve {server.name} in the TUI.")
    approved = 0
    for tool, reason in waiting:
        schema = msgspec.json.encode(tool.parameters).decode()
        question = Question(
            f"Let the model see this tool of {server.name}?",
            f"{tool.name}\n{tool.description}\n{schema}",
            (Verdict(Decision.ASK, "mcp", reason),),
        )
        if await runtime.approvals.confirm(question):
            server.approve([tool])
            approved += 1
    return Reply(f"Approved {approved} of {count(len(waiting), 'tool')}.")


async def _restart(runtime: Runtime, arguments: str) -> Reply:
    await runtime.mcp.restart(await _named(runtime, arguments))
    return await _status(runtime, "")


COMMANDS = [
    with_subcommands(
        "mcp",
        "Show the MCP servers, and approve changed tools",
        {"": _status, "tools SERVER": _tools, "approve SERVER": _approve, "restart SERVER": _restart},
        more=lambda runtime, typed: [
            f"{word} {name}" for word in ("tools", "approve", "restart") for name in runtime.mcp.servers
        ],
    )
]
