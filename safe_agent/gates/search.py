"""The search gate: what a web search may send out, and which checks the model may not switch off.

The checks that need the network come after the user's yes, in the web package.
"""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote_plus

from safe_agent.core.effects import Plan, SearchWeb
from safe_agent.core.project import Project
from safe_agent.core.verdicts import Decision, Verdict
from safe_agent.gates.pipeline import Gate
from safe_agent.scanner.redaction import Redactor
from safe_agent.scanner.scan import scan
from safe_agent.tools.web_search import ALLOWS_PRIVATE
from safe_agent.web.addresses import parse_allowed, why_private
from safe_agent.web.outbound import carries_secret
from safe_agent.web.urls import fixed_address, given_url


class SearchGate(Gate):
    name = "search"

    def __init__(self, project: Project, redactor: Redactor) -> None:
        self._project, self._redactor = project, redactor

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        searches = (effect for effect in plan.effects if isinstance(effect, SearchWeb))
        return [verdict for search in searches for verdict in self._judge(search, plan.title)]

    def _judge(self, search: SearchWeb, as_written: str) -> Iterator[Verdict]:
        """None of these verdicts has a grant, so no mode and no saved answer can stand in for the user."""
        outgoing = "\n".join((search.question, *search.urls, *search.sites))
        # Host names have lost their letter case by now, which the title still has.
        if carries_secret(f"{outgoing}\n{as_written}", self._redactor.redact):
            reason = "the search holds a secret value, which must not leave this machine"
            yield Verdict(Decision.DENY, self.name, reason, "secret in a search")
        report = scan("\n".join((search.question, *map(unquote_plus, search.urls), *search.sites)))
        if report.flagged:
            decision = Decision.DENY if report.risk == "dangerous" else Decision.ASK
            yield Verdict(decision, self.name, f"the search text is rated {report.summary}", "flagged search")
        for reason in search.loosens:
            yield Verdict(Decision.ASK, self.name, reason, "loosened check")
        if ALLOWS_PRIVATE not in search.loosens:
            yield from self._private_addresses(search.urls)

    def _private_addresses(self, urls: Sequence[str]) -> Iterator[Verdict]:
        allowed = parse_allowed(self._project.settings.web.allowed_private)
        for host in (given_url(url).host for url in urls):
            address = fixed_address(host)
            if address is not None and (why := why_private(address, allowed)):
                reason = f"{host} is {why}. Naming it in urls with blockPrivateIps=false asks the user"
                yield Verdict(Decision.DENY, self.name, reason, "private address")
