"""The rule syntax: `Tool` or `Tool(pattern)`, and what its patterns match."""

import fnmatch
import glob
import re
from contextlib import suppress
from functools import lru_cache

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.verdicts import Decision
from safe_agent.shell.parts import Part
from safe_agent.web.addresses import canonical_host

LONGEST_RULE = 4000

# What each name stands for. Other agents' names are here so that their files work as they are.
KINDS = {
    "bash": "bash",
    "shell": "bash",
    "read": "read",
    "edit": "edit",
    "write": "edit",
    "multiedit": "edit",
    "grep": "grep",
    "find": "find",
    "glob": "find",
    "ls": "ls",
    "list": "ls",
    "secure_web_search": "web",
    "websearch": "search",
    "webfetch": "fetch",
    "run_subagent": "agent",
    "agent": "agent",
    "task": "agent",
    "todo": "todo",
    "todowrite": "todo",
    "job": "job",
}
# These are rows of the mode table, not tools, so that no wildcard in a tool's name grants them.
ROW_KINDS = ("host", "background", "network", "protected", "discard")

_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\)|:(\*))?", re.DOTALL)
_PIECE = re.compile(r"\\([()*\\])|(\*+)|([^\\*]+|\\)")


class Entry(Record):
    """A rule as it is written down."""

    tier: str  # "allow", "ask" or "deny"
    text: str
    when: dict[str, str] = {}


class Origin(Record):
    name: str  # for people
    folder: str  # where relative paths start
    project: bool = False  # it came with the repository


class Rule(Record):
    entry: Entry
    origin: Origin
    decision: Decision
    tool: str  # in lower case
    pattern: str  # empty: anything
    kinds: tuple[str, ...]  # none: a tool that we do not have

    def __str__(self) -> str:
        return f"{self.entry.tier} {self.entry.text} ({self.origin.name})"

    @property
    def domain(self) -> str:
        return self.pattern[7:].strip().lower().rstrip(".") if self.pattern.startswith("domain:") else ""


def parse_rule(entry: Entry, origin: Origin) -> Rule:
    """Raises `UserError` for text that is no rule."""
    text = entry.text.strip()
    everywhere = text.startswith("domain:")
    match = _RULE.fullmatch(f"network({text})" if everywhere else text) if len(text) <= LONGEST_RULE else None
    if not match or "\0" in text:
        raise UserError(
            f"{text[:100]!r} is not a rule. Write Tool or Tool(pattern), such as Bash(git push:*)"
        )
    tool, pattern = match[1].lower(), (match[2] or "").strip()
    if pattern == "domain:":
        raise UserError(f"{text!r} names no domain. Write it as in WebFetch(domain:example.com)")
    if tool in ROW_KINDS:
        kinds = [tool, "bash"] if everywhere else [tool]
    else:
        kinds = [kind for name, kind in KINDS.items() if fnmatch.fnmatchcase(name, tool)]
        if tool.startswith("mcp__") or fnmatch.fnmatchcase("mcp__", tool):
            kinds.append("mcp")
    decision = Decision[entry.tier.upper()]
    return Rule(entry, origin, decision, tool, "" if pattern == "*" else pattern, tuple(dict.fromkeys(kinds)))


def escape(text: str) -> str:
    return re.sub(r"[()*\\]", r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def literals(pattern: str) -> tuple[str, ...]:
    """The text between the pattern's wildcards. A last `:*` counts as one."""
    pieces = [""]
    for escaped, wildcard, text in _PIECE.findall(pattern):
        if wildcard:
            pieces.append("")
        pieces[-1] += escaped + text
    if len(pieces) > 1 and not pieces[-1] and pieces[-2].endswith((":", " ")):
        pieces[-2] = pieces[-2][:-1]
    return tuple(pieces)


def _is_prefix(pattern: str) -> bool:
    return pattern.endswith((":*", " *"))


def matches_text(pattern: str, text: str) -> bool:
    if not pattern:
        return True
    pieces = literals(pattern)
    if not text.startswith(pieces[0]):
        return False
    if not _is_prefix(pattern):
        return fnmatch.fnmatchcase(text, "*".join(map(glob.escape, pieces)))
    stem = "*".join(map(glob.escape, pieces[:-1]))
    return any(fnmatch.fnmatchcase(text, stem + end) for end in ("", " *", f"{pattern[-2]}*"))


def matches_host(rule: Rule, host: str, port: int | None = None) -> bool:
    """`domain:X` is X and all below it. Other patterns are `host` or `host:port`."""
    if domain := rule.domain:
        with suppress(UserError):  # a wildcard is no host name
            domain = canonical_host(domain)
        return matches_text(domain, host) or host.endswith(f".{domain}")
    pattern = rule.pattern.lower()
    return matches_text(pattern, host) or (port is not None and matches_text(pattern, f"{host}:{port}"))


def grants_command(rule: Rule, part: Part) -> bool:
    """Whether an allow rule names the part. `./git` is not `git`."""
    if rule.domain:
        return False
    spellings = [" ".join(part.words), part.source]
    if part.words and ("/" not in part.words[0] or part.plain):
        spellings.append(" ".join([part.words[0].rpartition("/")[2], *part.args]))
    return any(matches_text(rule.pattern, text) for text in spellings)


def binds_command(rule: Rule, part: Part) -> bool:
    """Whether a deny or ask rule names the part, wherever the program lies and its options stand."""
    if rule.domain:
        return names_domain(rule.domain, " ".join(part.words))
    if grants_command(rule, part) or matches_text(rule.pattern, " ".join([part.name, *part.args])):
        return True
    stem, *rest = literals(rule.pattern)
    if len(rest) != 1 or not _is_prefix(rule.pattern) or not stem.startswith(f"{part.name} "):
        return False
    wanted = Part([], "", (0, 0))
    wanted.set_arguments(stem.split()[1:])
    options = {option for option in wanted.options if re.fullmatch(r"-\w|--.+", option)}
    return part.operands[: len(wanted.operands)] == wanted.operands and options <= set(part.options)


def names_domain(domain: str, text: str) -> bool:
    hosts = (host.rstrip(".") for host in re.findall(r"[\w-]+\.[\w.-]+", text.lower()))
    return any(matches_text(domain, host) or host.endswith(f".{domain}") for host in hosts)
