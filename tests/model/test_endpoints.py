import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.errors import ModelError, UserError
from safe_agent.core.settings import load_settings
from safe_agent.core.settings.model import ModelSettings
from safe_agent.model.client import ModelClient
from safe_agent.model.providers import list_models, provider_of
from tests.loopback_model import LoopbackModel
from tests.model.asking import CLAUDE, request
from tests.support import until


async def test_with_no_model_it_says_what_to_set(project):
    client = ModelClient(project)
    for fix in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ollama/NAME", "--api-base"):
        assert fix in client.problem
    with pytest.raises(ModelError, match="No model is set up"):
        await client.complete(request())


def test_a_key_in_the_environment_picks_the_model(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    monkeypatch.setenv("GEMINI_API_KEY", "key")
    assert ModelClient(project).problem == ""
    assert project.state.model.startswith("gemini/")


@pytest.mark.parametrize(
    ("name", "api_base", "problem"),
    [
        ("claude-sonnet-4-6", "", "set ANTHROPIC_API_KEY"),
        ("mystery", "", "PROVIDER/NAME"),
        ("openai/", "", "PROVIDER/NAME"),
        ("", "http://127.0.0.1:1/v1", "needs a model"),
        ("openai/mock", "http://user:word@127.0.0.1:1", "without a password"),
        ("openai/mock", "localhost:8080", "must be a URL"),
        ("openai/mock", "", "non-ASCII character in OPENAI_API_KEY"),
    ],
)
def test_a_choice_that_cannot_work_is_explained_at_once(project, monkeypatch, name, api_base, problem):
    monkeypatch.setenv("OPENAI_API_KEY", "“key”")
    project.settings.model.override(name, api_base)
    assert problem in ModelClient(project).problem


def test_the_configured_address_does_not_pass_to_another_provider(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    project.settings.model = settings = ModelSettings("openai/a", "http://127.0.0.1:1/v1", context_window=9)
    endpoints = ModelClient(project).endpoints
    assert (endpoints.get("openai/b").api_base, endpoints.get(CLAUDE).api_base) == (settings.api_base, "")
    settings.override(CLAUDE, "")
    assert settings == ModelSettings(CLAUDE)


@pytest.mark.parametrize("model", [CLAUDE, "llama.cpp/a", "lm_studio/a", "together_ai/a", "openrouter/a/b"])
async def test_a_key_never_goes_to_another_provider(connect, server, monkeypatch, model):
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-openai")
    monkeypatch.setenv("TOGETHERAI_API_KEY", "")
    server.script = ["OK", "OK"]
    await connect().complete(request())
    try:
        await connect(model).complete(request())
    except ModelError as error:
        assert model.startswith("together_ai"), error  # it has no key of its own
    assert server.requests[0].headers["authorization"] == "Bearer key-of-openai"
    assert "key-of-openai" not in str([sent.headers for sent in server.requests[1:]])


async def test_a_choice_is_adopted_only_if_it_works_and_its_key_stays_private(connect, server, user_home):
    server.script = [{"status": 401}, "OK", "Later", "Elsewhere"]
    client = connect("", api_base="")
    home = client.project.home
    with pytest.raises(UserError, match="refused the key"):
        await client.adopt("openai/mock", server.url, "typed-wrong")
    assert client.problem
    assert not home.config_file.exists()

    await client.adopt("openai/mock", server.url, " typed-right\n")
    assert (client.problem, client.project.state.model) == ("", "openai/mock")
    assert load_settings(home.config_file).model == ModelSettings("openai/mock", server.url)
    (holder,) = (path for path in user_home.rglob("*") if path.is_file() and b"typed-" in path.read_bytes())
    assert (holder.parent, holder.stat().st_mode & 0o777) == (home.state, 0o600)

    await connect().complete(request())
    await connect(api_base=f"{server.url}/other").complete(request())
    assert [sent.headers["authorization"] for sent in server.requests[2:]] == [
        "Bearer typed-right",
        "Bearer none",
    ]


async def test_a_local_servers_models_are_listed_or_the_fix_is_named(server):
    ollama = provider_of("ollama/")
    assert await list_models(ollama, server.url) == ["ollama/mock"]
    server.pages["/v1/models"] = {"data": None}
    with pytest.raises(UserError, match=r"no model.*ollama pull"):
        await list_models(ollama, server.url)
    with pytest.raises(UserError, match="does not answer"):
        await list_models(ollama, f"{server.url}/wrong")


async def test_a_local_server_is_asked_for_its_window(connect, server):
    server.pages["/v1/models"] = {"data": [{"id": "small.gguf", "meta": {"n_ctx": 4096}}]}
    client = connect("llama.cpp/any")
    client.start()
    await until(lambda: client.project.state.context_window)
    assert client.project.state.context_window == 4096


async def test_model_switches_provider_in_mid_session_and_offers_the_way_back(
    start_runtime, server, shared_worker
):
    server.script = ["First", "Third"]
    runtime = await start_runtime(server=server)
    await submit(runtime, "One")
    with LoopbackModel(["Second"]) as other:
        await submit(runtime, f"/model {CLAUDE} {other.url}")
        await submit(runtime, "Two")
    assert other.requests[0].user_texts == ["One", "Two"]
    assert load_settings(runtime.project.home.config_file).model.name == runtime.state.model == CLAUDE
    assert runtime.state.context_window

    back = next(
        choice for choice in (await submit(runtime, "/model")).choices if choice.label == "openai/mock"
    )
    await submit(runtime, back.line)
    await submit(runtime, "Three")
    assert server.requests[1].user_texts == ["One", "Two", "Three"]
    assert runtime.state.context_window == 0

    rows = (await submit(runtime, "/cost")).rows
    assert [row[3] for row in rows[1:]] == ["30", "20", "10"]
    assert (rows[2][4], rows[3][4][0]) == ("no price", "$")


async def test_a_model_without_a_key_is_refused_and_nothing_changes(start_runtime, server, shared_worker):
    runtime = await start_runtime(server=server)
    reply = await submit(runtime, f"/model {CLAUDE}")
    assert reply.failed
    assert "ANTHROPIC_API_KEY" in reply.text
    assert runtime.state.model == "openai/mock"


async def test_thinking_is_checked_saved_and_sent(start_runtime, server, shared_worker):
    server.script = ["OK", "OK"]
    runtime = await start_runtime(server=server)
    assert (await submit(runtime, "/thinking lots")).failed
    for level in ("High", "default"):
        await submit(runtime, f"/thinking {level}")
        await submit(runtime, "Go")
        assert load_settings(runtime.project.home.config_file).model.thinking == runtime.state.thinking
    assert [sent.body.get("reasoning_effort") for sent in server.requests] == ["high", None]
