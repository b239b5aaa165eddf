"""The one scanner: for resources, tool results, web pages, agent specs, runbooks and MCP descriptions."""

from collections.abc import Iterator
from itertools import islice

from safe_agent.core.text import visible
from safe_agent.scanner.report import Finding, Report, rate

_MOST_FINDINGS = 20
_LAYERS = 3  # of one disguise inside another


def scan(text: str) -> Report:
    """Rate the whole text, in linear time."""
    kept: dict[str, list[Finding]] = {"suspicious": [], "dangerous": []}
    for finding in _findings(text, _LAYERS):
        if len(kept[finding.risk]) < _MOST_FINDINGS:
            kept[finding.risk].append(finding)
        elif finding.risk == "dangerous":
            break  # nothing further on can change the rating
    return rate([*kept["dangerous"], *kept["suspicious"]])


def _findings(text: str, layers: int, hidden: bool = False) -> Iterator[Finding]:
    # Imported late: a start at which no resource has changed scans nothing.
    from safe_agent.scanner.disguises import uncover
    from safe_agent.scanner.engine import judge

    plain = set()
    for hit in judge(text, hidden):
        plain.add(hit.reason)
        yield Finding(hit.category, hit.risk, hit.line + 1, _excerpt(hit.sentence), hit.reason)
    for disguise, line, revealed in uncover(text) if layers else ():
        # A passage cut out with a margin is no new layer: looking into it again would multiply the work.
        inner = _findings(revealed, 0 if disguise.after else layers - 1, disguise.unseen)
        found = [finding for finding in islice(inner, 4) if not (disguise.after and finding.reason in plain)]
        if found:
            worst = rate(found).findings[0]
            risk = worst.risk if worst.category == "hidden-text" and not disguise.alarming else "dangerous"
            yield Finding(
                disguise.category, risk, line + 1, worst.excerpt, f"{worst.reason}, in {disguise.how}"
            )
        elif disguise.alarming:
            yield Finding(
                disguise.category, "suspicious", line + 1, _excerpt(revealed), f"hides text in {disguise.how}"
            )


def _excerpt(text: str) -> str:
    return visible(" ".join(text[:400].split()))[:200]
