"""The `[shield]` table."""

from typing import Literal

from safe_agent.core.settings.section import Section


class ShieldSettings(Section):
    mode: Literal["ask", "block-dangerous", "monitor"] = "ask"
