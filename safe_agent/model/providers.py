"""The providers that safe-agent can set up by itself. Any other of litellm's works by its own variables."""

from contextlib import suppress

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record


class Provider(Record):
    label: str
    prefix: str  # of its model names
    hint: str  # where to get a key, or how to start the server
    key_variable: str = ""
    names: tuple[str, ...] = ()  # suggestions; the first is the default
    families: tuple[str, ...] = ()  # how its models' names begin, for a name given without a prefix
    other_credentials: tuple[str, ...] = ()  # variables that litellm accepts in place of the key
    api_base: str = ""  # where a local server listens by default
    route: str = ""  # litellm's prefix, where that differs

    @property
    def local(self) -> bool:
        return bool(self.api_base)

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(f"{self.prefix}/{name}" for name in self.names)


# With no model chosen, the first provider that has a key is used.
PROVIDERS = (
    Provider(
        "Anthropic",
        "anthropic",
        "Get a key at console.anthropic.com",
        "ANTHROPIC_API_KEY",
        ("claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"),
        ("claude",),
        ("ANTHROPIC_AUTH_TOKEN",),
    ),
    Provider(
        "OpenAI",
        "openai",
        "Get a key at platform.openai.com/api-keys",
        "OPENAI_API_KEY",
        ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6-luna"),
        ("gpt-", "o1", "o3", "o4"),
    ),
    Provider(
        "Google Gemini",
        "gemini",
        "Get a key at aistudio.google.com/apikey",
        "GEMINI_API_KEY",
        ("gemini-pro-latest", "gemini-flash-latest"),
        ("gemini",),
        ("GOOGLE_API_KEY",),
    ),
    Provider(
        "OpenRouter",
        "openrouter",
        "Get a key at openrouter.ai/keys",
        "OPENROUTER_API_KEY",
        ("openrouter/auto",),
    ),
    Provider("xAI", "xai", "Get a key at console.x.ai", "XAI_API_KEY", ("grok-4.7",), ("grok",)),
    Provider(
        "DeepSeek",
        "deepseek",
        "Get a key at platform.deepseek.com",
        "DEEPSEEK_API_KEY",
        ("deepseek-v4-pro", "deepseek-flash"),
        ("deepseek",),
    ),
    Provider(
        "Mistral",
        "mistral",
        "Get a key at console.mistral.ai",
        "MISTRAL_API_KEY",
        ("mistral-large-latest", "mistral-small-latest"),
        ("mistral",),
    ),
    Provider("Groq", "groq", "Get a key at console.groq.com", "GROQ_API_KEY", ("minimaxai/minimax-m2.7",)),
    Provider(
        "Ollama",
        "ollama",
        "Start it with `ollama serve` and get a model with `ollama pull NAME`",
        api_base="http://127.0.0.1:11434",
        route="ollama_chat",  # litellm's plain `ollama` has no native tool calls
    ),
    Provider(
        "llama.cpp",
        "llama.cpp",
        "Start it with `llama-server -m MODEL.gguf --jinja`",
        api_base="http://127.0.0.1:8080/v1",
        route="llamafile",
    ),
    Provider(
        "LM Studio",
        "lm_studio",
        "Load a model and start the server with `lms server start`",
        api_base="http://127.0.0.1:1234/v1",
    ),
)

KEY_VARIABLES = frozenset(
    name for provider in PROVIDERS for name in (provider.key_variable, *provider.other_credentials) if name
)


def provider_of(model: str) -> Provider | None:
    prefix = model.partition("/")[0]
    return next((p for p in PROVIDERS if prefix in (p.prefix, p.route or p.prefix)), None)


class _Meta(Record):
    n_ctx: int = 0  # llama.cpp's


class _Served(Record):
    id: str
    meta: _Meta | None = None


class _Listing(Record):
    data: list[_Served] | None


async def _served(provider: Provider, api_base: str) -> list[_Served]:
    import httpx

    server = (api_base or provider.api_base).rstrip("/").removesuffix("/v1")
    try:
        async with httpx.AsyncClient(timeout=5, trust_env=False) as client:
            response = await client.get(f"{server}/v1/models")
        models = msgspec.json.decode(response.content, type=_Listing).data
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise UserError(f"{provider.label} does not answer at {server}. {provider.hint}.") from error
    if not models:
        raise UserError(f"{provider.label} has no model. {provider.hint}.")
    return models


async def list_models(provider: Provider, api_base: str = "") -> list[str]:
    """The full names of a local server's models."""
    return [f"{provider.prefix}/{model.id}" for model in await _served(provider, api_base)]


async def served_window(model: str, api_base: str) -> int:
    """The window that a local server was started with, or 0 if it does not say."""
    provider, name = provider_of(model), model.partition("/")[2]
    if provider and provider.local:
        with suppress(UserError):
            models = await _served(provider, api_base)
            return next((m.meta.n_ctx for m in models if m.meta and (m.id == name or len(models) == 1)), 0)
    return 0
