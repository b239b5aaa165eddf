"""What a child and its parent say to each other: one JSON object a line, on the child's stdin and stdout."""

from safe_agent.core.messages import AssistantMessage, Message, Record, ToolCall, ToolResult, UserMessage


class Start(Record):
    """The first line that the child reads. It answers with any number of `Ask` and `Run`, then `Finished`."""

    task: UserMessage
    max_turns: int


class Ask(Record, tag=True):
    """The parent adds the system prompt, the tools and the model."""

    messages: tuple[Message, ...]


class Replied(Record):
    message: AssistantMessage | None  # None: the request overflowed the model's window


class Run(Record, tag=True):
    calls: tuple[ToolCall, ...]


class Ran(Record):
    results: tuple[ToolResult, ...]


class Finished(Record, tag=True):
    answer: str
    out_of_turns: bool = False
