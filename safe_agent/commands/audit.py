"""`/audit`."""

from datetime import datetime

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply
from safe_agent.core.errors import UserError
from safe_agent.gates.audit import AuditRecord


async def _audit(runtime: Runtime, arguments: str) -> Reply:
    if arguments and not (arguments.isdecimal() and len(arguments) < 7):
        raise UserError("Usage: /audit [NUMBER]")
    records = runtime.audit.last(int(arguments or 20))
    if not records:
        return Reply("No call has been made in this project yet.")
    header = ("Time", "Call", "Result", "Decided by", "Landed")
    return Reply(f"The whole log is {runtime.audit.path}", [header, *map(_row, records)])


def _row(record: AuditRecord) -> tuple[str, ...]:
    caller = "" if record.caller == "model" else f"{record.caller}: "
    call = f"{caller}{record.tool} {' '.join(record.title.split())[:60]}"
    notable = [step for step in record.decisions if step.decision != "allow"] or record.decisions[-1:]
    decided = "; ".join(" ".join(filter(None, [step.by, step.rule and f"({step.rule})"])) for step in notable)
    more = f" and {len(record.landed) - 3} more" if len(record.landed) > 3 else ""
    time = datetime.fromisoformat(record.time).astimezone().strftime("%d %b %H:%M")
    return time, call, record.status, decided, ", ".join(record.landed[:3]) + more


COMMANDS = [
    Command("audit", "[NUMBER]", "Show the latest calls and who decided them", _audit, while_busy=True)
]
