"""HTTP with bounds: to a given address, with no redirect, cookie or proxy, and a capped body."""

import os
import ssl
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import certifi
import httpx
from msgspec.structs import replace

from safe_agent import __version__
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.web.addresses import Address
from safe_agent.web.urls import Url

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CONNECT_SECONDS = 4  # for each address, so that a dead one leaves time for the next
_HEADERS = {"User-Agent": f"safe-agent/{__version__}", "Accept": "*/*", "Accept-Encoding": "gzip"}


class Unreachable(UserError):
    """No connection came about."""


class BadCertificate(Unreachable):
    pass


class Response(Record):
    status: int
    media_type: str
    charset: str
    location: str  # of a redirect
    body: bytes
    cut: bool  # whether the body went on past the limit


def tls_context(ca_file: str) -> ssl.SSLContext:
    """Trust the bundle that the environment names, or else the system's and certifi's; and `ca_file`."""
    bundle = next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)
    folder = os.environ.get("SSL_CERT_DIR") or None
    try:
        context = ssl.create_default_context(cafile=bundle, capath=folder)
        if not (bundle or folder):
            context.load_verify_locations(certifi.where())
        if ca_file:
            context.load_verify_locations(Path(ca_file).expanduser())
    except OSError as error:
        files = " or ".join(filter(None, (bundle, ca_file)))
        raise UserError(f"Cannot load certificates from {files}: {error.strerror}.") from error
    return context


def new_pool(tls: ssl.SSLContext) -> httpx.AsyncHTTPTransport:
    # Every pool offers HTTP/2, because the offer is kept in the TLS context that they share.
    return httpx.AsyncHTTPTransport(verify=tls, http2=True)


async def get(tls: ssl.SSLContext, url: Url, addresses: Sequence[Address | str], limit: int) -> Response:
    """Fetch from the first of the addresses that connects. The certificate must be for the URL's host."""

    async def get_from(address: Address | str) -> Response:
        # A pool of its own: one that is shared by address would reuse a connection verified for another name.
        async with new_pool(tls) as pool:
            pinned = str(replace(url, host=str(address)))
            extensions = {"sni_hostname": url.host, "timeout": {"connect": _CONNECT_SECONDS}}
            headers = _HEADERS | {"Host": url.authority}
            return await _send(
                pool, httpx.Request("GET", pinned, headers=headers, extensions=extensions), limit
            )

    for address in addresses[:-1]:
        try:
            return await get_from(address)
        except BadCertificate:
            raise
        except Unreachable:
            continue
    return await get_from(addresses[-1])


async def post(
    pool: httpx.AsyncHTTPTransport, url: str, headers: Mapping[str, str], body: bytes, connect_seconds: float
) -> Response:
    extensions = {"timeout": {"connect": connect_seconds}}
    request = httpx.Request(
        "POST", url, headers=_HEADERS | dict(headers), content=body, extensions=extensions
    )
    return await _send(pool, request, limit=1 << 16)


async def _send(pool: httpx.AsyncHTTPTransport, request: httpx.Request, limit: int) -> Response:
    with _in_our_words():
        response = await pool.handle_async_request(request)
        try:
            body, cut = await _read(response, limit) if response.is_success else (b"", False)
        finally:
            await response.aclose()
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    location = response.headers["Location"] if response.has_redirect_location else ""
    return Response(response.status_code, media_type, response.charset_encoding or "", location, body, cut)


async def _read(response: httpx.Response, limit: int) -> tuple[bytes, bool]:
    """httpx would inflate each chunk whole, however large it becomes, so this inflates up to the limit."""
    encoding = response.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UserError("the server used a compression that was not asked for")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16) if "gzip" in encoding else None
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, limit + 1 - len(body)) if inflater else chunk
        if max(len(body), response.num_bytes_downloaded) > limit:
            return bytes(body[:limit]), True
    return bytes(body), False


@contextmanager
def _in_our_words() -> Iterator[None]:
    """A library's error can quote the server, and the model must not read what nobody has scanned."""
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLCertVerificationError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise BadCertificate(
                f"its certificate is not valid ({cause.verify_message.rstrip('.')})"
            ) from error
        raise Unreachable("no connection could be made") from error
    except UserError:
        raise
    except Exception as error:  # h2, ssl and zlib raise their own errors through httpx
        raise UserError(f"the server's answer was broken ({type(error).__name__})") from error
