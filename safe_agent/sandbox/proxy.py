"""The HTTP proxy that is a command's only way out. It never looks inside TLS."""

import asyncio
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import h11

from safe_agent.core.errors import UserError
from safe_agent.sandbox.egress import Egress
from safe_agent.sandbox.streams import CHUNK, Stream, join, pour
from safe_agent.web.addresses import (
    AddressRefused,
    canonical_host,
    parse_allowed,
    parse_literal,
    require_public,
    resolve,
)

_CONNECT_SECONDS = 10
_REPLACED_HEADERS = (b"host", b"connection", b"proxy-connection", b"proxy-authorization", b"upgrade")


class _Refusal(Exception):
    """Its arguments are an HTTP status and the reason."""


async def serve(client: Stream, egress: Egress, private_addresses: Sequence[str]) -> None:
    """One tunnel or one plain request, to one approved host and port."""
    try:
        await _serve(client, egress, private_addresses)
    except _Refusal as refusal:
        status, reason = refusal.args
        body = f"safe-agent: {reason}\n".encode()
        head = f"HTTP/1.1 {status} Refused by safe-agent\r\nContent-Length: {len(body)}\r\n"
        client[1].write(f"{head}Connection: close\r\n\r\n".encode() + body)


async def _serve(client: Stream, egress: Egress, private_addresses: Sequence[str]) -> None:
    parser = h11.Connection(h11.SERVER)
    try:
        request = await _next_event(parser, client[0])
        if not isinstance(request, h11.Request):
            return
        tunnel = request.method == b"CONNECT"
        url = urlsplit(("//" if tunnel else "") + request.target.decode("ascii"))
        if not url.hostname or url.scheme != ("" if tunnel else "http"):
            raise ValueError("only CONNECT and http:// addresses are served")
        host, port = canonical_host(url.hostname), url.port or (443 if tunnel else 80)
    except (h11.ProtocolError, ValueError, UserError) as error:
        raise _Refusal(400, f"Not a proxy request: {error}") from error
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        if literal := parse_literal(host):  # no answer could allow it, so nobody is asked
            require_public(host, [literal], parse_allowed(private_addresses))
        if refusal := await egress.refusal(host, port):
            raise _Refusal(403, refusal)
        upstream = _upstream(host, port, "https" if tunnel else "http")
        server = await _connect(host, port, private_addresses, upstream)
        if tunnel and upstream:
            await _open_tunnel(server, authority, upstream)
    except (OSError, UserError, ValueError) as error:
        private = isinstance(error, AddressRefused)
        fix = " The user can list it in `[sandbox] private_addresses`." if private else ""
        reason = f"Cannot connect to {authority}: {str(error).rstrip('.') or 'timed out'}.{fix}"
        egress.failed(reason)
        raise _Refusal(403 if private else 502, reason) from error
    if tunnel:
        client[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        server[1].write(parser.trailing_data[0])
        await join(client, server)
        return
    site = authority.removesuffix(":80")
    path = f"{url.path or '/'}{'?' * bool(url.query)}{url.query}"
    headers = [pair for pair in request.headers.raw_items() if pair[0].lower() not in _REPLACED_HEADERS]
    headers += [(b"Host", site.encode()), (b"Connection", b"close"), *_login(upstream)]
    target = f"http://{site}{path}" if upstream else path
    await _pass_on(h11.Request(method=request.method, target=target, headers=headers), parser, client, server)


async def _pass_on(request: h11.Request, parser: h11.Connection, client: Stream, server: Stream) -> None:
    """Nothing after this request's body is sent, because a next request could name another host."""

    async def send() -> None:
        writer = h11.Connection(h11.CLIENT)
        with suppress(OSError, h11.ProtocolError):
            server[1].write(writer.send(request))
            while isinstance(event := await _next_event(parser, client[0]), h11.Data):
                server[1].write(writer.send(event))
                await server[1].drain()
            server[1].write(writer.send(h11.EndOfMessage()))
            await client[0].read(1)  # it hangs up, or begins a request that needs a new connection
        server[1].close()

    sending = asyncio.create_task(send())
    try:
        await pour(server[0], client[1])
    finally:
        sending.cancel()
        server[1].close()


async def _next_event(parser: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(await reader.read(CHUNK))
    return event


async def _connect(host: str, port: int, private: Sequence[str], upstream: SplitResult | None) -> Stream:
    try:
        addresses = [str(address) for address in await resolve(host, parse_allowed(private))]
    except UserError as error:
        if isinstance(error, AddressRefused) or not upstream:  # behind a proxy, only it may know the name
            raise
    if upstream:
        if upstream.scheme not in ("http", "https") or not upstream.hostname:
            raise UserError(f"the user's proxy is not an http:// or https:// one, but {upstream.scheme}://")
        secure = upstream.scheme == "https"
        opening = asyncio.open_connection(
            upstream.hostname, upstream.port or (443 if secure else 80), ssl=secure or None, limit=CHUNK
        )
        return await asyncio.wait_for(opening, _CONNECT_SECONDS)
    for address in addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port, limit=CHUNK), 3)
    return await asyncio.wait_for(asyncio.open_connection(addresses[-1], port, limit=CHUNK), _CONNECT_SECONDS)


async def _open_tunnel(server: Stream, authority: str, upstream: SplitResult) -> None:
    exchange = h11.Connection(h11.CLIENT)
    headers = [(b"Host", authority.encode()), *_login(upstream)]
    server[1].write(exchange.send(h11.Request(method="CONNECT", target=authority, headers=headers)))
    try:
        exchange.receive_data(await server[0].readuntil(b"\r\n\r\n"))
        status = getattr(exchange.next_event(), "status_code", "nothing")
    except (h11.ProtocolError, EOFError, asyncio.LimitOverrunError):
        status = "nothing"
    if status != 200:
        server[1].close()
        raise UserError(f"the user's proxy {upstream.hostname} answered {status}")


def _upstream(host: str, port: int, scheme: str) -> SplitResult | None:
    """The user's own proxy for this host, from the usual variables."""
    proxies = getproxies_environment()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or proxy_bypass_environment(f"{host}:{port}", proxies):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")


def _login(upstream: SplitResult | None) -> list[tuple[bytes, bytes]]:
    if not upstream or not upstream.username:
        return []
    login = unquote(f"{upstream.username}:{upstream.password or ''}")
    return [(b"Proxy-Authorization", b"Basic " + b64encode(login.encode()))]
