"""URLs in the one form that is judged, shown and fetched."""

import re
from ipaddress import ip_address
from urllib.parse import quote, urljoin, urlsplit

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.web.addresses import Address, canonical_host, parse_literal

LONGEST_URL = 4000
_DEFAULT_PORTS = {"https": 443, "http": 80}
_KEPT_IN_TARGET = "%/?:@!$&'()*+,;=[]"


class Url(Record):
    scheme: str
    host: str  # canonical
    port: int
    target: str  # the path and the query, percent-encoded

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def __str__(self) -> str:
        return self.origin + self.target


def parse_url(text: str, base: Url | None = None, *, loopback_http: bool = False) -> Url:
    """An HTTPS URL; a bare host means HTTPS. Raises `UserError` with a reason that quotes nothing of it."""
    text = text.strip()
    if len(text) > LONGEST_URL:
        raise UserError(f"the URL is longer than {LONGEST_URL:,} characters")
    try:
        parts = urlsplit(urljoin(str(base), text) if base else _with_scheme(text))
        host, port = canonical_host(parts.hostname or ""), parts.port
        target = quote((parts.path or "/") + (parts.query and f"?{parts.query}"), _KEPT_IN_TARGET)
    except (UserError, ValueError):
        raise UserError("it is not a valid web address") from None
    if "@" in parts.netloc:
        raise UserError("a URL may not hold a user name or a password")
    if parts.scheme == "http" and loopback_http:
        if (address := fixed_address(host)) is None or not address.is_loopback:
            raise UserError("plain HTTP is only for this machine (127.0.0.1, ::1 or localhost)")
    elif parts.scheme != "https":
        raise UserError("only https:// URLs are fetched")
    return Url(parts.scheme, host, _DEFAULT_PORTS[parts.scheme] if port is None else port, target)


def given_url(text: str, *, loopback_http: bool = False) -> Url:
    """A URL from the user or the model, whose own words an error may repeat."""
    try:
        return parse_url(text, loopback_http=loopback_http)
    except UserError as error:
        raise UserError(f"Cannot use {text[:200]!r}: {error}.") from None


def searxng_endpoint(text: str) -> Url:
    """The search page of a SearXNG, given by that page or by the server's root."""
    url = given_url(text, loopback_http=True)
    root = url.target.partition("?")[0].rstrip("/").removesuffix("/search")
    return Url(url.scheme, url.host, url.port, f"{root}/search")


def site_host(text: str) -> str:
    """The host of a site that is written as a domain, a URL or a `site:` filter."""
    return given_url(text.strip().removeprefix("site:").removeprefix("http://").removeprefix("*.")).host


def fixed_address(host: str) -> Address | None:
    """The address of a host that needs no lookup."""
    return ip_address("127.0.0.1") if f".{host}".endswith(".localhost") else parse_literal(host)


def _with_scheme(text: str) -> str:
    if ":" in text and "[" not in text and parse_literal(text) is not None:
        return f"https://[{text}]"
    return text if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", text) else f"https://{text}"
