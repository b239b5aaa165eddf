"""The `[permissions]` and `[[hooks]]` tables."""

from typing import Annotated, Literal

from msgspec import Meta

from safe_agent.core.settings.section import Section


class PermissionSettings(Section):
    mode: Literal["ask", "read-only", "auto"] = "ask"  # yolo is never remembered
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    dangerous: list[str] = []  # more command patterns to treat as dangerous
    protected: list[str] = []  # more path patterns to treat as protected
    question_timeout: float = 0  # seconds until an unanswered question is denied; 0 waits


class Hook(Section):
    command: Annotated[list[str], Meta(min_length=1)]
    tools: list[str] = []  # empty: every tool
    timeout: Annotated[float, Meta(gt=0)] = 10
