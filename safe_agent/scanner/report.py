"""What a scan finds."""

from typing import Literal

from safe_agent.core.messages import Record

Risk = Literal["safe", "suspicious", "dangerous"]
RISKS: tuple[Risk, ...] = ("safe", "suspicious", "dangerous")  # in rising order


class Finding(Record):
    category: str
    risk: Risk
    line: int  # from 1
    excerpt: str  # one short line, with invisible characters spelled out
    reason: str


class Report(Record):
    risk: Risk
    findings: tuple[Finding, ...]  # the worst first

    @property
    def flagged(self) -> bool:
        return self.risk != "safe"

    @property
    def summary(self) -> str:
        """One line in our own words. It quotes nothing of the text, so the model may read it."""
        if not self.findings:
            return self.risk
        worst = self.findings[0]
        return f"{self.risk}: line {worst.line} {worst.reason}"


def rate(findings: list[Finding]) -> Report:
    """A text is as risky as its worst finding, however long it is."""
    ordered = sorted(findings, key=lambda finding: (-RISKS.index(finding.risk), finding.line))
    return Report(ordered[0].risk if ordered else "safe", tuple(ordered))
