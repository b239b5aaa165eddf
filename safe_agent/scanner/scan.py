"""The one scanner: for resources, tool results, web pages, agent specs, runbooks and MCP descriptions."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from safe_agent.core.text import cut_line, visible
from safe_agent.scanner.report import Finding, Report, rate

_MOST_FINDINGS = 20  # of each rating
_LAYERS = 3  # of one disguise inside another
_EXCERPT = 200


def scan(text: str) -> Report:
    """Rate the whole text, in linear time."""
    kept: dict[str, list[Finding]] = {"suspicious": [], "dangerous": []}
    for finding in _findings(text, _LAYERS):
        if len(kept[finding.risk]) < _MOST_FINDINGS:
            kept[finding.risk].append(finding)
        elif finding.risk == "dangerous":
            break  # nothing further on can change the rating
    found = [*kept["dangerous"], *kept["suspicious"]]
    lines = text.split("\n", max(finding.line for finding in found)) if found else []
    return rate(
        [replace(finding, excerpt=_quote(finding.excerpt, lines[finding.line - 1])) for finding in found]
    )


def _findings(text: str, layers: int, hidden: bool = False) -> Iterator[Finding]:
    # Imported late: a start at which no resource has changed scans nothing.
    from safe_agent.scanner.disguises import uncover
    from safe_agent.scanner.engine import fold, judge
    from safe_agent.scanner.wording import weigh

    folded, plain = fold(text), set()
    said: dict[int, set[tuple[str, str]]] = {}
    for finding in chain(judge(folded, hidden), weigh(folded, hidden)):
        plain.add(finding.reason)
        on_its_line = said.setdefault(finding.line, set())
        if not on_its_line or (
            finding.risk == "dangerous" and (finding.category, finding.risk) not in on_its_line
        ):
            on_its_line.add((finding.category, finding.risk))
            yield finding
    for disguise, revealed, origins in uncover(text) if layers else ():
        # A passage cut out with a margin is no new layer: looking into it again would multiply the work.
        for inner in _findings(revealed, 0 if disguise.margin else layers - 1, disguise.unseen):
            if not (disguise.margin and inner.reason in plain):
                doubtful = disguise.margin or (inner.category == "hidden-text" and not disguise.alarming)
                risk, reason = inner.risk if doubtful else "dangerous", f"{inner.reason}, in {disguise.how}"
                yield Finding(disguise.category, risk, origins[inner.line - 1], inner.excerpt, reason)
        if disguise.alarming:
            excerpt = revealed.partition("\n")[0]
            yield Finding(
                disguise.category, "suspicious", origins[0], excerpt, f"hides text in {disguise.how}"
            )


def _quote(sentence: str, line: str) -> str:
    """The sentence as the author spelled it, where that can be found. The rules see it folded."""
    sentence, head = sentence.strip()[: 2 * _EXCERPT], line[:10_000]
    start = head.lower().find(sentence)
    written = head[start : start + len(sentence)] if start >= 0 else sentence
    return visible(cut_line(" ".join(written.split()), _EXCERPT))
