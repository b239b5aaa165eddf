"""`secure_web_search`: search the web and read pages, through the checks of the web package."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import UNSET, Meta, UnsetType

from safe_agent.core.effects import Effect, SearchWeb
from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.protocols import Model
from safe_agent.scanner.redaction import Redactor
from safe_agent.tools.base import OUTPUT_LIMIT, Arguments, Outcome, Running, Tool
from safe_agent.web.job import DomainRule, Job, Supervision
from safe_agent.web.saved import saved_urls
from safe_agent.web.urls import Url, given_url, site_host

if TYPE_CHECKING:
    from safe_agent.web.research import Web

MOST_URLS = 10
_MOST_SITES = 10
_LONGEST_QUESTION = 2000

# The arguments that loosen a check, in the words of the question that the user gets.
ALLOWS_PRIVATE = "blockPrivateIps=false lets the named URLs reach this machine and its private network"
_SHOWS_RISKY = "includeRiskyContent=true shows the model text that the scanner flagged"
_LISTS_DANGEROUS = "blockDangerous=false lists dangerous results, which your settings leave out"


class SearchArguments(Arguments, rename="camel"):
    question: str = ""
    sites: Annotated[tuple[str, ...], Meta(description="Domains to prefer")] = ()
    urls: tuple[str, ...] = ()
    offset: Annotated[int, Meta(ge=0)] = 0
    max_results: Annotated[int, Meta(ge=1, le=10)] = 5
    fetch_pages: bool = True
    include_risky_content: bool | UnsetType = UNSET  # unset: as the user's settings say
    include_saved_ip_urls: bool = False
    block_dangerous: bool | UnsetType = UNSET
    block_private_ips: bool = True


class SecureWebSearch(Tool[SearchArguments]):
    name = "secure_web_search"
    description = (
        "Search the web for a question, or give only urls to read HTTPS pages (offset reads on). "
        "Leave the include and block options unset unless the user asks."
    )
    arguments = SearchArguments
    parallel = True

    def __init__(self, project: Project, model: Model, redactor: Redactor, domain_rule: DomainRule) -> None:
        self._project, self._model, self._redactor = project, model, redactor
        self._domain_rule = domain_rule
        self._web: Web | None = None
        self._loading = asyncio.Lock()

    def title(self, arguments: SearchArguments) -> str:
        sites = (f"site:{site}" for site in arguments.sites)
        saved = "(and the saved IP URLs)" if arguments.include_saved_ip_urls else ""
        return " ".join(filter(None, (arguments.question.strip(), *sites, *arguments.urls, saved)))

    def plan(self, arguments: SearchArguments) -> Sequence[Effect]:
        if len(arguments.question) > _LONGEST_QUESTION:
            raise UserError(f"The question is longer than {_LONGEST_QUESTION:,} characters. Shorten it.")
        if len(arguments.urls) > MOST_URLS or len(arguments.sites) > _MOST_SITES:
            raise UserError(f"Give at most {MOST_URLS} urls and {_MOST_SITES} sites in one call.")
        saved = saved_urls(self._project.home).load().urls if arguments.include_saved_ip_urls else []
        urls = tuple(dict.fromkeys(str(given_url(url)) for url in (*arguments.urls, *saved)))
        if not (arguments.question.strip() or urls):
            raise UserError("Give a question to search for, or urls to read.")
        settings = self._project.settings.web
        loosened = {
            ALLOWS_PRIVATE: not arguments.block_private_ips,
            _SHOWS_RISKY: arguments.include_risky_content is True and not settings.include_risky_content,
            _LISTS_DANGEROUS: arguments.block_dangerous is False and settings.block_dangerous,
        }
        loosens = tuple(reason for reason, applies in loosened.items() if applies)
        return [SearchWeb(arguments.question.strip(), urls, tuple(map(site_host, arguments.sites)), loosens)]

    async def run(self, arguments: SearchArguments, running: Running) -> Outcome:
        (approved,) = running.plan.effects  # not planned again: the saved URLs may have changed since
        assert isinstance(approved, SearchWeb)
        settings = self._project.settings.web
        job = Job(
            question=approved.question,
            urls=tuple(map(given_url, approved.urls)),
            sites=approved.sites,
            max_results=arguments.max_results,
            fetch_pages=arguments.fetch_pages,
            offset=arguments.offset,
            include_risky_content=_or(arguments.include_risky_content, settings.include_risky_content),
            block_dangerous=_or(arguments.block_dangerous, settings.block_dangerous),
            block_private_ips=arguments.block_private_ips,
        )

        async def approve(url: Url) -> str:
            return await running.request(SearchWeb("", (f"{url.origin}/",)))

        async with self._loading:
            web = self._web = self._web or await asyncio.to_thread(self._load)
        supervision = Supervision(self._domain_rule, approve, running.progress)
        text, failed = await web.research(job, supervision, OUTPUT_LIMIT)
        return Outcome(text, failed)

    def _load(self) -> Web:
        from safe_agent.web.research import Web

        return Web(self._project.settings.web, self._model, self._redactor.redact)


def _or(given: bool | UnsetType, default: bool) -> bool:
    return default if given is UNSET else given
