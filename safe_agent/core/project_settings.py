"""`.safe-agent/config.toml`: the few settings that a project may choose."""

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings, parse_settings
from safe_agent.core.storage import read_limited

# Anything else could redirect the model, lift the sandbox, or change what is secret.
_PROJECT_TABLES = ("permissions", "hooks", "agents", "runbooks")


def own_settings(project: Project) -> Settings:
    """What the project sets and may set. Its restrictions always count, the rest only once trusted."""
    path = project.root / ".safe-agent" / "config.toml"
    own = Settings()
    if not path.exists() or path.resolve() == project.home.config_file.resolve():
        return own
    data = read_limited(path)
    written = parse_settings(data, path)
    if not project.trust.pinned(path, data):
        for name in ("ask", "deny", "dangerous", "protected"):
            setattr(own.permissions, name, getattr(written.permissions, name))
        return own
    for name in Settings.__struct_fields__:
        if name not in _PROJECT_TABLES and getattr(written, name) != getattr(own, name):
            raise UserError(f"{path}: a project cannot set `{name}`. Move it to {project.home.config_file}.")
    return written
