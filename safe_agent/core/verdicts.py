"""What gates say about a call, and what the user is asked."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal

from safe_agent.core.messages import ChangeSummary, Record

Scope = Literal["once", "session", "project"]


class Decision(IntEnum):
    """Ordered so that the strictest is the greatest."""

    ALLOW = 0
    ASK = 1
    DENY = 2

    def __str__(self) -> str:
        return self.name.lower()


class Verdict(Record):
    decision: Decision
    gate: str
    reason: str  # one line, for the user and the model
    rule: str = ""  # the rule, with its source, or the row of the mode table that decided
    grants: tuple[str, ...] = ()  # the narrow rules that "always" would save; none means once only
    span: tuple[int, int] | None = None  # the risky part of the plan's title, in characters
    deferred: bool = False  # ask after staging, and only if the call really changed something
    routine: bool = False  # an ordinary change: an earlier yes to this same call answers it


def strictest(verdicts: Sequence[Verdict]) -> Decision:
    return max((verdict.decision for verdict in verdicts), default=Decision.ALLOW)


def deciding(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that carry the decision, each once."""
    decision = strictest(verdicts)
    return list(dict.fromkeys(verdict for verdict in verdicts if verdict.decision == decision))


class FileDiff(Record):
    change: ChangeSummary
    text: str = ""  # a bounded unified diff; empty for a group or a binary file


class Question(Record):
    title: str  # "Run this command?"
    subject: str = ""  # the command, path or host, which must be shown whole
    reasons: tuple[Verdict, ...] = ()
    diffs: tuple[FileDiff, ...] = ()
    grants: tuple[str, ...] = ()  # what a session or project answer saves; none means a plain yes or no
    caller: str = ""
    denials: tuple[str, ...] = ()  # what a saved denial blocks, where that is less than `grants`


class Answer(Record):
    allowed: bool
    scope: Scope = "once"
    note: str = ""  # passed on to the model with a denial
    by: Literal["user", "timeout", "nobody"] = "user"
