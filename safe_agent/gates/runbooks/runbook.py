"""What is known of a runbook before its body is read."""

from typing import Literal

from safe_agent.core.messages import Record

Injection = Literal["preload", "tool_result", "before"]

SIZE_LIMIT = 256_000  # bytes of one file


class Runbook(Record):
    id: str
    path: str
    injection: Injection
    summary: str = ""
    tools: tuple[str, ...] = ()  # none: any tool
    commands: tuple[str, ...] = ()  # with neither these nor `paths`, every call of its tools matches
    paths: tuple[str, ...] = ()
    priority: int = 0
    max_bytes: int = 0  # 0: the configured limit
