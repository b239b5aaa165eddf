"""Putting a streamed reply together, also from servers that bend the format."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import litellm

from safe_agent.core.events import Notice, ReasoningDelta, TextDelta
from safe_agent.core.messages import AssistantMessage, ToolCall, Usage
from safe_agent.model.history import History, Json, is_object
from safe_agent.model.wire import Progress

_SIGNED = ("thinking_blocks", "reasoning_items")
_CALL_MARKUP = r"<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>"
_CALL_AS_JSON = r'\{\s*(?:"type":\s*"function",\s*)?"name":\s*"(?:%s)",\s*"(?:arguments|parameters)":'

# Text averages three to five characters a token. Far beyond that, the server did not read all of it.
_CHARACTERS_PER_TOKEN = 8
_SHORTEST_TRUNCATED = 12_000


class _Call:
    def __init__(self) -> None:
        self.id = self.name = ""
        self.arguments: list[str] = []
        self.fields: Json = {}


class Reply:
    def __init__(self, history: History, tell: Callable[[Progress], None]) -> None:
        self._history, self._tell = history, tell
        self._chunks: list[Any] = []
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_Call] = []
        self._open_calls: dict[int, _Call] = {}
        self._details: list[Json] = []
        self._fields: Json = {}
        self._signed = False
        self._finish = ""
        self._usage = Usage()

    def add(self, chunk: Any) -> None:
        self._chunks.append(chunk)
        if usage := getattr(chunk, "usage", None):
            self._usage = _usage(usage)
        if not chunk.choices:
            return
        self._finish = chunk.choices[0].finish_reason or self._finish
        delta = vars(chunk.choices[0].delta) | chunk.choices[0].delta.model_extra
        if text := delta.get("reasoning_content"):
            self._reasoning.append(text)
            self._tell(ReasoningDelta(text))
        if text := delta.get("content") or delta.get("refusal"):
            self._text.append(text)
            self._tell(TextDelta(text))
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
            self._fields.setdefault("thought_signatures", []).extend(signatures)
        self._signed = self._signed or any(map(delta.get, _SIGNED))

    def finish(self) -> AssistantMessage:
        """Calls carry the ids that the server gave, if any. `provider_data["calls"]` is by position."""
        calls = [call for call in self._calls if call.name]
        data = self._signed_reasoning()
        if fields := {str(position): call.fields for position, call in enumerate(calls) if call.fields}:
            data["calls"] = fields
        message = AssistantMessage(
            "".join(self._text),
            tuple(ToolCall(call.id, call.name, "".join(call.arguments)) for call in calls),
            "".join(self._reasoning),
            data,
            self._history.endpoint.model,
            self._usage,
            "length" if self._finish == "length" else "done",
        )
        for warning in self._warnings(message):
            self._tell(Notice(warning, "warning"))
        return message

    def _add_to_call(self, part: Any) -> None:
        """Some servers give every call index 0: a new id, or a name after whole arguments, starts a call."""
        function = getattr(part, "function", None)
        name, arguments = (function.name, function.arguments) if function else (None, None)
        call = self._open_calls.get(part.index)
        if (
            call is None
            or (part.id and call.id and part.id != call.id and name)
            or (
                name and call.name and (arguments or name != call.name) and is_object("".join(call.arguments))
            )
        ):
            call = self._open_calls[part.index] = _Call()
            self._calls.append(call)
        call.id, call.name = call.id or part.id or "", call.name or name or ""
        call.arguments.append(arguments or "")
        for key in ("provider_specific_fields", "extra_content"):  # where Gemini signs a call
            if value := getattr(part, key, None):
                call.fields[key] = value

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams a reasoning block in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            text = (last.get(key) or "") + (detail.get(key) or "")
            last.update({name: value for name, value in detail.items() if value}, **{key: text})
        else:
            self._details.append(dict(detail))

    def _signed_reasoning(self) -> Json:
        data: Json = {"reasoning_details": self._details, "provider_specific_fields": self._fields}
        if self._signed:
            whole: Any = litellm.stream_chunk_builder(self._chunks)
            data |= {name: getattr(whole.choices[0].message, name, None) for name in _SIGNED}
        return {name: value for name, value in data.items() if value}

    def _warnings(self, message: AssistantMessage) -> Iterator[str]:
        history, read = self._history, self._usage.input_tokens
        if len(message.tool_calls) < len(self._calls):
            yield "The model made a tool call with no name. It was dropped."
        elif self._finish == "length":
            yield "The reply was cut off at the model's output limit."
        elif self._finish == "content_filter":
            yield "The provider's content filter stopped the reply."
        elif not (message.text.strip() or message.tool_calls):
            yield "The model sent an empty reply."
        elif not message.tool_calls and _reads_as_call(message.text, history.tools):
            yield (
                "The model wrote a tool call as plain text, so it was not run. Use a model that supports "
                "tools, and turn tool calls on in its server (llama.cpp: --jinja)."
            )
        truncated = read and history.characters > max(_SHORTEST_TRUNCATED, read * _CHARACTERS_PER_TOKEN)
        if truncated and not history.truncated:
            history.truncated = True
            yield (
                f"The server read only {read:,} tokens of a prompt of about {history.characters // 4:,}, "
                "so it is probably truncating it silently. Raise its context size, and set "
                "`context_window` under [model] to match."
            )


def _reads_as_call(text: str, tools: Sequence[Json]) -> bool:
    names = "|".join(re.escape(tool["function"]["name"]) for tool in tools)
    return bool(tools and re.search(f"(?<!`)(?:{_CALL_MARKUP})|{_CALL_AS_JSON % names}", text))


def _usage(usage: Any) -> Usage:
    details = usage.prompt_tokens_details
    return Usage(
        usage.prompt_tokens or 0,
        usage.completion_tokens or 0,
        getattr(details, "cached_tokens", 0) or 0,
        getattr(details, "cache_creation_tokens", 0) or 0,
        float(getattr(usage, "cost", 0) or 0),
    )
