"""What the command line chose for this run, beyond the settings."""

from safe_agent.core.messages import Record

LATEST = "latest"


class Options(Record):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    max_turns: int = 0  # model replies for one prompt; 0 is no limit
    max_cost: float = 0
    session: str = ""  # an id or the start of one, LATEST, or nothing for a new session
