"""What requests cost, and the limit on it. Under a limit, nothing that may be billed counts as free."""

from safe_agent.core.errors import ModelError
from safe_agent.core.messages import AssistantMessage, ModelRequest, Usage
from safe_agent.core.state import State
from safe_agent.core.storage import encode
from safe_agent.model.providers import provider_of
from safe_agent.model.wire import Price

_CHARACTERS_PER_TOKEN = 3
_IMAGE_CHARACTERS = 4500  # an image is billed as about this much text, whatever its size


class OverBudget(ModelError):
    """The run has spent what `--max-cost` allows."""


class Spending:
    def __init__(self, state: State) -> None:
        self.by_model: dict[str, Usage] = {}  # in this run
        self.prices: dict[str, Price] = {}
        self._state = state
        self._unpriced: set[str] = set()

    def check(self, model: str) -> None:
        """Before each try. A provider may state the cost itself, so only a reply shows that there is none."""
        budget = self._state.budget_usd
        if self._state.over_budget:
            raise OverBudget(f"Stopped at the cost limit of ${budget:g} (--max-cost).")
        if budget and model in self._unpriced:
            raise ModelError(
                f"--max-cost cannot be kept, because {model} has no known price and its server states none. "
                "Use --max-turns instead. A model named llama.cpp/, ollama/ or lm_studio/ counts as free."
            )

    def count(self, reply: AssistantMessage) -> None:
        provider = provider_of(reply.model)
        if not (reply.usage.cost_usd or (provider and provider.local)):
            self._unpriced.add(reply.model)
        self._add(reply.model, reply.usage)

    def count_unfinished(self, model: str, request: ModelRequest, streamed: int) -> None:
        """No usage arrives for a request that was cut or interrupted. The estimate is on the high side."""
        if self._state.budget_usd and (price := self.prices.get(model)):
            images = [image for message in request.messages for image in getattr(message, "images", ())]
            sent = len(encode(request)) + sum(_IMAGE_CHARACTERS - len(image.base64) for image in images)
            cost = (sent * price.input + streamed * price.output) / _CHARACTERS_PER_TOKEN
            self._add(model, Usage(cost_usd=cost))

    def _add(self, model: str, usage: Usage) -> None:
        self.by_model[model] = self.by_model.get(model, Usage()) + usage
        self._state.usage += usage
        self._state.spent_usd += usage.cost_usd
        self._state.changed()
