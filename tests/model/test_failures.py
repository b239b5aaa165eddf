import socket
import ssl

import pytest
import trustme

from safe_agent.core.errors import ContextOverflow, ModelError
from safe_agent.core.events import StreamRestarted
from tests.loopback_model import LoopbackModel, tool
from tests.model.asking import CLAUDE, FORMATS, notices, request


@pytest.mark.parametrize("model", FORMATS)
@pytest.mark.parametrize("cut", ["abruptly", "cleanly"])
async def test_a_cut_stream_is_asked_for_again_and_its_calls_are_dropped(
    connect, server, listener, model, cut
):
    server.script = [{"text": "Half of", "cut": cut, **tool("ls")}, "Whole"]
    reply = await connect(model).complete(request(), listener.emit)
    assert (reply.text, reply.tool_calls) == ("Whole", ())
    assert len(listener.of(StreamRestarted)) == 1
    assert "broke off" in notices(listener)


@pytest.mark.parametrize("model", FORMATS)
async def test_a_busy_server_is_tried_again_when_it_says(connect, server, listener, model):
    server.script = [{"status": 429, "headers": {"Retry-After": "0.05"}}, {"status": 529}, "At last"]
    assert (await connect(model).complete(request(), listener.emit)).text == "At last"
    assert "HTTP 429: scripted error. Trying again in 0.05 s" in notices(listener)


@pytest.mark.parametrize(
    ("reply", "tries", "text"),
    [
        ({"status": 400, "error": "Unknown field"}, 1, "HTTP 400: Unknown field"),
        ({"status": 404, "error": "No such model"}, 1, "Check the model's name"),
        ({"status": 429, "error": "You exceeded your current quota"}, 1, "quota"),
        ({"status": 429, "headers": {"Retry-After": "3600"}}, 1, "HTTP 429"),
        ({"status": 503, "error": "Overloaded"}, 6, "HTTP 503: Overloaded"),
        ({"chunks": ["{not json"]}, 4, "broke off"),
    ],
)
async def test_retries_end_with_the_servers_words_and_the_session_goes_on(
    connect, server, reply, tries, text
):
    server.script, client = [reply] * tries + ["Better"], connect()
    with pytest.raises(ModelError, match=text):
        await client.complete(request())
    assert len(server.requests) == tries
    assert (await client.complete(request())).text == "Better"


@pytest.mark.parametrize(
    ("model", "variable"), [("openai/mock", "OPENAI_API_KEY"), (CLAUDE, "ANTHROPIC_API_KEY")]
)
async def test_a_wrong_key_is_named_but_never_shown(connect, server, monkeypatch, model, variable):
    monkeypatch.setenv(variable, "wrong-key-value")
    server.script = [{"status": 401, "error": "Incorrect key: wrong-key-value"}]
    with pytest.raises(ModelError, match=f"refused the key.*Check {variable}") as raised:
        await connect(model).complete(request())
    assert "wrong-key-value" not in str(raised.value)
    assert len(server.requests) == 1


@pytest.mark.parametrize("model", [*FORMATS, "ollama/small"])
async def test_a_dead_endpoint_is_named(connect, model):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Cannot reach {model} at http://{address}: Connection refused"):
            await connect(model, api_base=f"http://{address}").complete(request())


@pytest.mark.parametrize("model", FORMATS)
async def test_a_certificate_is_checked_against_the_runs_own_authorities(
    connect, tmp_path, monkeypatch, model
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with LoopbackModel(["Trusted"], tls=context) as secure:
        with pytest.raises(ModelError, match=r"Cannot reach.*certificate"):
            await connect(model, api_base=secure.url).complete(request())
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert (await connect(model, api_base=secure.url).complete(request())).text == "Trusted"


async def test_a_silent_server_times_out(connect, server, listener):
    server.script = [{"text": "Late", "delay": 3}, "In time"]
    assert (await connect(timeout=0.5).complete(request(), listener.emit)).text == "In time"
    assert "silent" in notices(listener)


@pytest.mark.parametrize(
    ("model", "error", "window"),
    [
        ("openai/mock", "This model's maximum context length is 8192 tokens. You asked for 9000.", 8192),
        ("llama.cpp/mock", "request (5000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("lm_studio/mock", "The model is loaded with context length of only 2048 tokens", 2048),
        (CLAUDE, "prompt is too long: 210000 tokens > 200000 maximum", 200_000),
    ],
)
async def test_an_overflow_is_recognised_and_teaches_the_window(connect, server, model, error, window):
    server.script, client = [{"status": 400, "error": error}], connect(model)
    with pytest.raises(ContextOverflow):
        await client.complete(request())
    assert client.project.state.context_window == window


async def test_an_unknown_provider_is_explained(connect):
    with pytest.raises(ModelError, match="knows no provider"):
        await connect("nonesuch/model").complete(request())
