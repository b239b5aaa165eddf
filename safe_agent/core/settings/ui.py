"""The `[ui]` table."""

from safe_agent.core.settings.section import Section


class UiSettings(Section):
    theme: str = "dark"
    bell: bool = True  # ring when a question waits
    mouse: bool = True  # false leaves the wheel and selection to the terminal
