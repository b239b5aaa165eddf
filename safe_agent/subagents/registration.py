"""Registering a spec or a profile: dangerous never, suspicious only after a yes."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.verdicts import Decision, Question, Verdict
from safe_agent.scanner.report import Report
from safe_agent.subagents.registry import Pin, Registry, T

Confirm = Callable[[Question], Awaitable[bool]]

_SHOWN_FINDINGS = 5


async def register(
    registry: Registry[T], path: Path, confirm: Confirm | None, ask_always: bool = False
) -> Pin[T]:
    """Without `confirm`, nothing that needs a yes is registered. Raises `UserError` with the cause."""
    pin, report = registry.examine(path)
    if report.risk == "dangerous":
        raise UserError(f"{path} is {report.summary}. A dangerous file never registers.")
    if report.flagged or ask_always:
        question = Question(f"Register {pin.content.name}?", str(path), findings(report))
        if not (confirm and await confirm(question)):
            cause = report.summary if report.flagged else "from the project"
            raise UserError(f"{path} is {cause}. It was not confirmed, so it is not registered.")
    registry.add(pin)
    return pin


def findings(report: Report) -> tuple[Verdict, ...]:
    """A scan's worst findings, as the reasons of a question."""
    shown = report.findings[:_SHOWN_FINDINGS]
    return tuple(Verdict(Decision.ASK, "shield", f"line {f.line} {f.reason}: {f.excerpt}") for f in shown)
