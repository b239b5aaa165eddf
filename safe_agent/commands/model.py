"""`/model`, `/thinking` and `/cost`."""

from typing import get_args

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Choice, Command, Reply
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Usage
from safe_agent.core.settings import save_settings
from safe_agent.core.settings.model import Thinking
from safe_agent.model.providers import PROVIDERS, list_models

_DEFAULT = "default"
_LEVELS = tuple(level or _DEFAULT for level in get_args(Thinking))


def _choices(runtime: Runtime) -> list[Choice]:
    recent = runtime.client.endpoints.recent()
    choices = [
        Choice(model, f"/model {model} {api_base or _DEFAULT}", api_base or "used before")
        for model, api_base in recent.items()
    ]
    for provider in PROVIDERS:
        if provider.local:
            choices.append(Choice(provider.label, f"/model {provider.prefix}", "list its local models"))
        elif runtime.client.has_key(provider):
            fresh = (model for model in provider.models if model not in recent)
            choices += [Choice(model, f"/model {model} {_DEFAULT}", provider.label) for model in fresh]
    return choices


async def _model(runtime: Runtime, arguments: str) -> Reply:
    client, words = runtime.client, arguments.split()
    if not words:
        return Reply(client.problem or f"Model: {runtime.state.model}", choices=_choices(runtime))
    if len(words) > 2:
        raise UserError("Usage: /model [PROVIDER/NAME [API_BASE | default]]")
    name, given = words[0], "".join(words[1:])
    api_base = "" if given == _DEFAULT else given or client.endpoints.api_base(name)
    if provider := next((p for p in PROVIDERS if name.lower().rstrip("/") == p.prefix), None):
        models = await list_models(provider, api_base) if provider.local or api_base else provider.models
        choices = [Choice(model, f"/model {model} {api_base or _DEFAULT}") for model in models]
        return Reply(f"Models of {provider.label}:", choices=choices)
    endpoint = client.endpoints.resolve(name, api_base)
    client.switch(endpoint)
    return Reply(f"Model: {endpoint.model}{f' at {api_base}' if api_base else ''}")


async def _thinking(runtime: Runtime, arguments: str) -> Reply:
    state, level = runtime.state, arguments.strip().lower()
    if not level:
        choices = [Choice(name, f"/thinking {name}") for name in _LEVELS]
        return Reply(f"Thinking: {state.thinking or _DEFAULT}", choices=choices)
    if level not in _LEVELS:
        raise UserError(f"Usage: /thinking [{' | '.join(_LEVELS)}]")
    thinking = "" if level == _DEFAULT else level
    save_settings(runtime.project.home.config_file, "model", thinking=thinking)
    state.thinking = thinking
    state.changed()
    return Reply(f"Thinking: {level}")


async def _cost(runtime: Runtime, arguments: str) -> Reply:
    def row(name: str, usage: Usage) -> list[str]:
        tokens = (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens)
        unpriced = usage.input_tokens and not usage.cost_usd
        return [name, *(f"{n:,}" for n in tokens), "no price" if unpriced else f"${usage.cost_usd:.4f}"]

    state, by_model = runtime.state, runtime.client.spending.by_model
    rows = [["", "Input", "Of it cached", "Output", "Cost"], row("This session", state.usage)]
    if len(by_model) > 1:
        rows += [row(f"{model} since start", usage) for model, usage in by_model.items()]
    window = f" of {state.context_window:,}" if state.context_window else ""
    return Reply(f"Context: {state.context_tokens:,}{window} tokens", rows)


COMMANDS = [
    Command(
        "model",
        "[PROVIDER/NAME [API_BASE]]",
        "Show or switch the model",
        _model,
        lambda runtime, typed: [
            choice.line.removeprefix("/model ").removesuffix(f" {_DEFAULT}") for choice in _choices(runtime)
        ],
        while_busy=True,
    ),
    Command(
        "thinking",
        "[LEVEL]",
        "Show or set how hard the model thinks",
        _thinking,
        lambda runtime, typed: _LEVELS,
        while_busy=True,
    ),
    Command("cost", "", "Show the tokens and the cost of this session", _cost, while_busy=True),
]
