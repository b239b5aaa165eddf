"""Reading one page: every hop is permitted and checked, and whatever goes wrong stays with that page."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable

from safe_agent.core.errors import UserError
from safe_agent.core.settings.web import WebSettings
from safe_agent.web.checks import Blocked, Checks, HostChecker
from safe_agent.web.extraction import Extract
from safe_agent.web.transport import BadCertificate, Response, get
from safe_agent.web.urls import Url, parse_url

_MOST_REDIRECTS = 5

Permit = Callable[[Url], Awaitable[str]]  # why a redirect may not be followed, or nothing


class Page:
    """One result, filled in as far as reading it gets."""

    def __init__(self, url: Url, title: str = "", snippet: str = "") -> None:
        self.url, self.title, self.snippet = url, title, snippet
        self.source = url  # where the redirects led
        self.checks = Checks()
        self.text: str | None = None
        self.cut = False
        self.problem = ""  # why there is no text, in our own words
        self.blocked = False  # then not even the title or the snippet is shown


class PageReader:
    def __init__(
        self, settings: WebSettings, tls: ssl.SSLContext, checker: HostChecker, extract: Extract
    ) -> None:
        self._settings, self._tls, self._checker, self._extract = settings, tls, checker, extract

    async def read(self, page: Page, permit: Permit, fetch: bool) -> None:
        seconds = self._settings.timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                if not fetch:
                    await self._checker.addresses(page.url.host, page.checks)
                    return
                response = await self._follow(page, permit, deadline)
                title, page.text = await self._extract(response)
                page.title, page.cut = page.title or title, response.cut
        except TimeoutError:
            page.problem = f"it took longer than {seconds:g} seconds"
        except (UserError, OSError) as error:
            page.problem, page.blocked = str(error), isinstance(error, Blocked)

    async def get(self, url: Url, checks: Checks) -> Response:
        """One request, after the checks of its host."""
        addresses = await self._checker.addresses(url.host, checks)
        try:
            response = await get(self._tls, url, addresses, self._settings.max_page_bytes)
        except BadCertificate as error:
            checks.block("tls", f"{url.host} is refused: {error}")
        checks.end("tls")
        return response

    async def _follow(self, page: Page, permit: Permit, deadline: asyncio.Timeout) -> Response:
        for _ in range(_MOST_REDIRECTS + 1):
            response = await self.get(page.source, page.checks)
            if not response.location:
                if not 200 <= response.status < 300:
                    raise UserError(f"the server answered HTTP {response.status}")
                return response
            try:
                target = parse_url(response.location, page.source)
            except UserError as error:
                page.checks.block("address", f"its redirect is refused: {error}")
            if target.host != page.source.host and (refusal := await _untimed(permit(target), deadline)):
                raise Blocked(f"its redirect to {target.host} is refused. {refusal}")
            page.source = target
        raise UserError(f"it redirects more than {_MOST_REDIRECTS} times")


async def _untimed(answer: Awaitable[str], deadline: asyncio.Timeout) -> str:
    """The time that the user takes over a question does not count against the page."""
    now = asyncio.get_running_loop().time
    left = (deadline.when() or 0) - now()
    deadline.reschedule(None)
    try:
        return await answer
    finally:
        deadline.reschedule(now() + left)
