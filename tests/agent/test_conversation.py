import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.agent.compaction import find_cut
from safe_agent.agent.options import LATEST
from safe_agent.commands.registry import submit
from safe_agent.core.errors import ContextOverflow, ModelError, UserError
from safe_agent.core.events import Notice, TurnEnded
from safe_agent.core.messages import AssistantMessage, ToolResult, UserMessage
from safe_agent.core.settings import Settings
from tests.support import tool_call, until, write_files


def texts(messages):
    return [message.text for message in messages]


async def test_a_session_continues_where_it_stopped(start_runtime):
    first = await start_runtime(replies=["Hello."])
    await submit(first, "Hi")
    first.state.save("tainted", "a page gave orders")
    await first.close()
    second = await start_runtime(session=LATEST)
    await submit(second, "Again")
    assert texts(second.model.requests[0].messages) == ["Hi", "Hello.", "Again"]
    assert second.conversation.session.id == first.conversation.session.id
    assert "a page gave orders" in second.state.strict


async def test_a_call_that_was_open_at_a_crash_is_not_run_again(root, start_runtime):
    first = await start_runtime("auto", [tool_call("write", path="a", content="x")])
    await submit(first, "go")
    await first.close()
    log = first.conversation.session.path
    log.write_bytes(log.read_bytes().partition(b"tool_result")[0])
    (root / "a").unlink()
    for _ in range(2):
        again = await start_runtime("auto", session=LATEST)
        await submit(again, "go on")
        await again.close()
        assert [m.status for m in again.model.requests[0].messages if isinstance(m, ToolResult)] == [
            "unknown"
        ]
    assert not (root / "a").exists()


async def test_a_session_that_is_open_elsewhere_is_forked(start_runtime):
    first = await start_runtime()
    await submit(first, "one")
    second = await start_runtime(session=LATEST)
    await submit(second, "two")
    assert texts(second.conversation.transcript) == ["one", "Done.", "two", "Done."]
    assert "two" not in first.conversation.session.path.read_text()


async def test_a_log_from_a_newer_version_is_refused_untouched(start_runtime):
    first = await start_runtime()
    await submit(first, "one")
    await first.close()
    log = first.conversation.session.path
    log.write_text(newer := log.read_text().replace('"version":1', '"version":99'))
    with pytest.raises(UserError, match="newer safe-agent"):
        await start_runtime(session=LATEST)
    assert log.read_text() == newer


async def test_the_log_catches_up_after_it_could_not_be_written(start_runtime, listener):
    agent = await start_runtime()
    await submit(agent, "one")
    log = agent.conversation.session.path
    kept = log.rename(log.with_suffix(".kept"))
    log.mkdir()
    await submit(agent, "two")
    assert sum("Cannot write the session log" in notice.text for notice in listener.of(Notice)) == 1
    log.rmdir()
    kept.rename(log)
    await agent.close()
    assert texts((await start_runtime(session=LATEST)).conversation.transcript) == [
        "one",
        "Done.",
        "two",
        "Done.",
    ]


async def test_typing_during_a_turn_steers_it_after_the_open_call(start_runtime):
    typed = asyncio.Event()

    async def slow(request):
        await typed.wait()
        return tool_call("ls")

    agent = await start_runtime(replies=[slow])
    turn = asyncio.create_task(submit(agent, "go"))
    await until(lambda: agent.model.requests)
    await submit(agent, "and use tabs")
    assert agent.conversation.queued == ["and use tabs"]
    assert (await submit(agent, "/new")).failed
    typed.set()
    await turn
    *_, result, steering = agent.model.requests[1].messages
    assert (type(result), steering.text) == (ToolResult, "and use tabs")


async def test_a_model_error_ends_the_turn_but_not_the_session(start_runtime, listener):
    agent = await start_runtime(replies=[ModelError("The key was refused."), "Fine."])
    await submit(agent, "one")
    await submit(agent, "two")
    assert [event.status for event in listener.of(TurnEnded)] == ["error", "done"]


class Summarising:
    """Reads a file again and again, and overflows like a real provider when given too much."""

    def __init__(self, reads, window_characters):
        self.reads, self.window, self.largest = reads, window_characters, 0

    def __call__(self, request):
        size = sum(len(message.text) for message in request.messages)
        if size > self.window:
            return ContextOverflow("Too long.")
        if not request.tools:
            return "NOTES"
        self.reads -= 1
        return tool_call("read", path="big") if self.reads >= 0 else "Finished."


@pytest.mark.parametrize("known_window", [0, 6000])
async def test_long_work_is_compacted_and_keeps_the_users_words(root, start_runtime, listener, known_window):
    write_files(root, {"big": "some words\n" * 250})
    agent = await start_runtime(replies=[Summarising(30, 18_000)] * 100)
    agent.state.context_window = known_window
    await submit(agent, "Never touch the tests!")
    last = agent.model.requests[-1].messages
    assert agent.conversation.transcript[-1].text == "Finished."
    assert "Never touch the tests!" in last[0].text
    assert "NOTES" in last[0].text
    assert not isinstance(last[1], ToolResult)
    await agent.close()
    resumed = await start_runtime(session=LATEST)
    assert len(resumed.conversation.transcript) == 62
    assert resumed.conversation.context == agent.conversation.context


async def test_an_overflow_that_compaction_cannot_cure_is_an_error(start_runtime, listener):
    agent = await start_runtime(replies=[ContextOverflow("Too long.")] * 50)
    await submit(agent, "go")
    assert listener.of(TurnEnded)[0].status == "error"


async def test_a_new_prompt_is_not_summarised_before_the_model_has_seen_it(start_runtime):
    agent = await start_runtime(replies=["x" * 9000, ContextOverflow("Too long."), "NOTES"])
    await submit(agent, "one")
    await submit(agent, "two", piped=(piped := "a line of the log\n" * 500))
    summary, prompt = agent.model.requests[-1].messages
    assert ("NOTES" in summary.text, prompt.attached) == (True, piped)


async def test_a_prompt_that_can_never_fit_does_not_block_the_next(start_runtime, listener):
    agent = await start_runtime(replies=[Summarising(0, 30_000)] * 20)
    for line in ("one", "huge " * 200_000, "three"):
        await submit(agent, line)
    assert [event.status for event in listener.of(TurnEnded)] == ["done", "error", "done"]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 900)), max_size=12), st.integers(1, 5000))
def test_a_cut_never_parts_a_call_from_its_result(steps, window):
    messages = [UserMessage("go")]
    for calls, size in steps:
        messages += [AssistantMessage("x" * size), *[ToolResult("id", "read", "y" * size)] * calls]
    cut = find_cut(messages, 0, window)
    assert cut == len(messages) or not isinstance(messages[cut], ToolResult)


async def test_rewind_takes_conversation_and_files_back_together(root, start_runtime):
    replies = [reply for name in "abc" for reply in (tool_call("write", path=name, content="x"), "Made.")]
    agent = await start_runtime("auto", replies)
    for line in ("make a", "make b", "make c"):
        await submit(agent, line)
    choices = (await submit(agent, "/rewind")).choices
    assert [choice.label for choice in choices] == ["make c", "make b", "make a"]
    assert not (await submit(agent, choices[1].line)).failed
    assert sorted(path.name for path in root.iterdir()) == ["a"]
    await agent.close()
    resumed = await start_runtime(session=LATEST)
    assert [m.text for m in resumed.conversation.context if isinstance(m, UserMessage)] == ["make a"]


async def test_rewind_names_the_files_that_undo_no_longer_holds(root, start_runtime):
    replies = [reply for name in "ab" for reply in (tool_call("write", path=name, content="x"), "Made.")]
    settings = Settings()
    settings.undo.max_days = 0
    agent = await start_runtime("auto", replies, settings)
    for line in ("make a", "make b"):
        await submit(agent, line)
    assert (await submit(agent, "/rewind 1")).text.endswith("too old: a")
    assert [path.name for path in root.iterdir()] == ["a"]


async def test_a_prompt_typed_during_a_rewind_comes_after_it(start_runtime):
    agent = await start_runtime("auto", [tool_call("write", path="a", content="x")])
    await submit(agent, "one")
    await asyncio.gather(submit(agent, "/rewind 1"), submit(agent, "two"))
    assert texts(agent.conversation.transcript) == ["two", "Done."]


async def test_fork_new_resume_and_export(root, start_runtime):
    agent = await start_runtime(replies=["With ``` inside."])
    await submit(agent, "first words")
    original = agent.conversation.session.id
    await submit(agent, "/fork")
    await submit(agent, "only in the fork")
    await submit(agent, "/new")
    assert not agent.conversation.context
    assert [choice.label for choice in (await submit(agent, "/resume")).choices] == ["first words"] * 2
    await submit(agent, f"/resume {original[:6]}")
    assert texts(agent.conversation.context) == ["first words", "With ``` inside."]
    await submit(agent, "/export out.md")
    assert "first words" in (root / "out.md").read_text()
    assert (await submit(agent, "/export out.md")).failed


async def test_a_pasted_key_reaches_the_model_but_not_the_log(start_runtime, monkeypatch):
    monkeypatch.setenv("MY_SERVICE_TOKEN", "canary-90c1d2e3f4a5")
    agent = await start_runtime(
        replies=[
            tool_call("todo", items=[{"text": "Try canary-90c1d2e3f4a5", "status": "pending"}]),
            "canary-90c1d2e3f4a5",
        ]
    )
    await submit(agent, "use canary-90c1d2e3f4a5")
    assert "canary" in agent.model.requests[0].messages[0].text
    assert "canary" not in agent.conversation.session.path.read_text()


async def test_several_rounds_of_compaction_for_one_reply_are_told_once(start_runtime, listener):
    def overflowing(request):
        return ContextOverflow("Too long.") if request.tools else "NOTES"

    agent = await start_runtime(replies=["word " * 400] * 20 + [overflowing] * 100)
    for _ in range(21):
        await submit(agent, "go")
    assert len(agent.conversation.session.compactions) > 1
    assert sum("Compacted" in notice.text for notice in listener.of(Notice)) == 1
