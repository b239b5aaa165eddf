"""What a failed request means, whether another try can help, and how to say it without a key."""

import os
import re
import socket
import ssl
from collections.abc import Iterator

import httpx
import litellm.exceptions as errors

from safe_agent.core.text import shorten
from safe_agent.model.providers import provider_of
from safe_agent.model.wire import Endpoint, Failure

# What litellm does not recognise as an overflow by itself.
_OVERFLOW = re.compile(
    r"context.length.exceeded|maximum (?:context|prompt) length|exceeds? the context (?:window|length)"
    r"|context length of only|context (?:size|length) has been exceeded|request.too.large",
    re.IGNORECASE,
)
_STATED_WINDOW = re.compile(
    r"(?:context size \(|context length (?:is|of only|of) |prompt length is |tokens > )(\d{3,8})\b"
)
_OUT_OF_CREDIT = re.compile(r"insufficient.quota|exceeded your current quota|credit balance", re.IGNORECASE)
_ABOUT_IMAGES = re.compile(r"image|vision\b|multi-?modal", re.IGNORECASE)
_WRAPPING = re.compile(
    r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)(?::| -) )+|Error code: \d+ - | Handle with `litellm.*"
)
_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?(["'])((?:\\.|(?!\1)[^\\])+)\1""")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD")


def explain(error: Exception, endpoint: Endpoint) -> Failure:
    mid_stream = isinstance(error, errors.MidStreamFallbackError)
    error = getattr(error, "original_exception", None) or error
    model, status, detail = endpoint.model, getattr(error, "status_code", 0), _detail(error, endpoint)
    provider = provider_of(model)
    address = endpoint.api_base.partition("?")[0] or (provider.api_base if provider else "")
    where = f"{model} at {address}" if address else model
    causes = list(_causes(error))
    if isinstance(error, errors.ContextWindowExceededError) or (
        status != 429 and _OVERFLOW.search(str(error))
    ):
        return Failure("overflow", f"The conversation is too long for {model}: {detail}")
    if not mid_stream and any(map(_never_connected, causes)):
        fix = provider.hint if provider and provider.local else "Check the address and the network"
        waited = any(type(cause).__name__ == "ConnectTimeout" for cause in causes)  # once is enough
        return Failure(
            "final" if waited else "unreachable",
            f"Cannot reach {where}: {_why_unreachable(causes, endpoint)} {fix}.",
        )
    if any(isinstance(cause, httpx.ReadTimeout | errors.Timeout) for cause in causes) and status in (0, 408):
        return Failure("cut", f"{where} stayed silent for too long (`timeout` under [model]).")
    if mid_stream or any(isinstance(cause, httpx.TransportError) for cause in causes):
        return Failure("cut", f"The reply from {where} broke off: {detail}")
    if status in (401, 403):
        variable = (provider and provider.key_variable) or "its API key"
        fix = f"Check {endpoint.key_source}" if endpoint.key else f"Set {variable}"
        return Failure("final", f"{where} refused the key (HTTP {status}): {detail} {fix}.")
    if "LLM Provider NOT provided" in str(error):
        return Failure(
            "final", f"litellm knows no provider for {model}. For your own server, use openai/NAME."
        )
    if not status or isinstance(error, errors.APIConnectionError):
        return Failure("final", f"The request to {where} failed: {detail}")
    text = f"{where} answered HTTP {status}: {detail}"
    if (status in (408, 409, 429) or status >= 500) and not _OUT_OF_CREDIT.search(str(error)):
        return Failure("busy", text, _retry_after(error))
    return Failure("final", f"{text} Check the model's name and the API base." if status == 404 else text)


def stated_window(text: str) -> int:
    """The size of the window, which an overflow error often gives."""
    return int(match[1]) if (match := _STATED_WINDOW.search(text)) else 0


def refuses_images(error: Exception) -> bool:
    refused = getattr(error, "status_code", 0) in (400, 404, 415, 422, 500)
    return refused and bool(_ABOUT_IMAGES.search(str(error)))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):  # litellm's chains can be circular
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _never_connected(error: BaseException) -> bool:
    """By name, because litellm uses httpx, httpx2 and aiohttp."""
    return type(error).__name__.startswith(
        ("ConnectError", "ConnectTimeout", "ProxyError", "ClientConnector")
    )


def _why_unreachable(causes: list[BaseException], endpoint: Endpoint) -> str:
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLError | socket.gaierror):
            return _detail(cause, endpoint)
        if isinstance(cause, OSError) and cause.errno:
            return f"{os.strerror(cause.errno)}."
    return _detail(next(filter(_never_connected, causes)), endpoint)


def _retry_after(error: Exception) -> float:
    value = str((getattr(error, "litellm_response_headers", None) or {}).get("retry-after", ""))
    return float(value) if re.fullmatch(r"\d+(\.\d+)?", value) else 0


def _detail(error: BaseException, endpoint: Endpoint) -> str:
    """The server's own words, as one sentence."""
    text = str(error).partition("Traceback (most recent")[0]
    secrets = [value for name, value in os.environ.items() if _SECRET_NAME.search(name) and len(value) > 7]
    for secret in filter(None, (endpoint.key, *secrets)):
        text = re.sub(
            rf"(?<!\w){re.escape(secret)}(?!\w)" if len(secret) < 8 else re.escape(secret), "[key]", text
        )
    text = re.sub(r"(?<=://)[^/\s]*@", "", text[:20_000])
    text = match[2] if (match := _MESSAGE.search(text)) else _WRAPPING.sub("", text)
    text = " ".join(text.encode(errors="replace").decode().split()) or type(error).__name__
    return f"{shorten(text, 600).rstrip('.')}."
