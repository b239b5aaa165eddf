from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.web.urls import parse_url, searxng_endpoint, site_host


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" HTTPS://Docs.Example.:443/a b?q=é#part ", "https://docs.example/a%20b?q=%C3%A9"),
        ("docs.example:8443", "https://docs.example:8443/"),
        ("docs.example/go?to=http://b.example", "https://docs.example/go?to=http://b.example"),
        ("https://0x7f.1", "https://127.0.0.1/"),
        ("fd00::1", "https://[fd00::1]/"),
    ],
)
def test_a_url_has_one_form(text, url):
    assert str(parse_url(text)) == url


@pytest.mark.parametrize(
    "text",
    [
        "http://a.example",
        "ftp://a.example",
        "file:///etc/passwd",
        "javascript:alert(1)",
        "https://good.example@bad.example",
        "https://bad.example\\.good.example",
        "https://%31%32%37.0.0.1",
        "https://a.example:99999",
        "https://[",
        "https://a.example/\ud800",
        "https://a.example/" + "x" * 5000,
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_anything_else_is_refused(text):
    with pytest.raises(UserError):
        parse_url(text)


@given(st.text("ab01.:/@[]?#%\\ \té"))
def test_the_http_client_reads_a_url_as_we_do(rest):
    url = None
    with suppress(UserError):
        url = parse_url(f"https://a{rest}")
    if url:
        assert parse_url(str(url)) == url
        assert httpx.URL(str(url)).raw_host.decode() == url.host


def test_searxng_may_use_plain_http_on_loopback_only():
    for text in (
        "http://localhost:8080",
        "http://localhost:8080/search/",
        "http://localhost:8080/search?q=x",
    ):
        assert str(searxng_endpoint(text)) == "http://localhost:8080/search"
    for text in ("http://192.168.1.5:8080", "http://localhost.example"):
        with pytest.raises(UserError, match="plain HTTP is only for this machine"):
            searxng_endpoint(text)


def test_a_site_can_be_written_in_the_usual_ways():
    assert {site_host(text) for text in ("site:A.example", "http://a.example/x", "*.a.example")} == {
        "a.example"
    }
