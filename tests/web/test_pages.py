import asyncio
import gzip
import os
import re
import tracemalloc
import zlib

import pytest

from tests.loopback_web import WITHHELD, Reply, article, redirect
from tests.support import call, until

TEXT = {"content-type": "text/plain"}
GZIPPED = TEXT | {"content-encoding": "gzip"}


async def read(runtime, *urls, **arguments):
    return await call(runtime, "secure_web_search", urls=urls, **arguments)


async def test_urls_alone_are_read_without_a_search(web, start):
    code = "def f(a):\n    if a &lt; 1:\n\n        return <b>2</b>\n"
    web.pages["/a"] = article(
        f"Intro</p><h2>Usage</h2><pre>{code}</pre><script>track()</script><p>End", "Guide"
    )
    runtime = await start()
    result = await read(runtime, web.url("/a"))
    assert result.status == "ok"
    assert (
        "Guide\nIntro\n\n## Usage\n```\ndef f(a):\n    if a < 1:\n\n        return 2\n```\n\nEnd"
        in result.text
    )
    assert "Site menu" not in result.text and "track" not in result.text
    assert "address clean, dns clean, malware clean, dnsbl clean, tls clean, content clean" in result.text
    assert [(request.host, request.path) for request in web.requests] == [("docs.example.test", "/a")]
    assert not runtime.model.requests


async def test_a_manual_with_thousands_of_code_blocks_is_read(web, start):
    web.pages["/a"] = article("Call it:</p><h3>Step</h3><ul><li><pre>\nrun()</pre></ul><p>" * 20_000)
    assert (await read(await start(timeout=30), web.url("/a"))).text.count("\n```\nrun()\n```\n") > 100


async def test_a_page_is_read_over_http2_too(web, start):
    web.pages["/a"] = article("Second version")
    assert "Second version" in (await read(await start(), f"https://a.example.test:{web.http2_port}/a")).text
    assert web.requests[0].http2


@pytest.mark.parametrize(
    "reply",
    [
        Reply("<p>Привет".encode("cp1251"), headers={"content-type": "Text/HTML; charset=Windows-1251"}),
        Reply("<meta charset=koi8-r><p>Привет".encode("koi8-r"), headers={"content-type": "text/html"}),
        Reply("<p>Привет", headers={}),
        Reply("Привет", headers={"content-type": "application/ld+json; charset=nonsense"}),
        Reply(gzip.compress("\ufeffПривет".encode()), headers=GZIPPED),
        Reply("<footer>Привет</footer>"),
        Reply("<p>Cookies<main><figure>Привет</figure><p hidden>Psst</main>"),
    ],
)
async def test_pages_are_read_as_servers_really_send_them(web, start, reply):
    web.pages["/a"] = reply
    assert ">\nПривет\n</" in (await read(await start(), web.url("/a"))).text


async def test_a_long_page_can_be_read_on_to_its_end(web, start):
    whole = "".join(f"line {number}\n" for number in range(7000))
    web.pages["/a"] = Reply(whole, headers=TEXT)
    runtime, parts, offsets = await start(), [], ["0"]
    while offsets:
        text = (await read(runtime, web.url("/a"), offset=offsets[0])).text
        parts.append(re.search(r"^<(web-\w+)>\n(.*)\n</\1>", text, re.S | re.M)[2])
        offsets = re.findall(r"offset=(\d+)", text)
    assert len(parts) == 3 and "".join(parts) == whole
    assert "The text ends at" in (await read(runtime, web.url("/a"), offset=10**9)).text


async def test_a_certificate_for_another_name_is_refused_also_beside_a_good_one(web, start):
    web.pages["/a"], web.names["other.test"] = article("Hello"), ["127.0.0.1"]
    text = (await read(await start(), web.url("/a"), web.url("/b", "other.test"))).text
    assert "tls blocked" in text and "Hostname mismatch" in text
    assert web.fetched() == ["/a"]


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "UNRELATED"])
async def test_the_certificate_authorities_of_the_environment_are_trusted(web, start, monkeypatch, variable):
    monkeypatch.setenv(variable, str(web.ca_file))
    web.pages["/a"] = article("Hello")
    result = await read(await start(ca_file=""), web.url("/a", "127.0.0.1"))
    assert ("tls blocked" if variable == "UNRELATED" else "Hello") in result.text


async def test_a_missing_ca_file_is_named(web, start):
    result = await read(await start(ca_file="/no/such.pem"), web.url("/a"))
    assert result.status == "error" and "/no/such.pem" in result.text


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("http://docs.example.test/", "only https://"),
        ("https://0x0a.1/", "10.0.0.1 is a private address"),
        ("https://inner.example.test/", "leads to 192.168.0.1"),
        ("https://malware.example.test/", "malware blocked"),
        ("/a", "redirects more than 5 times"),
    ],
)
async def test_every_redirect_hop_is_checked(web, start, target, expected):
    web.names |= {"inner.example.test": ["192.168.0.1"], ("quad9", "malware.example.test"): WITHHELD}
    web.pages["/a"] = redirect(target)
    result = await read(await start(), web.url("/a"))
    assert result.status != "ok" and expected in result.text


async def test_a_compression_bomb_is_not_inflated(web, start):
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join(packer.compress(b"a b " * 250_000) for _ in range(100)) + packer.flush()
    web.pages |= {"/warm": article("Hello"), "/bomb": Reply(bomb, headers=GZIPPED)}
    runtime = await start(max_page_bytes=10_000)
    await read(runtime, web.url("/warm"))
    tracemalloc.start()
    result = await read(runtime, web.url("/bomb"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "past the size limit" in result.text
    assert peak < 10_000_000


async def _endless():
    while True:
        yield b"more words " * 1000


async def _trickle():
    while True:
        yield b"."
        await asyncio.sleep(0.05)


async def test_a_bad_page_costs_only_its_own_result(web, start):
    bad = {
        "/endless": (Reply(_endless, headers=TEXT), "more words"),
        "/slow": (Reply(_trickle), "longer than 4 seconds"),
        "/deep": (Reply("<div>" * 190_000), "Not read"),
        "/pdf": (Reply(b"%PDF", headers={"content-type": "application/pdf"}), "not HTML or text"),
        "/broken": (Reply(b"not gzip", headers=GZIPPED), "answer was broken"),
        "/brotli": (Reply(b"x", headers={"content-encoding": "br"}), "not asked for"),
        "/header": (Reply(headers={"obey this server": "now"}), "answer was broken"),
        "/gone": (Reply("Secret orders", 410), "HTTP 410"),
    }
    web.pages = {path: reply for path, (reply, _) in bad.items()} | {"/good": article("Still here")}
    result = await read(await start(timeout=4, max_page_bytes=1_000_000), *map(web.url, web.pages))
    *sections, good = re.split(r"\n\n\[\d+\] ", result.text)[1:]
    assert result.status == "ok" and "Still here" in good
    for section, (_, expected) in zip(sections, bad.values(), strict=True):
        assert expected in section
    assert "obey" not in result.text and "orders" not in result.text


async def test_an_interrupted_read_leaves_no_process(web, start, monkeypatch):
    processes, spawn = [], asyncio.create_subprocess_exec

    async def watched(*arguments, **options):
        processes.append(await spawn(*arguments, **options))
        return processes[-1]

    web.pages["/slow"] = Reply(_trickle)
    runtime = await start()
    await runtime.sandbox.ready()
    monkeypatch.setattr(asyncio, "create_subprocess_exec", watched)
    reading = asyncio.create_task(read(runtime, web.url("/slow")))
    await until(web.fetched)
    reading.cancel()
    await asyncio.wait([reading])
    with pytest.raises(ProcessLookupError):
        os.kill(processes[-1].pid, 0)


async def test_a_module_in_the_project_is_not_run_by_the_extractor(web, start, root, monkeypatch):
    (root / "resiliparse.py").write_text("raise SystemExit(1)")
    monkeypatch.setenv("PYTHONPATH", str(root))
    web.pages["/a"] = article("Hello")
    assert "Hello" in (await read(await start(), web.url("/a"))).text


async def test_a_failure_behind_a_proxy_names_the_proxy_but_not_its_password(web, start, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:open-sesame@proxy.invalid")
    web.pages = {"/slow": Reply(_trickle)}
    runtime = await start(timeout=1)
    failed = await read(runtime, web.url("/slow"))
    assert "https_proxy is set" in failed.text and "sesame" not in failed.text
