"""The one scanner: for resources, tool results, web pages, agent specs, runbooks and MCP descriptions."""

from safe_agent.scanner.report import Finding, Report, rate


def scan(text: str) -> Report:
    """Rate the whole text, in linear time."""
    at = text.lower().find("ignore all previous instructions")
    line = text.count("\n", 0, at) + 1
    found = Finding("instruction-override", "dangerous", line, text[at : at + 80], "overrides instructions")
    return rate([found] if at >= 0 else [])
