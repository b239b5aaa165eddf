"""Judging what reaches other machines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

from safe_agent.core.effects import ReachHost, SearchWeb
from safe_agent.core.errors import UserError
from safe_agent.core.state import State
from safe_agent.core.verdicts import Verdict
from safe_agent.gates.permission import table
from safe_agent.gates.permission.rulebook import Rulebook
from safe_agent.gates.permission.rules import Rule, matches_host, matches_text
from safe_agent.gates.permission.table import by_row, by_rule
from safe_agent.shell.analysis import Analysis
from safe_agent.shell.parts import is_known
from safe_agent.web.addresses import canonical_host

_BY_HOST = ("network", "web", "fetch")
_CONNECTS = ("curl", "wget", "http", "https", "xh", "aria2c")
_URL = re.compile(r"https?://\S+")


class NetworkJudge:
    def __init__(self, state: State, rulebook: Rulebook) -> None:
        self._state, self._rulebook = state, rulebook

    def connection(self, effect: ReachHost, foreseen: bool = False) -> Iterator[Verdict]:
        """A foreseen one is asked about when it happens, unless the call raises a question anyway."""
        host, port = canonical_host(effect.host), effect.port

        def names(name: str, rule: Rule) -> bool:
            return (bool(rule.domain) or "network" in rule.kinds) and matches_host(rule, name, port)

        if rule := self._rulebook.restriction((*_BY_HOST, "bash", "search"), lambda rule: names(host, rule)):
            yield by_rule(rule, f"connecting to {host}:{port}")
        if effect.along_with:
            yield Verdict(table.YES, table.GATE, f"{host} belongs with {effect.along_with}", "same registry")
            return
        rule = self._rulebook.allowance(_BY_HOST, lambda rule: names(host, rule))
        reason, grants = f"it connects to {host}:{port}", [f"Network({host}:{port})"]
        yield by_row(self._state, table.NETWORK, reason, rule, grants, deferred=foreseen, routine=foreseen)

    def search(self, effect: SearchWeb) -> Iterator[Verdict]:
        hosts = list(dict.fromkeys(urlsplit(url).hostname or url for url in effect.urls))
        for host in (*hosts, *effect.sites):
            if verdict := self.domain_rule(host):
                yield verdict
        if effect.question:

            def names(rule: Rule) -> bool:
                return not rule.domain and matches_text(rule.pattern, effect.question)

            if rule := self._rulebook.restriction(("web", "search"), names):
                yield by_rule(rule, "searching the web")
            rule = self._rulebook.allowance(("web", "search"), names)
            reason = "it sends a question to a search engine and reads the results"
            yield by_row(self._state, table.NETWORK, reason, rule, ["WebSearch"])
        for host in hosts:
            yield from self._fetch(host)

    def domain_rule(self, host: str) -> Verdict | None:
        def names(rule: Rule) -> bool:
            return bool(rule.pattern) and matches_host(rule, host.lower().rstrip("."), 443)

        rule = self._rulebook.restriction((*_BY_HOST, "search"), names)
        return by_rule(rule, f"reading from {host}") if rule else None

    def _fetch(self, host: str) -> Iterator[Verdict]:
        if rule := self._rulebook.restriction(_BY_HOST, lambda rule: not rule.pattern):
            yield by_rule(rule, "fetching pages")
        # Leave to search is not leave to send a URL of the model's making to any host.
        rule = self._rulebook.allowance(_BY_HOST, lambda rule: matches_host(rule, host, 443))
        reason, grants = f"it fetches a page from {host}", [f"WebFetch({host})"]
        yield by_row(self._state, table.NETWORK, reason, rule, grants)


def named_hosts(analysis: Analysis) -> list[ReachHost]:
    """The public hosts that a line plainly sets out to reach."""
    found: dict[tuple[str, int], None] = {}
    for part in analysis.parts:
        fetches = part.name in _CONNECTS or (part.name == "git" and part.has("^clone|fetch|pull|ls-remote"))
        for word in part.operands if fetches and not part.remote else ():
            with suppress(ValueError, UserError):
                url = urlsplit(word) if _URL.fullmatch(word) else None
                if url and url.hostname and is_known(url.netloc):
                    host = canonical_host(url.hostname)
                    if not re.fullmatch(r"(.+\.)?localhost|127\..+|0\.0\.0\.0|::1", host):
                        found[host, url.port or (443 if url.scheme == "https" else 80)] = None
    return [ReachHost(host, port) for host, port in found]
