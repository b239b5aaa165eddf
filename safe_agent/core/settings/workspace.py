"""The `[secrets]` and `[undo]` tables."""

from safe_agent.core.settings.section import Section


class SecretSettings(Section):
    paths: list[str] = []  # more path patterns to treat as secret
    not_secret: list[str] = []


class UndoSettings(Section):
    max_megabytes: int = 2048
