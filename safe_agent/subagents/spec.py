"""What a child agent is: a prompt, some read-only tools and perhaps a model."""

from safe_agent.core.messages import Record

READ_ONLY_TOOLS = ("read", "grep", "find", "ls")
NAME = r"[a-z0-9][a-z0-9_.-]{0,63}"


class Spec(Record):
    name: str
    description: str
    prompt: str
    tools: tuple[str, ...] = READ_ONLY_TOOLS
    model: str = ""
    thinking: str = ""
    profile: str = ""
    gets_diff: bool = False  # whether the uncommitted changes are attached to its task
    notes: tuple[str, ...] = ()  # what its file asks for and does not get


class Profile(Record):
    name: str
    model: str = ""
    thinking: str = ""
    purpose: str = ""
