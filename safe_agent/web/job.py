"""What one call of the search tool is to do, and what it may ask of its surroundings."""

from collections.abc import Awaitable, Callable

from safe_agent.core.messages import Record
from safe_agent.core.verdicts import Verdict
from safe_agent.web.urls import Url

DomainRule = Callable[[str], Verdict | None]  # the deny or ask rule that binds a host; it asks nobody


class Job(Record):
    question: str
    urls: tuple[Url, ...]
    sites: tuple[str, ...]
    max_results: int
    fetch_pages: bool
    offset: int
    include_risky_content: bool
    block_dangerous: bool
    block_private_ips: bool


class Supervision(Record):
    domain_rule: DomainRule
    approve: Callable[[Url], Awaitable[str]]  # puts one more host to the gates; why not, or nothing
    progress: Callable[[str], None]
