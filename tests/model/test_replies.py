import asyncio
import json
import threading

import pytest

from safe_agent.core.events import ReasoningDelta, TextDelta
from safe_agent.core.messages import AssistantMessage, ToolCall, ToolResult
from tests.loopback_model import together, tool
from tests.model.asking import CLAUDE, FORMATS, call_part, chunks, notices, request
from tests.support import until


@pytest.mark.parametrize("model", FORMATS)
async def test_text_reasoning_and_parallel_calls_stream(connect, server, listener, model):
    calls = together(tool("ls", path="a"), tool("ls", path="b"))
    server.script = [{"reasoning": "Let me see", "text": "Looking now", **calls}]
    reply = await connect(model).complete(request(), listener.emit)
    assert [event.text for event in listener.of(TextDelta)] == ["Looking", " now"]
    assert "".join(event.text for event in listener.of(ReasoningDelta)) == reply.reasoning == "Let me see"
    assert [json.loads(call.arguments)["path"] for call in reply.tool_calls] == ["a", "b"]
    assert (reply.text, reply.model, notices(listener)) == ("Looking now", model, "")
    assert (server.requests[0].system, server.requests[0].tools) == ("Be brief.", ["ls"])


async def test_tokens_cost_and_the_window_reach_the_state(connect, server):
    server.script = [{"text": "a", "usage": {"input": 1000, "cached": 800, "output": 50}}] * 2
    client = connect(CLAUDE)
    usage = (await client.complete(request())).usage
    await client.complete(request())
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (1000, 800, 50)
    assert usage.cost_usd == pytest.approx(200 * 3e-6 + 800 * 3e-7 + 50 * 15e-6)
    assert client.project.state.usage == usage + usage
    assert client.project.state.context_window >= 200_000


@pytest.mark.parametrize("ids", [("a", "b"), (None, None), ("same", "same")])
async def test_calls_that_share_an_index_and_give_objects_stay_distinct(connect, server, ids):
    parts = [
        call_part(0, id, name="ls", arguments={"path": path}) for id, path in zip(ids, "xy", strict=True)
    ]
    server.script = [chunks(*parts, finish="stop")]
    calls = (await connect().complete(request())).tool_calls
    assert [json.loads(call.arguments) for call in calls] == [{"path": "x"}, {"path": "y"}]
    assert len({call.id for call in calls if call.id}) == 2


async def test_interleaved_fragments_that_repeat_the_name_make_whole_calls(connect, server):
    server.script = [
        chunks(
            call_part(0, "a", name="ls", arguments='{"path":'),
            call_part(1, "b", name="ls", arguments='{"pa'),
            call_part(0, "a", name="ls", arguments='"x"}'),
            call_part(1, arguments='th":"y"}'),
            call_part(0, "a", name="ls", arguments=""),
        )
    ]
    calls = (await connect().complete(request())).tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("ls", '{"path":"x"}'), ("ls", '{"path":"y"}')]


async def test_an_id_is_never_used_twice_in_a_session(connect, server):
    server.script = [chunks(call_part(0, "call_0", name="ls", arguments="{}"))] * 2
    resumed = [
        "Go",
        AssistantMessage(tool_calls=(ToolCall("call_0", "ls", "{}"),)),
        ToolResult("call_0", "ls", ""),
    ]
    client = connect()
    first = await client.complete(request(*resumed))
    second = await client.complete(request(*resumed, first, ToolResult(first.tool_calls[0].id, "ls", "")))
    assert len({"call_0", first.tool_calls[0].id, second.tool_calls[0].id}) == 3
    sent = [message["tool_call_id"] for message in server.requests[1].messages if message["role"] == "tool"]
    assert len(set(sent)) == 2


async def test_an_id_from_a_compacted_part_does_not_recur_after_a_resume(connect, server):
    server.script = [chunks(call_part(0, "call_0", name="ls", arguments="{}"))] * 2
    before, after = [await connect().complete(request()) for _ in range(2)]
    assert before.tool_calls[0].id != after.tool_calls[0].id


@pytest.mark.parametrize(
    ("reply", "warning"),
    [
        (chunks(call_part(0, "a", arguments="{}")), "no name"),
        ('<tool_call>{"name": "ls", "arguments": {}}</tool_call>', "plain text"),
        ('{"type": "function", "name": "ls", "parameters": {"path": "."}}', "plain text"),
        ({"text": "Half a", "finish": "length"}, "output limit"),
        ("", "empty reply"),
    ],
)
async def test_a_faulty_reply_is_diagnosed_and_runs_nothing(connect, server, listener, reply, warning):
    server.script = [reply]
    assert not (await connect().complete(request(), listener.emit)).tool_calls
    assert warning in notices(listener)


async def test_a_server_that_reads_only_part_of_the_prompt_is_reported_once(connect, server, listener):
    server.script = ["whole", *[{"text": "part", "usage": {"input": 2048}}] * 2]
    client, long = connect(), request("some words " * 5000)
    await client.complete(long, listener.emit)
    assert notices(listener) == ""
    await client.complete(long, listener.emit)
    await client.complete(long, listener.emit)
    assert notices(listener).count("truncating") == 1


async def test_a_character_split_between_chunks_is_joined(connect, server):
    server.script = [chunks({"content": "a\ud83d"}, {"content": "\ude00"})]
    assert (await connect().complete(request())).text == "a😀"


async def test_requests_run_side_by_side(connect, server):
    together_at_last = threading.Barrier(3, timeout=60)

    def echo(asked):
        together_at_last.wait()
        return asked.user_texts[-1]

    server.script, client = echo, connect()
    replies = await asyncio.gather(*(client.complete(request(text)) for text in "abc"))
    assert [reply.text for reply in replies] == ["a", "b", "c"]


@pytest.mark.parametrize("model", FORMATS)
async def test_cancelling_hangs_up_on_the_provider(connect, server, listener, model):
    server.script = [{"text": [f"{n} " for n in range(5000)], "pace": 0.01}, "Again"]
    client = connect(model)
    asking = asyncio.create_task(client.complete(request(), listener.emit))
    await until(lambda: listener.events)
    asking.cancel()
    await until(lambda: server.requests[0].abandoned)
    assert (await client.complete(request())).text == "Again"
