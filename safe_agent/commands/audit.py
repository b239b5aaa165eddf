"""`/audit`."""

from datetime import date, datetime

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Command, Reply
from safe_agent.core.errors import UserError
from safe_agent.core.state import MODES
from safe_agent.core.text import first_few, one_line
from safe_agent.gates.audit import AuditRecord, Decided


async def _audit(runtime: Runtime, arguments: str) -> Reply:
    if arguments and not (arguments.isdecimal() and len(arguments) < 7):
        raise UserError("Usage: /audit [NUMBER]")
    records = runtime.audit.last(int(arguments or 20))
    if not records:
        return Reply("No call has been made in this project yet.")
    header = ("Time", "Call", "Result", "By", "Landed")
    log = runtime.workspace.paths.display(runtime.audit.path)
    return Reply(f"Latest first. The whole log is {log}", [header, *map(_row, reversed(records))])


def _row(record: AuditRecord) -> tuple[str, ...]:
    caller = "" if record.caller == "model" else f"{record.caller}: "
    call = f"{caller}{record.tool} {one_line(record.title, 60)}"
    notable = [step for step in record.decisions if step.decision != "allow"] or record.decisions[-1:]
    time = datetime.fromisoformat(record.time).astimezone()
    when = time.strftime("%H:%M" if time.date() == date.today() else "%d %b %H:%M")
    decided = "; ".join(dict.fromkeys(map(_decider, notable)))
    return when, call, record.status, decided, first_few(record.landed, 3)


def _decider(step: Decided) -> str:
    """A mode's name is enough where it allowed the call. Any other rule is given whole."""
    if step.by != "policy":
        return step.by
    mode, is_mode, _ = step.rule.partition(" mode: ")
    return f"{mode} mode" if is_mode and step.allowed and mode in MODES else step.rule or step.by


COMMANDS = [
    Command("audit", "[NUMBER]", "Show the latest calls and who decided them", _audit, while_busy=True)
]
