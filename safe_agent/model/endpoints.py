"""Which address and which key a model's requests get. Neither ever passes from one provider to another."""

import os
import re

from msgspec import Struct

from safe_agent.core.errors import ModelError
from safe_agent.core.settings.model import ModelSettings
from safe_agent.core.storage import Home, Store
from safe_agent.model.providers import PROVIDERS, Provider, provider_of
from safe_agent.model.wire import Endpoint

_RECENT = 10
_NO_MODEL = (
    "No model is set up. For a hosted one, set one of {variables}. For a local one, pass "
    "--model ollama/NAME, --model llama.cpp/NAME or --model lm_studio/NAME, or for any other "
    "OpenAI-compatible server --model openai/NAME --api-base http://HOST:PORT/v1."
)


class _Keys(Struct):
    keys: dict[str, str] = {}  # by provider and address, so that a key goes only where it was typed for


class _Recent(Struct):
    models: dict[str, str] = {}  # to their API base, the latest first


def _prefix(model: str) -> str:
    return model.partition("/")[0]


def _place(prefix: str, api_base: str) -> str:
    return f"{prefix} {api_base}".strip()


def full_name(model: str, api_base: str = "") -> str:
    """PROVIDER/NAME, also for a name whose provider goes without saying."""
    prefix, slash, name = model.strip().partition("/")
    if slash and prefix and name:
        return f"{prefix.lower()}/{name}"
    if prefix and not slash:
        if api_base:
            return f"openai/{prefix}"
        for provider in PROVIDERS:
            if prefix.startswith(provider.families):
                return f"{provider.prefix}/{prefix}"
    raise ModelError(f"Write the model {model!r} as PROVIDER/NAME, such as {PROVIDERS[0].models[0]}.")


class Endpoints:
    def __init__(self, home: Home, settings: ModelSettings) -> None:
        self.current: Endpoint | None = None
        self._settings = settings
        self._store = Store(home.state / "keys.json", _Keys)
        self._recent = Store(home.state / "models.json", _Recent)
        self._bases: dict[str, str] = {}  # by provider
        self._in_use: dict[str, Endpoint] = {}  # by model

    def first(self) -> Endpoint:
        """What the settings name, or else the default of a provider that has a key."""
        name, api_base = self._settings.name, self._settings.api_base
        if api_base and not name:
            raise ModelError("--api-base needs a model too: add --model openai/NAME.")
        name = name or next((p.models[0] for p in PROVIDERS if self.has_key(p)), "")
        if not name:
            raise ModelError(
                _NO_MODEL.format(variables=", ".join(p.key_variable for p in PROVIDERS if p.names))
            )
        endpoint = self.resolve(name, api_base, window=self._settings.context_window)
        self.use(endpoint)
        return endpoint

    def get(self, model: str) -> Endpoint:
        """A model at the address that its provider has in this session."""
        model = full_name(model)
        if model not in self._in_use:
            self._in_use[model] = self.resolve(model, self.api_base(model))
        return self._in_use[model]

    def api_base(self, model: str) -> str:
        return self._bases.get(_prefix(model).lower(), "")

    def resolve(self, model: str, api_base: str, key: str = "", window: int = 0) -> Endpoint:
        model, api_base = full_name(model, api_base), api_base.strip().rstrip("/")
        if api_base and not re.match(r"https?://[^/@\s]+(/\S*)?$", api_base, re.IGNORECASE):
            raise ModelError(
                "The API base must be a URL without a password, such as http://127.0.0.1:8080/v1."
            )
        provider = provider_of(model)
        key, source = (key, "the key that was typed") if key else self._find_key(model, api_base)
        if not re.fullmatch(r"[!-~]*", key := key.strip()):
            raise ModelError(f"There is a space or a non-ASCII character in {source}. Copy the key again.")
        if provider and not (key or api_base or provider.local or self.has_key(provider)):
            raise ModelError(f"{model} needs a key: set {provider.key_variable}. {provider.hint}.")
        return Endpoint(model, api_base, key, source, window)

    def _find_key(self, model: str, api_base: str) -> tuple[str, str]:
        """The key and where it is from. One that was typed for this very address wins over a variable."""
        provider, stored = provider_of(model), self._store.load().keys.get(_place(_prefix(model), api_base))
        exported = os.environ.get(provider.key_variable, "").strip() if provider else ""
        if stored and (api_base or not exported):
            return stored, f"the key in {self._store.path}"
        return exported, provider.key_variable if provider and exported else ""

    def use(self, endpoint: Endpoint) -> None:
        """From now on, this is where its provider's models are."""
        self.current = endpoint
        prefix = _prefix(endpoint.model)
        self._bases[prefix] = endpoint.api_base
        self._in_use = {model: e for model, e in self._in_use.items() if _prefix(model) != prefix}
        self._in_use[endpoint.model] = endpoint

    def recent(self) -> dict[str, str]:
        """The models that the user has switched to or from, so that no address has to be typed twice."""
        return self._recent.load().models

    def remember(self) -> None:
        if self.current:
            with self._recent.update() as stored:
                others = [item for item in stored.models.items() if item[0] != self.current.model]
                stored.models = dict([(self.current.model, self.current.api_base), *others][:_RECENT])

    def has_key(self, provider: Provider) -> bool:
        variables = (provider.key_variable, *provider.other_credentials)
        in_environment = any(os.environ.get(name, "").strip() for name in variables)
        return not provider.local and (in_environment or provider.prefix in self._store.load().keys)

    def save_key(self, endpoint: Endpoint) -> None:
        with self._store.update() as stored:
            stored.keys[_place(_prefix(endpoint.model), endpoint.api_base)] = endpoint.key
