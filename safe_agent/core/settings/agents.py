"""The `[agents]` and `[runbooks]` tables."""

from typing import Annotated, TypeVar

from msgspec import Meta
from msgspec.structs import asdict, replace

from safe_agent.core.settings.section import Section

S = TypeVar("S", bound=Section)


class AgentSettings(Section):
    max_turns: Annotated[int, Meta(ge=1)] = 30  # model replies for one task
    timeout: Annotated[float, Meta(gt=0)] = 600  # seconds for one task
    max_parallel: Annotated[int, Meta(ge=1)] = 4  # further children wait their turn
    profiles: dict[str, str] = {}  # agent name -> profile name


class RunbookSettings(Section):
    enabled: bool = True
    turn_bytes: Annotated[int, Meta(ge=0)] = 10_000
    runbook_bytes: Annotated[int, Meta(ge=0)] = 5_000
    index_bytes: Annotated[int, Meta(ge=0)] = 2_000


def overlaid(users: S, projects: S) -> S:
    """The user's table, with the values that the project changed from their defaults."""
    defaults = asdict(type(users)())
    return replace(users, **{key: value for key, value in asdict(projects).items() if value != defaults[key]})
