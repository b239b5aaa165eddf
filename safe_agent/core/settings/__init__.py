"""`config.toml`: its tables, and how it is read and saved."""

import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from safe_agent.core.errors import UserError
from safe_agent.core.settings.agents import AgentSettings, RunbookSettings
from safe_agent.core.settings.mcp import McpServer
from safe_agent.core.settings.model import ModelSettings
from safe_agent.core.settings.permissions import Hook, PermissionSettings
from safe_agent.core.settings.sandbox import SandboxSettings
from safe_agent.core.settings.section import Section
from safe_agent.core.settings.shield import ShieldSettings
from safe_agent.core.settings.ui import UiSettings
from safe_agent.core.settings.web import WebSettings
from safe_agent.core.settings.workspace import SecretSettings, UndoSettings
from safe_agent.core.storage import decode, locked, read_limited, write_atomically

VERSION = 1


class Settings(Section):
    version: int = VERSION
    keep_warm: float = 300  # seconds that an idle model worker waits for the next run
    model: ModelSettings = field(default_factory=ModelSettings)
    permissions: PermissionSettings = field(default_factory=PermissionSettings)
    hooks: list[Hook] = []
    secrets: SecretSettings = field(default_factory=SecretSettings)
    undo: UndoSettings = field(default_factory=UndoSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    shield: ShieldSettings = field(default_factory=ShieldSettings)
    web: WebSettings = field(default_factory=WebSettings)
    agents: AgentSettings = field(default_factory=AgentSettings)
    runbooks: RunbookSettings = field(default_factory=RunbookSettings)
    mcp: dict[str, McpServer] = {}
    ui: UiSettings = field(default_factory=UiSettings)


def parse_settings(data: bytes, path: Path) -> Settings:
    try:
        settings = msgspec.toml.decode(decode(data, path), type=Settings)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path}: {error}. {_choices(error)}Correct the file and start again.") from error
    if settings.version > VERSION:
        raise UserError(f"{path} was written for a newer safe-agent. Upgrade to use it.")
    return settings


def _choices(error: Exception) -> str:
    """The keys or values that are possible at the place which a validation error names."""
    from msgspec import inspect

    if not isinstance(error, msgspec.ValidationError):
        return ""
    kind: inspect.Type | None = inspect.type_info(Settings)
    for name in re.findall(r"\.(\w+)|\[", str(error).partition(" - at `$")[2]):
        if isinstance(kind, inspect.StructType):
            kind = next((each.type for each in kind.fields if each.encode_name == name), None)
        else:
            kind = getattr(kind, "item_type", None) or getattr(kind, "value_type", None)
    if isinstance(kind, inspect.StructType):
        return f"That table takes: {', '.join(each.encode_name for each in kind.fields)}. "
    return (
        f"Use one of: {', '.join(map(str, kind.values))}. " if isinstance(kind, inspect.LiteralType) else ""
    )


def load_settings(path: Path) -> Settings:
    return parse_settings(read_limited(path), path) if path.exists() else Settings()


def save_settings(path: Path, table: str, **values: Any) -> None:
    """Change some keys of one table. The rest of the file, comments included, stays as the user wrote it."""
    import tomlkit

    path = path.resolve()  # a dotfiles link stays a link
    with locked(path):
        load_settings(path)
        document = tomlkit.parse(
            decode(read_limited(path), path) if path.exists() else f"version = {VERSION}\n"
        )
        document.setdefault(table, {}).update(values)
        data = tomlkit.dumps(document).encode()
        parse_settings(data, path)
        write_atomically(path, data)
