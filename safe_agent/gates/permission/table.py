"""The mode table, and the one place where a row, the mode and a rule become a verdict."""

from collections.abc import Sequence

from safe_agent.core.messages import Record
from safe_agent.core.state import State
from safe_agent.core.verdicts import Decision, Verdict
from safe_agent.gates.permission.rules import Rule

GATE = "permission"
YES, ASK, NO = Decision.ALLOW, Decision.ASK, Decision.DENY

Span = tuple[int, int] | None


class Row(Record):
    name: str
    read_only: Decision
    ask: Decision
    auto: Decision
    yolo: Decision
    leaves_project: bool = False  # a strict session asks about it in yolo too


READ = Row("read inside the project", YES, YES, YES, YES)
CONTAINED = Row("contained command", YES, YES, YES, YES)
NO_EFFECT = Row("no effect of its own", YES, YES, YES, YES)
CHANGE = Row("change to project files or git state", NO, ASK, YES, YES)
DANGEROUS = Row("dangerous command", NO, ASK, ASK, YES)
LOSES_WORK = Row("change that loses work", NO, ASK, ASK, YES)
NO_UNDO = Row("change that cannot be undone", NO, ASK, ASK, YES)
READ_OUTSIDE = Row("read outside the project", ASK, ASK, ASK, YES, leaves_project=True)
WRITE_OUTSIDE = Row("write outside the project", NO, ASK, ASK, YES, leaves_project=True)
NETWORK = Row("network", ASK, ASK, ASK, YES, leaves_project=True)
MCP = Row("MCP tool", NO, ASK, ASK, YES, leaves_project=True)
READ_PROTECTED = Row("read of a protected path", ASK, ASK, ASK, ASK)
PROTECTED = Row("change to a protected path", NO, ASK, ASK, ASK)
HOST = Row("command on the host", NO, ASK, ASK, ASK)


def by_row(
    state: State,
    row: Row,
    reason: str,
    allowed_by: Rule | None = None,
    grants: Sequence[str] = (),
    *,
    span: Span = None,
    deferred: bool = False,
    routine: bool = False,
) -> Verdict:
    """An allow rule answers a question. It never answers a "no"."""
    mode, strict = state.mode, state.strict
    decision: Decision = getattr(row, mode.replace("-", "_"))
    source = f"{mode} mode: {row.name}"
    if strict:
        if mode == "auto" or (mode == "yolo" and row.leaves_project):
            if decision == YES and row.ask == ASK and not allowed_by:
                reason = f"{reason} ({mode} mode asks while the session is strict: see /prompt-shield)"
            decision = row.ask
        if decision == ASK:
            source, grants = f"{source}; strict, because {strict}", ()
    if decision == NO:
        reason = f"{reason}, which {mode} mode does not allow"
        return Verdict(NO, GATE, reason, source, span=span, routine=row == CHANGE)
    if decision == YES or allowed_by:
        return Verdict(YES, GATE, reason, source if decision == YES else str(allowed_by))
    return Verdict(ASK, GATE, reason, source, tuple(dict.fromkeys(grants)), span, deferred, routine)


def by_rule(rule: Rule, subject: str, span: Span = None) -> Verdict:
    verb = "forbids" if rule.decision == NO else "asks about"
    return Verdict(rule.decision, GATE, f"the rule {rule.entry.text} {verb} {subject}", str(rule), span=span)


def refusal(reason: str, row: str = "hard block", span: Span = None) -> Verdict:
    """The last row: no in every mode, whatever the rules say."""
    return Verdict(NO, GATE, reason, row, span=span)
