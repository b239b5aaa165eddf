"""The `[secrets]` and `[undo]` tables."""

from typing import Annotated

from msgspec import Meta

from safe_agent.core.settings.section import Section

_Positive = Annotated[int, Meta(ge=1)]


class SecretSettings(Section):
    paths: list[str] = []  # more path patterns to treat as secret
    not_secret: list[str] = []  # exceptions to the built-in names


class UndoSettings(Section):
    max_megabytes: _Positive = 2048  # for each project
    max_turns: _Positive = 100
    max_days: _Positive = 30
