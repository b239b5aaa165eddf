"""The `[model]` table."""

from safe_agent.core.settings.section import Section


class ModelSettings(Section):
    name: str = ""  # PROVIDER/NAME; empty picks from the provider keys in the environment
    api_base: str = ""
    thinking: str = ""
    context_window: int = 0  # for a model that litellm does not know
