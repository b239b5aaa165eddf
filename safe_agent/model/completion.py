"""One streamed request through litellm."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import httpx
import litellm

from safe_agent.core.messages import AssistantMessage
from safe_agent.model.history import Abilities, History, Json
from safe_agent.model.providers import provider_of
from safe_agent.model.replies import Reply
from safe_agent.model.wire import Ask, Endpoint, Progress

litellm.suppress_debug_info = True
litellm.drop_params = True  # such as a thinking level for a model that has none
litellm.modify_params = True  # such as thinking in the middle of a turn that another model began
# Its default of 100 takes a long ruler for a stuck model.
litellm.REPEATED_STREAMING_CHUNK_LIMIT = 2000  # type: ignore[attr-defined]

_CONNECT_SECONDS = 4
_OLLAMA_WINDOW = 32_768  # Ollama's own default is small, and it truncates without a word
_PLAIN_REASONING = ("deepseek", "moonshot", "zai", "minimax")


def _route(endpoint: Endpoint) -> tuple[str, str]:
    """litellm's name for the provider, and the provider's for the model."""
    prefix, _, name = endpoint.model.partition("/")
    provider = provider_of(endpoint.model)
    return (provider and provider.route) or prefix, name


def abilities(endpoint: Endpoint) -> Abilities:
    route, name = _route(endpoint)
    provider = provider_of(endpoint.model)
    local = bool(provider and provider.local)
    info: Mapping[str, Any] = {}
    if not local:  # a local model's limits are its server's, whatever its name
        try:
            info = litellm.get_model_info(name, route)
        except Exception:  # litellm raises nothing narrower for a model that it does not know
            info = {}
    known = bool(info.get("max_input_tokens"))
    return Abilities(
        window=endpoint.window or info.get("max_input_tokens") or _OLLAMA_WINDOW * (route == "ollama_chat"),
        known=known,
        prices=(info.get("input_cost_per_token") or 0, info.get("output_cost_per_token") or 0),
        images=bool(info.get("supports_vision")) or not known,
        cache_marks=route == "anthropic" or ("claude" in name and not local and route != "openai"),
        plain_reasoning=route in _PLAIN_REASONING or local or (route == "openai" and not known),
        strict_turns=local,
        mistral=route == "mistral",
    )


def _options(ask: Ask, history: History) -> Json:
    endpoint, provider = history.endpoint, provider_of(history.endpoint.model)
    route, name = _route(endpoint)
    api_base, key = endpoint.api_base, endpoint.key
    if provider and provider.local:
        api_base = (api_base or provider.api_base).removesuffix("/v1") + "/v1" * (route != "ollama_chat")
    elif route == "anthropic":
        api_base = api_base.removesuffix("/v1")
    if provider and api_base and not key and not any(map(os.environ.get, provider.other_credentials)):
        key = "none"  # the clients insist on a key, which a local server ignores
    options: Json = {
        "model": f"{route}/{name}",
        "api_base": api_base,
        "api_key": key,
        "tools": history.tools,
        "max_tokens": ask.max_tokens,
        "reasoning_effort": "none" if ask.thinking == "off" else ask.thinking,
    }
    if route == "ollama_chat":
        options["num_ctx"] = history.abilities.window
    elif ask.thinking and route in ("openai", "llamafile", "lm_studio") and not history.abilities.known:
        options["allowed_openai_params"] = ["reasoning_effort"]
    return {name: value for name, value in options.items() if value}


async def complete(
    ask: Ask,
    history: History,
    messages: list[Json],
    timeout: float,
    tell: Callable[[Progress], None],
    **more: Any,
) -> AssistantMessage:
    stream: Any = await litellm.acompletion(
        messages=messages,
        stream=True,
        stream_options={"include_usage": True},
        timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
        max_retries=0,  # the app retries, so that the user sees it
        **_options(ask, history),
        **more,
    )
    # Otherwise a fifth of litellm's time goes into a log record that nobody keeps.
    stream.logging_obj.claim_stream_success = lambda: False
    reply = Reply(history, tell)
    async with stream:  # closing it on cancellation is what stops the provider
        async for chunk in stream:
            reply.add(chunk)
    return reply.finish()
