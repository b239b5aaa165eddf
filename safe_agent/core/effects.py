"""What a tool call says it will do, before it touches anything."""

from pathlib import Path
from typing import Any, Literal

from safe_agent.core.messages import Record, ToolCall

MODEL = "model"
USER = "user"


class ReadPath(Record):
    path: Path  # absolute but as spelled: gates resolve it, so that rules bind both the link and its target


class WritePath(Record):
    path: Path


class RunCommand(Record):
    command: str
    cwd: Path
    # staged: contained, on a private view. direct: on the real project, behind a checkpoint.
    # host: direct and uncontained, with the user's credentials. background: a contained, long-lived job.
    how: Literal["staged", "direct", "host", "background"] = "staged"
    writes_live: bool = False  # a background job that may write beyond regenerable folders; cannot be undone


class ReachHost(Record):
    host: str
    port: int = 443
    along_with: str = ""  # a host of the same registry that this call was already allowed to reach


class SearchWeb(Record):
    question: str
    urls: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    loosens: tuple[str, ...] = ()  # checks that the arguments would switch off


class CallMcp(Record):
    server: str
    tool: str


class SpawnAgent(Record):
    agent: str


Effect = ReadPath | WritePath | RunCommand | ReachHost | SearchWeb | CallMcp | SpawnAgent


class Plan(Record):
    call: ToolCall
    title: str  # what people see: the command, the path, the question
    arguments: Any  # the tool's validated arguments
    effects: tuple[Effect, ...]
    caller: str = MODEL  # MODEL, USER for `!` and `@`, or "agent:NAME"
    private: bool = False  # the result is for the user alone, as with `!!`
