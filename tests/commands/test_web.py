import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.settings import load_settings
from tests import loopback_web
from tests.support import call

web, start = loopback_web.web, loopback_web.start


async def test_the_provider_is_saved_and_used_at_once(web, start):
    runtime = await start(searxng_url="", provider="duckduckgo-html")
    await call(runtime, "secure_web_search", question="before")
    await submit(runtime, f"/web-search-config searxng http://localhost:{web.plain_port}")
    await submit(runtime, "/web-search-config provider SearXNG")
    await call(runtime, "secure_web_search", question="after")
    assert web.queries("/search") == ["after"]
    saved = load_settings(runtime.project.home.config_file).web
    assert (saved.provider, saved.searxng_url) == ("searxng", f"http://localhost:{web.plain_port}/search")
    assert ("provider", "searxng") in (await submit(runtime, "/web-search-config list")).rows


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/web-search-config provider bing", "auto|searxng|duckduckgo-html"),
        ("/web-search-config searxng http://192.168.1.5:8080", "plain HTTP is only for this machine"),
        ("/web-search-config searxng", "Usage"),
        ("/web-search-ip add docs.example.test", "Give an IP address"),
        ("/web-search-ip add http://192.168.1.1", "only https://"),
        ("/web-search-ip remove 192.168.1.1", "is not saved"),
    ],
)
async def test_bad_input_is_explained_and_saves_nothing(start, line, expected):
    runtime = await start()
    reply = await submit(runtime, line)
    assert reply.failed and expected in reply.text
    assert not runtime.project.home.config_file.exists()


async def test_ip_urls_are_added_listed_and_removed(start):
    runtime = await start()
    for text in ("192.168.1.1", "https://192.168.1.1/", "https://192.168.1.1/status", "fd00::1"):
        assert "needs your approval" in (await submit(runtime, f"/web-search-ip add {text}")).text
    assert len((await submit(runtime, "/web-search-ip list")).text.splitlines()) == 3
    await submit(runtime, "/web-search-ip remove 192.168.1.1")
    assert (await submit(runtime, "/web-search-ip")).text == "https://[fd00::1]/"
    await submit(runtime, "/web-search-ip reset")
    assert "No IP URLs" in (await submit(runtime, "/web-search-ip list")).text


async def test_saved_urls_are_read_only_on_request(web, start):
    runtime = await start()
    await submit(runtime, f"/web-search-ip add {web.url('/status', '127.0.0.1')}")
    await call(runtime, "secure_web_search", question="status")
    assert not web.fetched()
    await call(runtime, "secure_web_search", includeSavedIpUrls=True)
    assert web.fetched() == ["/status"]
