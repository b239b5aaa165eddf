"""The `[sandbox]` table."""

from typing import Literal

from safe_agent.core.settings.section import Section


class SandboxSettings(Section):
    mode: Literal["auto", "off"] = "auto"
