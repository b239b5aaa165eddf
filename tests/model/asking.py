"""What the model tests ask with."""

from safe_agent.core.events import Notice
from safe_agent.core.messages import ModelRequest, ToolSpec, UserMessage

CLAUDE = "anthropic/claude-sonnet-4-6"
FORMATS = ["openai/mock", CLAUDE]
TOOLS = (ToolSpec("ls", "List a folder", {"type": "object", "properties": {"path": {"type": "string"}}}),)


def request(*messages, **more):
    messages = tuple(UserMessage(m) if isinstance(m, str) else m for m in messages or ["Hello"])
    return ModelRequest("Be brief.", messages, TOOLS, **more)


def notices(listener):
    return " ".join(notice.text for notice in listener.of(Notice))


def chunks(*deltas, finish="stop"):
    """A raw reply in the OpenAI format."""
    choices = [{"index": 0, "delta": delta} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    head = {"id": "a", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return {"chunks": [*(head | {"choices": [choice]} for choice in choices), "[DONE]"]}


def call_part(index=0, id=None, **function):
    return {"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}
