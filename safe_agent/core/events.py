"""Everything that a front end is told. `--output-format stream-json` prints these records."""

from typing import Literal

from safe_agent.core.messages import ChangeSummary, Message, Record, ToolCall, ToolResult

TurnStatus = Literal["done", "error", "limit", "interrupted"]


class TurnStarted(Record, tag="turn_started"):
    pass


class TextDelta(Record, tag="text_delta"):
    text: str


class ReasoningDelta(Record, tag="reasoning_delta"):
    text: str


class StreamRestarted(Record, tag="stream_restarted"):
    """The reply is being requested again: drop the deltas shown so far."""


class MessageAdded(Record, tag="message"):
    """A user or assistant message joined the conversation. It supersedes the deltas before it."""

    message: Message


class ToolStarted(Record, tag="tool_started"):
    call: ToolCall
    title: str
    caller: str


class ToolOutput(Record, tag="tool_output"):
    """Live, redacted output or progress of a running call."""

    call_id: str
    text: str


class ToolFinished(Record, tag="tool_finished"):
    result: ToolResult
    caller: str


class Notice(Record, tag="notice"):
    text: str
    level: Literal["info", "warning", "error"] = "info"


class Activity(Record, tag="activity"):
    """Long work that is neither a reply nor a call, such as compaction. Empty text ends it."""

    text: str


class StateChanged(Record, tag="state_changed"):
    """Something in `State` changed: redraw the status line and the task list."""


class ConversationReplaced(Record, tag="conversation_replaced"):
    """After `/new`, `/resume`, `/fork` or `/rewind`: redraw the transcript from the session."""


class TurnEnded(Record, tag="turn_ended"):
    status: TurnStatus
    changes: tuple[ChangeSummary, ...] = ()


Event = (
    TurnStarted
    | TextDelta
    | ReasoningDelta
    | StreamRestarted
    | MessageAdded
    | ToolStarted
    | ToolOutput
    | ToolFinished
    | Notice
    | Activity
    | StateChanged
    | ConversationReplaced
    | TurnEnded
)
