"""The `[web]` table."""

from typing import Literal

from safe_agent.core.settings.section import Section


class WebSettings(Section):
    provider: Literal["auto", "searxng", "duckduckgo-html"] = "auto"
