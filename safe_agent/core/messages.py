"""What a conversation is made of. These records are also the session log's and the workers' wire format."""

from typing import Any, Literal, dataclass_transform

from msgspec import Struct


@dataclass_transform(frozen_default=True)  # tells type checkers what msgspec does: subclasses stay frozen
class Record(Struct, frozen=True, omit_defaults=True):
    """An immutable value that msgspec can encode and validate."""


class Image(Record):
    media_type: str
    base64: str


class Usage(Record):
    input_tokens: int = 0  # the whole prompt, cached part included
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class ToolCall(Record):
    id: str
    name: str
    arguments: str  # JSON text as the model wrote it, so possibly malformed


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class ChangeSummary(Record):
    """One line of what changed: a file, or a group such as `node_modules/` or git's state."""

    path: str  # relative inside the project, absolute outside
    kind: Literal["created", "modified", "deleted"]
    note: str = ""  # "+3 -1", "1,204 files", "main moved to 3f2a1c9"


class UserMessage(Record, tag="user"):
    text: str
    attached: str = ""  # `@file` contents and the like: sent to the model, not shown as the user's words
    images: tuple[Image, ...] = ()
    origin: Literal["user", "notice", "summary"] = (
        "user"  # a notice tells the model of a `!command` or an undo
    )


class AssistantMessage(Record, tag="assistant"):
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    provider_data: dict[str, Any] = {}  # signed reasoning blocks, which go back to the same model untouched
    model: str = ""
    usage: Usage = Usage()
    stop: Literal["done", "length", "interrupted"] = "done"


class ToolResult(Record, tag="tool_result"):
    call_id: str
    name: str
    text: str
    # held: not run, because a runbook has to be read first. unknown: we stopped while it ran.
    status: Literal["ok", "error", "denied", "held", "cancelled", "unknown"] = "ok"
    images: tuple[Image, ...] = ()
    changes: tuple[ChangeSummary, ...] = ()  # what landed
    runbooks: tuple[str, ...] = ()  # ids of the runbooks quoted in `text`


Message = UserMessage | AssistantMessage | ToolResult


class ModelRequest(Record):
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    model: str = ""  # empty: the session's current model
    thinking: str = ""  # empty: the session's current level
    max_tokens: int = 0  # 0: the model's own limit
