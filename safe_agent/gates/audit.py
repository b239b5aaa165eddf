"""One record for every call: what was asked for, who decided, and what landed."""

from pathlib import Path

from safe_agent.core.messages import Record
from safe_agent.core.storage import append_record, last_records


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
        return last_records(self.path, AuditRecord, number)
