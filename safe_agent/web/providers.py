"""The search providers. A refusal is reported as what it is, and never as an empty list of results."""

import asyncio
import math
import re
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import zip_longest
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

import msgspec
from msgspec.structs import replace
from resiliparse.parse.html import HTMLTree

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.text import count
from safe_agent.web.transport import Response, get
from safe_agent.web.urls import Url, fixed_address

_LARGEST_ANSWER = 2_000_000
_DUCKDUCKGO_PAUSE = 15 * 60
_RATE_LIMITED = "it is limiting the rate of requests (HTTP 429)"
_CHALLENGED = "it answered with a bot challenge"
_DUCKDUCKGO_REFUSALS = {202: _CHALLENGED, 403: "it refused the request (HTTP 403)", 429: _RATE_LIMITED}
_SEARXNG_REFUSALS = {
    403: "its JSON format is disabled (HTTP 403). Add json to search.formats in its settings.yml",
    429: _RATE_LIMITED,
}


class Hit(Record):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _SearxngAnswer(Record):
    results: list[Hit]
    unresponsive_engines: list[list[str]] = []  # each a name and a reason


async def search_searxng(
    tls: ssl.SSLContext, endpoint: Url, queries: Sequence[str], notes: list[str]
) -> list[Hit]:
    """The best hit of each query, then the second best, and so on.

    The user chose this server, so it may be private, and it is found through the system's resolver.
    """

    async def search(query: str) -> list[Hit] | UserError:
        url = _with_query(endpoint, query, format="json")
        try:
            return _searxng_hits(await get(tls, url, [fixed_address(url.host) or url.host], _LARGEST_ANSWER))
        except UserError as error:
            return error

    answers = await asyncio.gather(*map(search, queries))
    found = [answer for answer in answers if isinstance(answer, list)]
    if errors := [answer for answer in answers if isinstance(answer, UserError)]:
        if not any(found):
            raise errors[0]
        notes.append(f"SearXNG failed on some queries: {errors[0]}.")
    return [hit for rank in zip_longest(*found) for hit in rank if hit is not None]


def _searxng_hits(response: Response) -> list[Hit]:
    if response.status != 200:
        raise UserError(_SEARXNG_REFUSALS.get(response.status, f"it answered HTTP {response.status}"))
    try:
        answer = msgspec.json.decode(response.body, type=_SearxngAnswer)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise UserError(
            "it did not answer with search results in JSON. Check its URL and its bot protection"
        ) from None
    if answer.unresponsive_engines and not answer.results:
        causes = ", ".join(": ".join(engine)[:60] for engine in answer.unresponsive_engines[:5])
        raise UserError(f"it found nothing while engines were failing ({causes})")
    return answer.results


class DuckDuckGo:
    """Queries go one at a time and stop at the first refusal, because going on earns a longer block."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._refusal, self._paused_until = "", 0.0

    async def search(
        self, fetch: Callable[[Url], Awaitable[Response]], endpoint: Url, query: str
    ) -> list[Hit]:
        async with self._turn:
            if time.time() >= self._paused_until:
                response = await fetch(_with_query(endpoint, query))
                hits, self._refusal = await asyncio.to_thread(_duckduckgo_hits, response, endpoint)
                if not self._refusal:
                    return hits
                self._paused_until = time.time() + _DUCKDUCKGO_PAUSE
        minutes = count(math.ceil((self._paused_until - time.time()) / 60), "minute")
        raise UserError(
            f"{self._refusal}, so it is left alone for {minutes}. Reading pages by `urls` still works, "
            "and the user can set up SearXNG with /web-search-config"
        )


def _duckduckgo_hits(response: Response, endpoint: Url) -> tuple[list[Hit], str]:
    """The hits, or how the request was refused."""
    if response.status in _DUCKDUCKGO_REFUSALS:
        return [], _DUCKDUCKGO_REFUSALS[response.status]
    if response.status != 200:  # raised before parsing: a traceback must not carry the tree to another thread
        raise UserError(f"it answered HTTP {response.status}")
    page = HTMLTree.parse_from_bytes(response.body).document
    assert page is not None
    if page.query_selector("#challenge-form, .anomaly-modal__modal") is not None:
        return [], _CHALLENGED
    elements = page.query_selector_all(".result__a, .result__snippet")
    hits: list[Hit] = []
    for element in elements:
        if "result__a" in element.class_list:
            hits.append(Hit(_target(element.getattr("href") or "", endpoint), element.text))
        elif hits:
            hits[-1] = replace(hits[-1], content=element.text)
    if not hits and page.query_selector(".no-results, .result--no-result") is None:
        return [], "it answered with no list of results, which is probably a bot challenge"
    return [hit for hit in hits if hit.url], ""


def _target(link: str, endpoint: Url) -> str:
    """Where a result's link leads. Nothing for an advertisement."""
    try:
        parts = urlsplit(urljoin(str(endpoint), link))
        target = parse_qs(parts.query).get("uddg", [parts.geturl()])[0]
        return "" if "/y.js" in (parts.path, urlsplit(target).path) else target
    except ValueError:
        return ""


def _with_query(endpoint: Url, query: str, **more: str) -> Url:
    # To both providers a word such as !g is an order to send the query to another site.
    plain = re.sub(r"(?<!\S)![^\s\"]+", lambda word: f'"{word[0]}"', query)
    return replace(endpoint, target=f"{endpoint.target.partition('?')[0]}?{urlencode({'q': plain, **more})}")
