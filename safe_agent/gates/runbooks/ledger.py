"""What the model has been shown, and how much of the turn's budget is left."""

from collections.abc import Callable, Sequence

from safe_agent.core.messages import AssistantMessage, Message, ToolResult


class Ledger:
    def __init__(self, context: Callable[[], Sequence[Message]]) -> None:
        self._context = context
        self.spent = 0  # bytes, this turn
        self._claimed: set[str] = set()  # quoted in a result that has not reached the context yet
        self._followed: Sequence[Message] = ()
        self._position = 0
        self._unread: set[str] = set()  # in the context, but after the model's last reply
        self._read: set[str] = set()

    def start_turn(self) -> None:
        self.spent = 0
        self._claimed.clear()

    def catch_up(self) -> None:
        """Look at each message once. Compaction, rewind and resume replace the list, and we start over."""
        context = self._context()
        if context is not self._followed or len(context) < self._position:
            self._follow(self._followed)  # settles the claims that reached the old list
            self._followed, self._position, self._unread, self._read = context, 0, set(), set()
        self._follow(context)

    def was_read(self, runbook_id: str) -> bool:
        """Whether the model had it in view when it made its latest calls."""
        return runbook_id in self._read

    def is_shown(self, runbook_id: str) -> bool:
        return runbook_id in self._read or runbook_id in self._unread or runbook_id in self._claimed

    def claim(self, runbook_id: str, size: int) -> None:
        self._claimed.add(runbook_id)
        self.spent += size

    def _follow(self, context: Sequence[Message]) -> None:
        for message in context[self._position :]:
            if isinstance(message, ToolResult):
                self._unread.update(message.runbooks)
            elif isinstance(message, AssistantMessage):
                self._read |= self._unread
                self._unread.clear()
            self._claimed -= self._unread
        self._position = len(context)
