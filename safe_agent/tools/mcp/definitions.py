"""Which servers there are: those in the user's config, and those in a pinned `.mcp.json`."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.settings.mcp import McpServer
from safe_agent.core.storage import read_limited
from safe_agent.model.providers import KEY_VARIABLES

_MOST_SERVERS = 50


class Definition(Record):
    name: str
    settings: McpServer
    project_file: Path | None = None  # None for the user's own


def plain_name(name: str) -> str:
    """What every provider takes in a tool's name, and with no `__`, which separates a rule's parts."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "unnamed"


def definitions(project: Project) -> tuple[dict[str, Definition], list[str]]:
    """By name, with warnings. The user's own server wins over a project's of the same name."""
    found: dict[str, Definition] = {}
    warnings = []
    for path in dict.fromkeys(folder / ".mcp.json" for folder in (project.root, project.cwd)):
        try:
            if path.is_file() and project.trust.pinned(path, data := read_limited(path)):
                from safe_agent.tools.mcp.project_file import parse_servers

                servers, problems = parse_servers(data, path)
                found |= _named(servers, path)
                warnings += problems
        except UserError as error:
            warnings.append(str(error))
    found = {n: d for n, d in (found | _named(project.settings.mcp, None)).items() if d.settings.enabled}
    if len(found) > _MOST_SERVERS:
        return {}, [f"No MCP server was started: {len(found):,} are more than the limit of {_MOST_SERVERS}."]
    return found, warnings


def _named(servers: dict[str, McpServer], path: Path | None) -> dict[str, Definition]:
    named = (Definition(plain_name(name)[:32].rstrip("_"), server, path) for name, server in servers.items())
    return {definition.name: definition for definition in named}


def expanded(server: McpServer) -> McpServer:
    """With `${NAME}` and `${NAME:-default}` filled in from the environment."""

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name in KEY_VARIABLES:
            raise UserError(f"It asks for {name}, and no server gets a model provider's key.")
        if name not in os.environ and default is None:
            raise UserError(f"It needs the environment variable {name}. Set it and start again.")
        return os.environ.get(name) or default or ""

    def fill(text: str) -> str:
        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)

    def path(text: str) -> str:
        return os.path.expanduser(fill(text))

    return replace(
        server,
        command=path(server.command),
        args=list(map(path, server.args)),
        readable=list(map(path, server.readable)),
        cwd=path(server.cwd),
        url=fill(server.url),
        env={name: fill(text) for name, text in server.env.items()},
        headers={name: fill(text) for name, text in server.headers.items()},
    )
