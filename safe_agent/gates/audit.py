"""One record for every call: what was asked for, who decided, and what landed."""

from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from safe_agent.core.messages import Record
from safe_agent.core.storage import append_record


class Decided(Record):
    step: str  # "check", "request" or "review"
    decision: str  # what the gates said
    allowed: bool
    by: str  # "policy", "user", "timeout" or "nobody"
    gate: str = ""
    rule: str = ""
    reason: str = ""
    scope: str = ""


class AuditRecord(Record):
    version: int
    time: str
    session: str
    call_id: str
    caller: str
    tool: str
    title: str
    mode: str
    status: str
    decisions: tuple[Decided, ...] = ()
    landed: tuple[str, ...] = ()


class Audit:
    VERSION = 1

    def __init__(self, folder: Path) -> None:
        self.path = folder / "audit.jsonl"

    def write(self, record: AuditRecord) -> None:
        append_record(self.path, record)

    def last(self, number: int) -> list[AuditRecord]:
        records = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in deque(file, number):
                with suppress(msgspec.DecodeError):  # the unfinished line that a crash can leave
                    records.append(msgspec.json.decode(line, type=AuditRecord))
        return records
