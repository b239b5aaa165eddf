"""One search from start to end: plan, ask a provider, choose results, and read them side by side."""

import asyncio
import os
import ssl
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import aclosing

from safe_agent.core.errors import UserError
from safe_agent.core.protocols import Model
from safe_agent.core.settings.web import WebSettings
from safe_agent.core.text import count
from safe_agent.core.verdicts import Decision
from safe_agent.web.checks import Checks, HostChecker
from safe_agent.web.extraction import extractor
from safe_agent.web.job import Job, Supervision
from safe_agent.web.lookups import AnswerCache, Lookups
from safe_agent.web.pages import Page, PageReader
from safe_agent.web.planner import MOST_QUERIES, plain_plan, plan_search
from safe_agent.web.providers import DuckDuckGo, Hit, search_searxng
from safe_agent.web.report import describe
from safe_agent.web.transport import Response, tls_context
from safe_agent.web.urls import Url, given_url, parse_url, searxng_endpoint

_LONGEST_QUERY = 499  # DuckDuckGo's limit


class Web:
    """What lasts between calls. Building it reads certificates, so do that off the event loop."""

    def __init__(self, settings: WebSettings, model: Model, redact: Callable[[str], str]) -> None:
        self.settings, self.model, self.redact = settings, model, redact
        self.tls: ssl.SSLContext = tls_context(settings.ca_file)
        self.duckduckgo = DuckDuckGo()
        self._answers = AnswerCache()

    async def research(self, job: Job, supervision: Supervision, room: int) -> tuple[str, bool]:
        """A report of about `room` characters at most, and whether the call failed."""
        private_hosts = [] if job.block_private_ips else [url.host for url in job.urls]
        async with (
            aclosing(Lookups(self.tls, self._answers, self.settings.dns_timeout)) as lookups,
            extractor(self.settings.timeout) as extract,
        ):
            checker = HostChecker(self.settings, lookups, private_hosts)
            reader = PageReader(self.settings, self.tls, checker, extract)
            research = _Research(self, job, supervision, reader)
            named, found = await asyncio.gather(research.read_named(), research.search())
        pages = named + found
        if research.failed or (pages and all(page.problem for page in pages)):
            research.notes += _proxy_note()
        text = await asyncio.to_thread(describe, job, pages, research.notes, room)
        usable = any(not page.problem or (page.snippet and not page.blocked) for page in pages)
        return text, not usable and (bool(pages) or research.failed)


def _proxy_note() -> list[str]:
    """It never gives the variable's value, which may hold a password."""
    names = ("HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")
    return [
        f"{name} is set, and web search cannot use a proxy, because it connects only to checked addresses. "
        "If this network has no direct route, that is the cause, and trying again will not help."
        for name in filter(os.environ.get, names)
    ][:1]


class _Research:
    def __init__(self, web: Web, job: Job, supervision: Supervision, reader: PageReader) -> None:
        self._web, self._job, self._supervision, self._reader = web, job, supervision, reader
        self._settings = web.settings
        self._approved = {url.host for url in job.urls}
        self._approving = asyncio.Lock()
        self.notes: list[str] = []
        self.failed = False

    async def read_named(self) -> list[Page]:
        pages = [Page(url) for url in self._job.urls]
        await asyncio.gather(
            *(self._reader.read(page, self._approve, self._job.fetch_pages) for page in pages)
        )
        return pages

    async def search(self) -> list[Page]:
        if not self._job.question:
            return []
        queries, sites = await self._plan()
        pages = self._choose(await self._ask_providers(queries), sites)
        if pages:
            self._supervision.progress(f"Checking {count(len(pages), 'result')}\n")
        elif not self.failed:
            self.notes.append("No results.")
        await asyncio.gather(*map(self._read_result, pages))
        return pages

    async def _approve(self, url: Url) -> str:
        """A named URL was approved for its own host, and not for wherever it redirects."""
        async with self._approving:
            refusal = "" if url.host in self._approved else await self._supervision.approve(url)
            if not refusal:
                self._approved.add(url.host)
            return refusal

    async def _ruled_out(self, url: Url) -> str:
        """An approved search covers the hosts that it finds, except those that a rule names."""
        rule = self._supervision.domain_rule(url.host)
        if rule and rule.decision == Decision.ASK:
            return f"A rule asks before {url.host} is read: give its URL in `urls` to ask"
        return rule.reason if rule else ""

    async def _read_result(self, page: Page) -> None:
        page.problem = await self._ruled_out(page.url)
        if not page.problem:
            await self._reader.read(page, self._ruled_out, self._job.fetch_pages)

    def _denied(self, url: Url) -> bool:
        rule = self._supervision.domain_rule(url.host)
        return rule is not None and rule.decision == Decision.DENY

    async def _plan(self) -> tuple[list[str], tuple[str, ...]]:
        job, web = self._job, self._web
        plan = plain_plan(job.question)
        if self._settings.plan_queries:
            self._supervision.progress("Planning the search\n")
            plan = await plan_search(web.model, job.question, web.redact, self._settings.timeout)
        queries = list(plan.queries)
        narrowed = f"{queries[0]} {' OR '.join(f'site:{site}' for site in job.sites)}"
        if job.sites and len(narrowed) <= _LONGEST_QUERY:
            queries.insert(0, narrowed)
        return queries[:MOST_QUERIES], job.sites + plan.sites

    async def _ask_providers(self, queries: Sequence[str]) -> list[Hit]:
        choice = self._settings.provider
        providers = {}
        if choice == "searxng" or (choice == "auto" and self._settings.searxng_url):
            providers["SearXNG"] = self._ask_searxng
        if choice != "searxng":
            providers["DuckDuckGo"] = self._ask_duckduckgo
        for name, ask in providers.items():
            self._supervision.progress(f"Searching {name}: {queries[0]}\n")
            try:
                async with asyncio.timeout(self._settings.timeout):
                    hits, used = await ask(queries)
            except (UserError, TimeoutError) as error:
                self.notes.append(f"{name} failed: {str(error).rstrip('.') or 'it did not answer in time'}.")
            else:
                self.notes.append(f"Searched {name} for: {' | '.join(used)}")
                return hits
        self.failed = True
        return []

    async def _ask_searxng(self, queries: Sequence[str]) -> tuple[list[Hit], Sequence[str]]:
        if not self._settings.searxng_url:
            raise UserError("no server is set. The user can set one with /web-search-config searxng URL")
        endpoint = self._unless_denied(searxng_endpoint(self._settings.searxng_url))
        return await search_searxng(self._web.tls, endpoint, queries, self.notes), queries

    async def _ask_duckduckgo(self, queries: Sequence[str]) -> tuple[list[Hit], Sequence[str]]:
        """Later queries are only sent while results are lacking."""

        async def fetch(url: Url) -> Response:
            return await self._reader.get(url, Checks())

        endpoint = self._unless_denied(given_url(self._settings.duckduckgo_url))
        hits: list[Hit] = []
        used: list[str] = []
        for query in queries:
            try:
                hits += await self._web.duckduckgo.search(fetch, endpoint, query)
            except UserError as error:
                if not hits:
                    raise
                self.notes.append(f"DuckDuckGo failed on a later query: {error}.")
                break
            used.append(query)
            if len({hit.url for hit in hits}) >= self._job.max_results:
                break
        return hits, used

    def _unless_denied(self, endpoint: Url) -> Url:
        if self._denied(endpoint):
            raise UserError(f"a rule denies {endpoint.host}")
        return endpoint

    def _choose(self, hits: Sequence[Hit], sites: Sequence[str]) -> list[Page]:
        """The best usable results, those of the preferred sites first."""
        pages: dict[Url, Page] = {}
        left_out: Counter[str] = Counter()
        for hit in {hit.url: hit for hit in hits}.values():
            try:
                url = parse_url(hit.url or "")
                if self._denied(url):
                    raise UserError("a rule denies the host")
            except UserError as error:
                left_out[str(error)] += 1
            else:
                if url not in self._job.urls:
                    pages.setdefault(url, Page(url, hit.title or "", hit.content or ""))
        self.notes += [f"Left out {count(number, 'result')}: {why}." for why, number in left_out.items()]

        def preference(page: Page) -> int:
            ranks = (rank for rank, site in enumerate(sites) if f".{page.url.host}".endswith(f".{site}"))
            return next(ranks, len(sites))

        return sorted(pages.values(), key=preference)[: self._job.max_results]
