"""A conversation in litellm's chat format, as one model must see it. Each message is converted once."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from safe_agent.core.messages import (
    AssistantMessage,
    Image,
    Message,
    Record,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)
from safe_agent.core.storage import sha256
from safe_agent.model.wire import Endpoint

Json = dict[str, Any]

_CACHED = {"cache_control": {"type": "ephemeral"}}


class Abilities(Record):
    window: int = 0
    known: bool = False  # whether litellm's table has the model
    prices: tuple[float, float] = (0, 0)  # of an input and of an output token
    images: bool = True
    cache_marks: bool = False  # caches only the prefixes that are marked
    plain_reasoning: bool = False  # wants its unsigned reasoning back beside its calls
    strict_turns: bool = False  # its chat template refuses two user turns in a row
    mistral: bool = False  # takes only call ids of nine letters or digits, and no user turn after a result


class History:
    def __init__(
        self, endpoint: Endpoint, abilities: Abilities, system: str, tools: Sequence[ToolSpec]
    ) -> None:
        self.endpoint, self.abilities, self._system = endpoint, abilities, system
        self.tools = [{"type": "function", "function": msgspec.to_builtins(tool)} for tool in tools]
        self.truncated = False  # whether the user has been told that the server drops part of it
        self._restart()

    def _restart(self) -> None:
        self.characters = len(self._system)
        self._given: list[Message] = []
        self._converted: list[Json] = []
        self._ids: dict[str, str] = {}  # ours to the model's
        self._used_ids: set[str] = set()
        self._result_images: list[Image] = []

    def extend(self, messages: Sequence[Message]) -> None:
        self._given += messages
        for message in messages:
            self.characters += len(message.text)
            if isinstance(message, ToolResult):
                self._add_result(message)
                continue
            self._show_result_images(self._converted)
            self._result_images = []
            if isinstance(message, UserMessage):
                self.characters += len(message.attached)
                text = "\n\n".join(filter(None, (message.text, message.attached)))
                self._add_user(self._converted, text, message.images)
            else:
                self._add_assistant(message)

    def sent(self) -> list[Json]:
        """The request's messages. They are copies, because litellm changes some in place."""
        messages = list(map(dict.copy, self._converted))
        self._show_result_images(messages)
        system = [{"role": "system", "content": self._system}] if self._system else []
        if self.abilities.cache_marks:
            system, messages[-1:] = list(map(_marked, system)), map(_marked, messages[-1:])
        return system + messages

    def drop_images(self) -> bool:
        """Go on without images. False if none were being sent."""
        given = self._given
        if not (self.abilities.images and any(getattr(message, "images", ()) for message in given)):
            return False
        self.abilities = msgspec.structs.replace(self.abilities, images=False)
        self._restart()
        self.extend(given)
        return True

    def _add_user(self, messages: list[Json], text: str, images: Sequence[Image]) -> None:
        content: str | list[Json] = text if text.strip() else "(empty)"
        if images and self.abilities.images:
            urls = (f"data:{image.media_type};base64,{image.base64}" for image in images)
            content = _parts(content) + [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        elif images:
            content = f"{content}\n[An image is left out here, because this model takes none.]"
        previous = messages[-1]["role"] if messages else ""
        if previous == "tool" and self.abilities.mistral:
            messages.append({"role": "assistant", "content": "Done."})
        elif previous == "user" and self.abilities.strict_turns:
            earlier = messages.pop()["content"]
            plain = isinstance(earlier, str) and isinstance(content, str)
            content = f"{earlier}\n\n{content}" if plain else _parts(earlier) + _parts(content)
        messages.append({"role": "user", "content": content})

    def _add_assistant(self, message: AssistantMessage) -> None:
        if not (message.text.strip() or message.tool_calls):
            return  # providers refuse an empty message
        own = message.model == self.endpoint.model
        signed = dict(message.provider_data) if own else {}  # a signature is good for one model only
        originals = signed.pop("calls", {})
        text = f"{message.text}\n[Interrupted here.]" if message.stop == "interrupted" else message.text
        converted: Json = {"role": "assistant", "content": text if text.strip() else None, **signed}
        if message.tool_calls:
            converted["tool_calls"] = [self._call(c, originals.get(c.id, {})) for c in message.tool_calls]
            if own and message.reasoning and not signed and self.abilities.plain_reasoning:
                converted["reasoning_content"] = message.reasoning
        self._converted.append(converted)

    def _call(self, call: ToolCall, original: Json) -> Json:
        id = original.get("id", call.id)
        if id in self._used_ids:
            id = call.id
        if self.abilities.mistral and not re.fullmatch("[A-Za-z0-9]{9}", id):
            id = sha256(id.encode())[:9]
        self._ids[call.id] = id
        self._used_ids.add(id)
        self.characters += len(call.arguments)
        # A bad name or bad arguments got their error as the result. Sent back, they would fail the request.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64]
        function = {"name": name, "arguments": call.arguments if is_object(call.arguments) else "{}"}
        return original | {"id": id, "type": "function", "function": function}

    def _add_result(self, result: ToolResult) -> None:
        id = self._ids.get(result.call_id, result.call_id)
        text = result.text if result.text.strip() else "(no output)"
        self._converted.append({"role": "tool", "tool_call_id": id, "content": text})
        self._result_images += result.images

    def _show_result_images(self, messages: list[Json]) -> None:
        """Most formats take images only from the user, and nothing between the results of one reply."""
        if self._result_images:
            self._add_user(messages, "The images in the tool results above:", self._result_images)


def is_object(text: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except (ValueError, RecursionError):
        return False


def _parts(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _marked(message: Json) -> Json:
    if message["role"] not in ("system", "user"):
        return message | _CACHED
    *parts, last = _parts(message["content"])
    return message | {"content": [*parts, last | _CACHED]}
