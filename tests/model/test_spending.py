import asyncio

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.errors import ModelError
from safe_agent.core.events import TextDelta, TurnEnded
from safe_agent.model.spending import OverBudget
from tests.loopback_model import tool
from tests.model.asking import CLAUDE, request
from tests.support import call, until


def limited(client, dollars):
    client.project.state.budget_usd = dollars
    return client


async def test_under_a_limit_a_model_without_a_price_is_refused_after_one_reply(connect, server):
    server.script = ["one", "two"]
    client = limited(connect("openai/mock"), 5)
    await client.complete(request())
    with pytest.raises(ModelError, match="no known price"):
        await client.complete(request())
    assert len(server.requests) == 1


@pytest.mark.parametrize(("model", "dollars"), [("llama.cpp/mock", 5), (CLAUDE, 5), ("openai/mock", 0)])
async def test_local_priced_and_unlimited_models_go_on(connect, server, model, dollars):
    server.script = ["one", "two"]
    client = limited(connect(model), dollars)
    assert [(await client.complete(request())).text for _ in range(2)] == ["one", "two"]


async def test_cut_streams_count_and_are_not_repeated_past_the_limit(connect, server):
    server.script = [{"text": "word " * 100, "cut": "abruptly"}] * 4
    client = limited(connect(CLAUDE), 0.001)
    with pytest.raises(OverBudget):
        await client.complete(request("x" * 4000))
    assert len(server.requests) == 1


async def test_an_interrupted_request_counts_and_a_rejected_one_does_not(connect, server, listener):
    server.script = [{"status": 400}, {"text": "word " * 1000, "pace": 0.05}]
    client = limited(connect(CLAUDE), 5)
    with pytest.raises(ModelError):
        await client.complete(request())
    assert not client.project.state.spent_usd
    asking = asyncio.create_task(client.complete(request("x" * 4000), listener.emit))
    await until(lambda: listener.of(TextDelta))
    asking.cancel()
    await asyncio.wait([asking])
    assert 1000 * 3e-6 < client.project.state.spent_usd < 0.05


async def test_the_limit_ends_the_turn_and_outlasts_a_new_session(
    start_runtime, server, shared_worker, listener
):
    server.script = lambda request: tool("ls") | {"usage": {"input": 100_000}}
    runtime = await start_runtime(server=server)
    runtime.client.endpoints.use(runtime.client.endpoints.resolve(CLAUDE, server.url))
    runtime.state.budget_usd = 0.5
    for line in ("go", "/new", "again"):
        await submit(runtime, line)
    assert [event.status for event in listener.of(TurnEnded)] == ["limit", "limit"]
    assert len(server.requests) == 2


async def test_the_limit_stops_a_child(start_runtime, server, shared_worker):
    server.script = lambda request: tool("ls") | {"usage": {"input": 100_000}}
    runtime = await start_runtime(server=server)
    runtime.client.endpoints.use(runtime.client.endpoints.resolve(CLAUDE, server.url))
    runtime.state.budget_usd = 0.5
    result = await call(runtime, "run_subagent", agent="scout", task="Look")
    assert "--max-cost" in result.text and len(server.requests) == 2
