"""The `[agents]` and `[runbooks]` tables."""

from safe_agent.core.settings.section import Section


class AgentSettings(Section):
    max_turns: int = 30


class RunbookSettings(Section):
    enabled: bool = True
