"""The `[model]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from safe_agent.core.settings.section import Section

Thinking = Literal["", "off", "minimal", "low", "medium", "high", "xhigh", "max"]


class ModelSettings(Section):
    name: str = ""  # PROVIDER/NAME; empty picks from the provider keys in the environment
    api_base: str = ""  # belongs to the provider of `name`
    thinking: Thinking = ""  # empty: the model's default
    context_window: Annotated[int, Meta(ge=0)] = 0  # of `name`, where litellm does not know it
    timeout: Annotated[float, Meta(gt=0)] = 600  # seconds that a model may stay silent

    def override(self, name: str, api_base: str) -> None:
        """Apply the command line. What was configured for one provider or model does not pass to another."""
        if name and self.name and name != self.name:
            self.context_window = 0
            if name.partition("/")[0] != self.name.partition("/")[0]:
                self.api_base = ""
        self.name, self.api_base = name or self.name, api_base or self.api_base
