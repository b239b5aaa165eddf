"""The `[shield]` table."""

from typing import Literal

from safe_agent.core.settings.section import Section

ShieldMode = Literal["ask", "block-dangerous", "monitor"]


class ShieldSettings(Section):
    mode: ShieldMode = "ask"
    review: bool = True  # have the model review suspicious resources unasked, in interactive sessions
    review_model: str = ""  # empty: the session's model
