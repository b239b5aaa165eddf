"""The `[ui]` table."""

from safe_agent.core.settings.section import Section


class UiSettings(Section):
    theme: str = "dark"
