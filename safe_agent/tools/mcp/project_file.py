"""`.mcp.json`, which other tools read too. It can name a server, but never lift its containment."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from safe_agent.core.errors import UserError
from safe_agent.core.settings.mcp import McpServer
from safe_agent.core.storage import decode


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "sse"] = "stdio"
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    disabled: bool = False


class _File(BaseModel):
    servers: dict[str, Any] = Field(alias="mcpServers")


def parse_servers(data: bytes, path: Path) -> tuple[dict[str, McpServer], list[str]]:
    """The servers that can be used, and a warning for each that cannot."""
    try:
        entries = _File.model_validate_json(decode(data, path)).servers
    except ValidationError as error:
        raise UserError(f"{path}: {_cause(error)}. Its servers are not loaded.") from error
    servers, warnings = {}, []
    for name, written in entries.items():
        try:
            entry = _Entry.model_validate(written)
            servers[name] = McpServer(
                **entry.model_dump(exclude={"type", "disabled"}),
                transport="sse" if entry.type == "sse" else "http",
                enabled=not entry.disabled,
            )
        except ValueError as error:
            warnings.append(f"{path}: server {name!r} is not loaded. {_cause(error)}.")
    return servers, warnings


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
