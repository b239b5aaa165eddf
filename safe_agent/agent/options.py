"""What the command line chose for this run, beyond the settings."""

from safe_agent.core.messages import Record
from safe_agent.core.state import Mode

LATEST = "latest"


class Options(Record):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    mode: Mode | None = None  # wins over any default that a rules file sets
    max_turns: int = 0  # model replies for one prompt; 0 is no limit
    session: str = ""  # an id or the start of one, LATEST, or nothing for a new session
