import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.messages import AssistantMessage, Image, ToolCall, ToolResult, UserMessage
from safe_agent.model.history import Abilities, History
from safe_agent.model.wire import Endpoint
from tests.loopback_model import tool
from tests.model.asking import CLAUDE, FORMATS, call_part, chunks, notices, request

PICTURE = Image("image/png", "iVBORw0KGgo=")


def answered(reply):
    return [reply, *(ToolResult(call.id, call.name, "result") for call in reply.tool_calls)]


async def test_signed_reasoning_goes_back_to_its_own_model_only(connect, server):
    server.script = [{"reasoning": "Private plan", "signature": "SIGNED", **tool("ls")}, "a", "b"]
    client = connect(CLAUDE, thinking="high")
    history = ["Go", *answered(await client.complete(request("Go")))]
    await client.complete(request(*history))
    await client.complete(request(*history, model="anthropic/claude-haiku-4-5"))
    first, same, other = server.requests
    assert first.body["thinking"]
    assert same.messages[1]["content"][0] == {
        "type": "thinking",
        "thinking": "Private plan",
        "signature": "SIGNED",
    }
    assert "SIGNED" not in json.dumps(other.body)
    assert "thinking" not in other.body  # the provider refuses it in a turn that began without


async def test_reasoning_in_pieces_goes_back_whole(connect, server):
    pieces = [{"text": "One "}, {"text": "two"}, {"signature": "SIGNED"}]
    details = [{"reasoning_details": [{"type": "reasoning.text", "index": 0, **piece}]} for piece in pieces]
    server.script = [chunks(*details, call_part(0, "a", name="ls", arguments="{}")), "Done"]
    client = connect("openrouter/some/model")
    await client.complete(request("Go", *answered(await client.complete(request("Go")))))
    whole = {"type": "reasoning.text", "index": 0, "text": "One two", "signature": "SIGNED"}
    assert server.requests[1].messages[2]["reasoning_details"] == [whole]


async def test_an_odd_id_returns_to_its_model_and_is_plain_for_another(connect, server):
    server.script = [chunks(call_part(0, "functions.ls:0", name="ls", arguments="{}")), "a", "b", "c"]
    history = ["Go", *answered(await connect().complete(request("Go")))]
    for model in ("openai/mock", CLAUDE, "mistral/mistral-small-latest"):
        await connect(model).complete(request(*history, "And then?"))
    _, same, claude, mistral = server.requests
    assert same.messages[3]["tool_call_id"] == "functions.ls:0"
    assert claude.messages[1]["content"][0]["id"] == claude.messages[2]["content"][0]["tool_use_id"]
    assert claude.messages[1]["content"][0]["id"].replace("_", "").isalnum()
    assert len(mistral.messages[3]["tool_call_id"]) == 9
    assert [message["role"] for message in mistral.messages[3:]] == ["tool", "assistant", "user"]


async def test_the_cache_mark_moves_to_the_newest_message(connect, server):
    server.script = lambda asked: tool("ls")
    client, history = connect(CLAUDE), ["Go"]
    for _ in range(6):
        history += answered(await client.complete(request(*history)))
    before, last = server.requests[-2:]
    assert "cache_control" in last.body["system"][-1]
    assert "cache_control" in last.messages[-1]["content"][-1]
    assert json.dumps(last.body).count("cache_control") == 2
    assert last.messages[: len(before.messages) - 1] == before.messages[:-1]


@pytest.mark.parametrize("model", FORMATS)
async def test_empty_interrupted_and_malformed_messages_do_not_fail_later_requests(connect, server, model):
    server.script = ["Fine"]
    broken = AssistantMessage(tool_calls=(ToolCall("a", "no such.tool", '{"path": '),))
    history = [
        "Go",
        AssistantMessage(),
        broken,
        ToolResult("a", "x", ""),
        AssistantMessage("So", stop="interrupted"),
    ]
    await connect(model).complete(request(*history, UserMessage("See", "<file>")))
    sent = server.requests[0]
    assert sent.user_texts == ["Go", "See\n\n<file>"]
    assert sent.tool_results == ["(no output)"]
    assert "no_such_tool" in json.dumps(sent.messages)


@pytest.mark.parametrize("model", FORMATS)
async def test_images_follow_all_the_results_of_a_reply(connect, server, model):
    server.script = ["Seen"]
    calls = AssistantMessage(tool_calls=(ToolCall("a", "ls", "{}"), ToolCall("b", "ls", "{}")))
    results = ToolResult("a", "ls", "first", images=(PICTURE,)), ToolResult("b", "ls", "second")
    await connect(model).complete(request(UserMessage("Look", images=(PICTURE,)), calls, *results))
    sent = json.dumps(server.requests[0].messages)
    assert sent.count(PICTURE.base64) == 2
    assert sent.rindex(PICTURE.base64) > sent.index("second")


async def test_a_model_that_refuses_images_goes_on_without_them(connect, server, listener):
    server.script = [{"status": 500, "error": "image input is not supported"}, "No picture", "Still none"]
    client, asked = connect(), request(UserMessage("Look", images=(PICTURE,)))
    assert (await client.complete(asked, listener.emit)).text == "No picture"
    await client.complete(asked)
    assert "refused an image" in notices(listener)
    assert [PICTURE.base64 in json.dumps(sent.body) for sent in server.requests] == [True, False, False]


async def test_each_request_holds_exactly_its_own_messages(connect, server):
    server.script, client = (lambda asked: "OK"), connect()
    histories = [["a"], ["a", "b"], ["a", "c"], *([f"other {n}"] for n in range(14)), ["a", "b", "d"], ["a"]]
    for history in histories:
        await client.complete(request(*history))
    assert [sent.user_texts for sent in server.requests] == histories


async def test_a_local_server_gets_alternating_turns_and_the_thinking_level(connect, server):
    server.script = ["OK"]
    await connect("llama.cpp/small", thinking="low").complete(request("One", "Two"))
    assert server.requests[0].user_texts == ["One\n\nTwo"]
    assert (server.requests[0].body["model"], server.requests[0].body["reasoning_effort"]) == ("small", "low")


_images = st.sampled_from([(), (PICTURE,)])
_ids = st.sampled_from("abc")
_messages = st.one_of(
    st.builds(UserMessage, st.text(max_size=3), st.just(""), _images),
    st.builds(AssistantMessage, st.text(max_size=3), st.tuples(st.builds(ToolCall, _ids, _ids, st.text()))),
    st.builds(ToolResult, _ids, _ids, st.text(max_size=3), images=_images),
)
_abilities = st.builds(
    Abilities, **dict.fromkeys(("images", "cache_marks", "strict_turns", "mistral"), st.booleans())
)


@given(st.lists(_messages, max_size=8), _abilities)
def test_converting_a_message_at_a_time_equals_converting_them_all(messages, abilities):
    stepwise, whole = (History(Endpoint("a/b"), abilities, "System", ()) for _ in range(2))
    for message in messages:
        stepwise.extend([message])
        stepwise.sent()
    whole.extend(messages)
    assert stepwise.sent() == whole.sent()
