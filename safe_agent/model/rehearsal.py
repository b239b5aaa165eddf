"""Requests that never leave the process, so that litellm does its first-use work before any run."""

import asyncio
import json
from contextlib import suppress

import httpx
import litellm
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

from safe_agent.core.messages import ToolSpec, UserMessage
from safe_agent.model.completion import abilities, complete
from safe_agent.model.history import History
from safe_agent.model.wire import Ask, Endpoint

_CALL = {"index": 0, "id": "a", "type": "function", "function": {"name": "a", "arguments": "{}"}}
_CHUNK = {"id": "a", "object": "chat.completion.chunk", "created": 1, "model": "a"}
_OPENAI = (
    _CHUNK | {"choices": [{"index": 0, "delta": {"content": "a", "reasoning_content": "a"}}]},
    _CHUNK | {"choices": [{"index": 0, "delta": {"tool_calls": [_CALL]}, "finish_reason": "tool_calls"}]},
    _CHUNK | {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}},
)
_ANTHROPIC = (
    {"type": "message_start", "message": {"id": "a", "usage": {"input_tokens": 1, "output_tokens": 1}}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "a"}},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
)


def rehearse() -> None:
    asyncio.run(_rehearse())
    # The cached clients belong to the loop that has just ended.
    litellm.in_memory_llm_clients_cache.flush_cache()  # type: ignore[no-untyped-call]


def _respond(request: httpx.Request) -> httpx.Response:
    events = _ANTHROPIC if request.url.path.endswith("/messages") else _OPENAI
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return httpx.Response(200, text=body, headers={"content-type": "text/event-stream"})


async def _rehearse() -> None:
    handler = AsyncHTTPHandler()
    handler.client = litellm.aclient_session = httpx.AsyncClient(transport=httpx.MockTransport(_respond))
    for model, more in (("openai/a", {}), ("anthropic/claude-haiku-4-5", {"client": handler})):
        endpoint = Endpoint(model, "http://rehearsal.invalid")
        history = History(endpoint, abilities(endpoint), "a", [ToolSpec("a", "a", {"type": "object"})])
        history.extend([UserMessage("a")])
        with suppress(Exception):  # it costs only the speed
            await complete(Ask(0, 0, (), "", 0), history, history.sent(), 5, lambda _: None, **more)
    litellm.aclient_session = None
