"""The few facts about a running session that many parts read: the mode, strictness and the cost."""

from collections.abc import Callable
from typing import Any, Literal

from safe_agent.core.messages import Usage

Mode = Literal["ask", "read-only", "auto", "yolo"]
MODES: tuple[Mode, ...] = ("ask", "read-only", "auto", "yolo")  # in cycling order


class State:
    def __init__(self, mode: Mode = "ask", interactive: bool = False) -> None:
        self.mode = mode
        self.interactive = interactive  # whether somebody can answer a question
        self.containment = "starting"  # "bubblewrap", "seatbelt", "off" or "none"
        self.model = ""
        self.thinking = ""
        self.context_window = 0  # in tokens; 0 while unknown
        self.context_tokens = 0
        self.usage = Usage()  # of every request in this session, children and reviews included
        self.spent_usd = 0.0  # by this run, in however many sessions
        self.budget_usd = 0.0  # what this run may spend; 0 is no limit
        self.flagged: tuple[str, ...] = ()  # flagged resources that the user has not approved
        self.saved: dict[str, Any] = {}
        self.on_save: Callable[[str, Any], None] = lambda key, value: None
        self.changed: Callable[[], None] = lambda: None  # call it after setting an attribute

    def save(self, key: str, value: Any) -> None:
        """Keep a JSON value in the session log, so that it survives compaction, rewind and resume.

        In use: "tainted" (why a tool result made the session strict) and "todos" ([{"text", "status"}]).
        """
        self.saved[key] = value
        self.on_save(key, value)
        self.changed()

    @property
    def over_budget(self) -> bool:
        return 0 < self.budget_usd <= self.spent_usd

    @property
    def strict(self) -> str:
        """Why the session is strict and how to clear that, or nothing."""
        if tainted := self.saved.get("tainted"):
            return f"{tainted} (/prompt-shield clear)"
        if self.flagged:
            return f"{self.flagged[0]} is flagged (/prompt-shield)"
        return ""
