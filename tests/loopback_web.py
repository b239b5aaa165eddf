"""A small web on loopback: TLS sites, DNS-over-HTTPS resolvers, a name server and both search providers.

`LoopbackWeb.settings()` names only these servers, so nothing can fall through to a live service. Every name
under example.test resolves to 127.0.0.1 and has a certificate from the test CA.
"""

import asyncio
import html
import json
import socket
import ssl
import threading
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs, quote, urlsplit

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
import h2.config
import h2.connection
import h2.events
import h2.exceptions
import pytest
import trustme

from safe_agent.core.settings import Settings
from safe_agent.core.settings.web import WebSettings

RESOLVERS = ("first", "second")
FILTERS = ("quad9", "cloudflare")
ZONE = "blocklist.test"

# What a resolver can do with a name, besides giving a list of addresses.
MISSING, WITHHELD, SERVFAIL, SILENT, GARBAGE = "missing", "withheld", "servfail", "silent", "garbage"


class Request(NamedTuple):
    host: str
    path: str
    query: dict
    headers: dict
    body: bytes
    http2: bool


class Reply(NamedTuple):
    body: object = b""  # text, bytes, or a function that gives an async iterator of bytes
    status: int = 200
    headers: dict = {"content-type": "text/html; charset=utf-8"}


def article(text, title="A page"):
    return Reply(f"<title>{title}</title><nav><a href=/>Site menu</a></nav><main><p>{text}</p></main>")


def redirect(location):
    return Reply(status=302, headers={"location": location})


class LoopbackWeb:
    def __init__(self, folder, delay=0):
        self.delay = delay  # seconds before each answer
        self.pages = {}  # path -> Reply, on every host; the providers' paths can be overridden too
        self.results = []  # (url, title, snippet), for both providers
        self.names = {f"2.0.0.127.{ZONE}": ["127.0.0.2"]}  # name or (resolver, name) -> what to answer
        self.ttl = 300
        self.requests, self.lookups = [], []
        self.ca_file = folder / "test-ca.pem"
        self._writers = set()

    def __enter__(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("*.example.test", "127.0.0.1", "localhost")
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(certificate, ready),))
        self._thread.start()
        ready.wait()
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def url(self, path, host="docs.example.test"):
        return f"https://{host}:{self.port}{path}"

    def resolver(self, name):
        return f"https://127.0.0.1:{self.http2_port}/dns/{name}"

    def settings(self, **changes):
        values = {
            "searxng_url": f"http://127.0.0.1:{self.plain_port}/search",
            "duckduckgo_url": self.url("/html/", "duck.example.test"),
            "resolvers": [self.resolver(name) for name in RESOLVERS],
            "malware_filters": [self.resolver(name) for name in FILTERS],
            "dnsbl_resolver": self.resolver("zone"),
            "dnsbl_zones": {ZONE: WebSettings().dnsbl_zones["zen.spamhaus.org"]},
            "allowed_private": ["127.0.0.1"],
            "ca_file": str(self.ca_file),
            "dns_timeout": 30,
            "timeout": 60,
        }
        return WebSettings(**values | changes)

    def add_results(self, number):
        for index in range(number):
            self.pages[f"/{index}"] = article(f"The body of page {index}.")
            url = self.url(f"/{index}", f"site{index}.example.test")
            self.results.append((url, f"Title {index}", f"Snippet {index}"))

    def queries(self, path):
        return [request.query["q"][0] for request in self.requests if request.path == path]

    def fetched(self):
        return [request.path for request in self.requests if request.path not in ("/search", "/html/")]

    async def _serve(self, certificate, ready):
        def tls(protocol):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            context.set_alpn_protocols([protocol])
            return context

        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        servers = [
            await asyncio.start_server(self._connection(speak), "127.0.0.1", 0, ssl=context)
            for speak, context in (
                (self._http1, None),
                (self._http1, tls("http/1.1")),
                (self._http2, tls("h2")),
            )
        ]
        self.plain_port, self.port, self.http2_port = (s.sockets[0].getsockname()[1] for s in servers)
        udp, _ = await self._loop.create_datagram_endpoint(lambda: _NameServer(self), ("127.0.0.1", 0))
        self.dns_port = udp.get_extra_info("sockname")[1]
        with socket.socket() as closed:  # ours, and refusing connections
            closed.bind(("127.0.0.1", 0))
            self.closed_port = closed.getsockname()[1]
            ready.set()
            await self._stop.wait()
        for each in (*servers, udp):
            each.close()
        for writer in self._writers:
            writer.transport.abort()

    def _connection(self, speak):
        async def handle(reader, writer):
            self._writers.add(writer)
            with suppress(OSError, EOFError, asyncio.CancelledError, h2.exceptions.H2Error):
                await speak(reader, writer)
            self._writers.discard(writer)
            writer.close()

        return handle

    async def _http1(self, reader, writer):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        reply = await self._answer(first.split()[1], headers, b"", http2=False)
        fields = "".join(f"{name}: {value}\r\n" for name, value in reply.headers.items())
        writer.write(f"HTTP/1.1 {reply.status} X\r\nconnection: close\r\n{fields}\r\n".encode())
        if callable(reply.body):
            async for chunk in reply.body():
                writer.write(chunk)
                await writer.drain()
                await asyncio.sleep(0)
        else:
            writer.write(reply.body)
            await writer.drain()

    async def _http2(self, reader, writer):
        peer = h2.connection.H2Connection(
            h2.config.H2Configuration(client_side=False, header_encoding="ascii")
        )
        peer.initiate_connection()
        streams, tasks = {}, []

        async def respond(stream, headers, body):
            reply = await self._answer(headers[":path"], headers, bytes(body), http2=True)
            with suppress(h2.exceptions.H2Error):
                peer.send_headers(stream, [(":status", str(reply.status)), *reply.headers.items()])
                peer.send_data(stream, reply.body, end_stream=True)
                writer.write(peer.data_to_send())

        try:
            while data := await reader.read(1 << 16):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.RequestReceived):
                        streams[event.stream_id] = (dict(event.headers), bytearray())
                    elif isinstance(event, h2.events.DataReceived):
                        streams[event.stream_id][1].extend(event.data)
                    elif isinstance(event, h2.events.StreamEnded):
                        tasks.append(asyncio.create_task(respond(event.stream_id, *streams[event.stream_id])))
                writer.write(peer.data_to_send())
        finally:
            for task in tasks:
                task.cancel()

    async def _answer(self, target, headers, body, http2):
        await asyncio.sleep(self.delay)
        parts = urlsplit(target)
        if parts.path.startswith("/dns/"):
            assert http2 and headers["content-type"] == "application/dns-message"
            if (wire := self.resolve(parts.path.removeprefix("/dns/"), body)) is None:
                await asyncio.Event().wait()
            return Reply(wire, headers={"content-type": "application/dns-message"})
        host = (headers.get("host") or headers[":authority"]).rpartition(":")[0]
        self.requests.append(Request(host, parts.path, parse_qs(parts.query), headers, body, http2))
        provider = {"/search": self._searxng, "/html/": self._duckduckgo}.get(parts.path)
        reply = self.pages.get(parts.path) or (provider() if provider else Reply(status=404))
        return reply._replace(body=reply.body.encode()) if isinstance(reply.body, str) else reply

    def _searxng(self):
        results = [{"url": url, "title": title, "content": snippet} for url, title, snippet in self.results]
        answer = {"query": "", "results": results, "answers": [], "unresponsive_engines": []}
        return Reply(json.dumps(answer), headers={"content-type": "application/json"})

    def _duckduckgo(self):
        advertisement = ("https://duck.example.test/y.js?ad_domain=shop.example.test", "Buy now", "An offer")
        rows = "".join(
            f'<div class="result"><h2><a class="result__a" href="/l/?uddg={quote(url, safe="")}&amp;rut=1">'
            f'{html.escape(title)}</a></h2><a class="result__snippet">{html.escape(snippet)}</a></div>'
            for url, title, snippet in (advertisement, *self.results)
        )
        return Reply(rows if self.results else '<div class="result--no-result"><span class="no-results">')

    def resolve(self, resolver, wire):
        query = dns.message.from_wire(wire)
        (question,) = query.question
        name, kind = question.name.to_text(omit_final_dot=True), dns.rdatatype.to_text(question.rdtype)
        self.lookups.append((resolver, name, kind))
        default = ["127.0.0.1"] if name.endswith(".example.test") else MISSING
        answer = next((self.names[key] for key in ((resolver, name), name) if key in self.names), default)
        if answer in (SILENT, GARBAGE):
            return None if answer == SILENT else b"<html>Sign in to this network</html>"
        response = dns.message.make_response(query)
        if isinstance(answer, str):
            response.set_rcode(dns.rcode.SERVFAIL if answer == SERVFAIL else dns.rcode.NXDOMAIN)
        elif addresses := [address for address in answer if (":" in address) == (kind == "AAAA")]:
            response.answer.append(dns.rrset.from_text(question.name, self.ttl, "IN", "CNAME", "cdn.test."))
            response.answer.append(dns.rrset.from_text("cdn.test.", self.ttl, "IN", kind, *addresses))
        if not response.answer and answer not in (WITHHELD, SERVFAIL):
            record = f"ns.test. admin.test. 1 1 1 1 {self.ttl}"
            response.authority.append(dns.rrset.from_text("test.", self.ttl, "IN", "SOA", record))
        return response.to_wire()


class _NameServer(asyncio.DatagramProtocol):
    def __init__(self, web):
        self._web = web

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, data, address):
        if wire := self._web.resolve("system", data):
            self._transport.sendto(wire, address)


@pytest.fixture
def web(tmp_path, monkeypatch):
    """A running `LoopbackWeb`. A connection or lookup to anything else is stopped, and fails the test."""
    strays = []
    real_connect, real_lookup = socket.socket.connect, socket.getaddrinfo
    with LoopbackWeb(tmp_path) as running:
        ports = (running.plain_port, running.port, running.http2_port, running.dns_port, running.closed_port)

        def refuse(target):
            strays.append(target)
            raise OSError("a test tried to leave its own servers")

        def connect(sock, address):
            ours = sock.family == socket.AF_UNIX or (address[0] == "127.0.0.1" and address[1] in ports)
            return real_connect(sock, address) if ours else refuse(address)

        def look_up(host, *arguments, **options):
            ours = host in ("127.0.0.1", "localhost")
            return real_lookup(host, *arguments, **options) if ours else refuse(host)

        def use_our_name_server(resolver, filename):
            resolver.port, resolver.nameservers = running.dns_port, ["127.0.0.1"]

        monkeypatch.setattr(socket.socket, "connect", connect)
        monkeypatch.setattr(socket, "getaddrinfo", look_up)
        monkeypatch.setattr("dns.resolver.BaseResolver.read_resolv_conf", use_our_name_server)
        yield running
    assert not strays


@pytest.fixture
def start(web, start_runtime):
    """Start a runtime on the loopback web. Other keywords change its `[web]` settings."""

    async def start(mode="yolo", replies=(), allow=(), deny=(), ask=(), **changes):
        settings = Settings(web=web.settings(**changes))
        settings.permissions.ask = list(ask)
        return await start_runtime(mode, replies, settings, allow=allow, deny=deny)

    return start
