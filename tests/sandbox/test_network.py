"""The proxy, against loopback servers of our own."""

import asyncio
import ssl

import pytest
import trustme

from safe_agent.core.verdicts import Answer
from safe_agent.sandbox.egress import Egress
from tests.sandbox.support import sandboxed, script, web_server
from tests.support import Listener

LOOPBACK = ["127.0.0.1", "::1"]
CURL = "curl -sS --noproxy ''"


@pytest.fixture
def server():
    with web_server() as started:
        yield started


async def test_a_new_host_asks_once_for_all_its_connections(start_runtime, listener, server):
    runtime = await start_runtime(mode="auto", settings=sandboxed(private_addresses=LOOPBACK))
    listener.answers.append(Answer(True))
    address = f"localhost:{server.server_port}"
    result = await script(runtime, f"for i in 1 2 3 4; do {CURL} -d ! http://{address}/a?b & done; wait")
    assert result.text == "served!" * 4
    assert [question.title for question in listener.questions] == [f"Connect to {address}?"]
    assert {line for line, _ in server.seen} == {"POST /a?b HTTP/1.1"}


async def test_a_refused_host_gets_no_connection_and_the_model_hears_why(start_runtime, server):
    runtime = await start_runtime(mode="auto", settings=sandboxed(private_addresses=LOOPBACK))
    result = await script(runtime, f"{CURL} -p http://localhost:{server.server_port}/")
    assert result.status == "denied"
    assert "The user declined" in result.text
    assert not server.seen


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "0x7f.1"])
async def test_a_private_address_is_refused_even_in_yolo(start_runtime, server, host):
    result = await script(await start_runtime(mode="yolo"), f"{CURL} http://{host}:{server.server_port}/")
    assert "private_addresses" in result.text
    assert not server.seen


async def test_the_timeout_stands_still_while_the_user_decides(start_runtime, server):
    class Slow(Listener):
        async def ask(self, question):
            await asyncio.sleep(2.5)
            return Answer(True)

    runtime = await start_runtime("auto", settings=sandboxed(private_addresses=LOOPBACK), frontend=Slow())
    assert (
        await script(runtime, f"{CURL} http://localhost:{server.server_port}/", timeout=2)
    ).text == "served"


async def test_tls_passes_through_with_the_users_own_ca(start_runtime, user_home, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(context)
    authority.cert_pem.write_to_path(user_home / "company.crt")
    monkeypatch.setenv("SSL_CERT_FILE", str(user_home / "company.crt"))
    runtime = await start_runtime(mode="yolo", settings=sandboxed(private_addresses=LOOPBACK))
    with web_server(context) as server:
        fetch = (
            f"import urllib.request as r; print(r.urlopen('https://localhost:{server.server_port}').read())"
        )
        assert (await script(runtime, f'no_proxy= python -c "{fetch}"')).text == "b'served'"


async def test_the_users_proxy_is_used_and_its_login_stays_outside(start_runtime, server, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:hush@127.0.0.1:{server.server_port}")
    runtime = await start_runtime(mode="yolo", settings=sandboxed(private_addresses=LOOPBACK))
    address = f"localhost:{server.server_port}"
    result = await script(
        runtime, f"{CURL} http://{address}/x; {CURL} https://{address}/; env | grep -c hush"
    )
    assert result.text.startswith("served")
    assert "0" in result.text.splitlines()
    assert [line for line, _ in server.seen] == [
        f"GET http://{address}/x HTTP/1.1",
        f"CONNECT {address} HTTP/1.1",
    ]
    assert {headers["Proxy-Authorization"] for _, headers in server.seen} == {"Basic bWU6aHVzaA=="}


async def test_a_request_cannot_name_another_site_than_the_approved_one(start_runtime, server):
    runtime = await start_runtime(mode="yolo", settings=sandboxed(private_addresses=LOOPBACK))
    await script(runtime, f"{CURL} -H 'Host: other.example' http://localhost:{server.server_port}/")
    assert server.seen[0][1]["Host"] == f"localhost:{server.server_port}"


@pytest.mark.parametrize("line", ["nonsense", "GET / HTTP/1.1", "CONNECT localhost:99999 HTTP/1.1"])
async def test_what_is_no_proxy_request_is_refused(start_runtime, line):
    send = "exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}\n"
    send += f"printf '{line}\\r\\nHost: x\\r\\n\\r\\n' >&3; cat <&3"
    assert (await script(await start_runtime(mode="yolo"), send)).text.startswith("HTTP/1.1 400")


async def test_a_registrys_second_host_is_requested_along_with_its_first():
    requested = []

    async def request(effect):
        requested.append((effect.host, effect.along_with))
        return ""

    egress = Egress(request)
    await asyncio.gather(
        *(egress.refusal(host, 443) for host in ("pypi.org", "files.pythonhosted.org", "a.example"))
    )
    assert requested == [("pypi.org", ""), ("files.pythonhosted.org", "pypi.org"), ("a.example", "")]


async def test_a_command_cannot_bury_the_user_in_questions():
    requested = []

    async def request(effect):
        requested.append(effect)
        return "no"

    egress = Egress(request)
    assert all([await egress.refusal(f"host{number}.example", 443) for number in range(50)])
    assert len(requested) == 10
