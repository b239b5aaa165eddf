"""The `[permissions]` and `[[hooks]]` tables."""

from typing import Literal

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
    command: list[str]
    tools: list[str] = []  # empty: every tool
    timeout: float = 10
