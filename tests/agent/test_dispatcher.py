import asyncio
import random
import threading

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.events import ToolFinished, ToolOutput, ToolStarted, TurnEnded
from safe_agent.core.messages import ToolCall, ToolResult
from safe_agent.core.settings import Settings
from safe_agent.core.verdicts import Answer
from tests.support import call, tool_call, until, write_files


def results(agent):
    return [message for message in agent.conversation.transcript if isinstance(message, ToolResult)]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("edit", {"path": "a.txt", "old_text": "old", "new_text": "new"}),
        ("write", {"path": "a.txt", "content": "new\n"}),
        ("bash", {"command": "sed -i s/old/new/ a.txt"}),
    ],
)
async def test_every_change_is_asked_about_once_from_its_diff(root, start_runtime, listener, name, arguments):
    write_files(root, {"a.txt": "old\n"})
    agent = await start_runtime()
    listener.answers = [Answer(False, note="keep it"), Answer(True)]
    declined = await call(agent, name, **arguments)
    assert (declined.status, (root / "a.txt").read_text()) == ("denied", "old\n")
    assert "keep it" in declined.text
    approved = await call(agent, name, **arguments)
    assert (approved.status, (root / "a.txt").read_text()) == ("ok", "new\n")
    assert "modified a.txt" in approved.text
    assert len(listener.questions) == 2
    assert "-old\n+new" in listener.questions[0].diffs[0].text


async def test_a_dangerous_command_is_asked_about_with_what_it_really_did(repo, start_runtime, listener):
    agent = await start_runtime("auto")
    assert (await call(agent, "bash", command="git checkout -- .")).status == "ok"
    assert not listener.questions
    (repo / "README.md").write_text("unsaved\n")
    assert (await call(agent, "bash", command="git checkout -- .")).status == "denied"
    (question,) = listener.questions
    assert "-unsaved" in "".join(diff.text for diff in question.diffs)


@pytest.mark.parametrize("step", ["check", "review", "report"])
async def test_a_gate_that_crashes_denies(root, start_runtime, monkeypatch, step):
    async def crash(*arguments):
        raise RuntimeError("broken")

    agent = await start_runtime("yolo")
    monkeypatch.setattr(agent.shield, step, crash)
    result = await call(agent, "bash", command="echo out$((1+1)) | tee made")
    assert "gate failed (RuntimeError: broken)" in result.text
    assert "out2" not in result.text if step == "report" else not (root / "made").exists()


async def test_malformed_calls_become_results_and_the_turn_goes_on(start_runtime):
    calls = [
        ToolCall("1", "read", '{"path": '),
        ToolCall("2", "nope", "{}"),
        ToolCall("3", "ls", "[" * 100_000),
    ]
    agent = await start_runtime(replies=[calls])
    await submit(agent, "go")
    assert [(result.call_id, result.status) for result in results(agent)] == [(n, "error") for n in "123"]
    assert agent.conversation.transcript[-1].text == "Done."


async def test_an_interruption_leaves_one_result_and_one_record_for_each_call(root, start_runtime, listener):
    calls = [
        tool_call("bash", command="touch made; echo started; sleep 60"),
        tool_call("ls"),
        tool_call("ls"),
    ]
    agent = await start_runtime("auto", [calls])
    turn = asyncio.create_task(submit(agent, "go"))
    await until(lambda: listener.of(ToolOutput))
    turn.cancel()
    await asyncio.wait([turn])
    ids = [made.id for made in calls]
    assert [(result.call_id, result.status) for result in results(agent)] == [(n, "cancelled") for n in ids]
    assert [record.call_id for record in agent.audit.last(9)] == ids
    assert len(listener.of(ToolStarted)) == len(listener.of(ToolFinished)) == 3
    assert listener.of(TurnEnded)[0].status == "interrupted"
    assert not (root / "made").exists()
    await submit(agent, "go on")
    assert agent.conversation.transcript[-1].text == "Done."


async def test_an_unanswered_question_is_denied_after_the_timeout(root, start_runtime, listener):
    settings = Settings()
    settings.permissions.question_timeout = 0.01
    listener.ask = lambda question: asyncio.Future()
    agent = await start_runtime(settings=settings)
    assert (await call(agent, "write", path="a", content="x")).status == "denied"
    assert agent.audit.last(1)[0].decisions[-1].by == "timeout"


async def test_a_saved_answer_also_settles_the_question_queued_behind_it(tmp_path, start_runtime, listener):
    write_files(tmp_path, {"outside/a": "text"})

    async def slowly(question):
        listener.questions.append(question)
        await asyncio.sleep(0)
        return Answer(True, "session")

    listener.ask = slowly
    agent = await start_runtime(replies=[[tool_call("read", path=str(tmp_path / "outside/a")) for _ in "12"]])
    await submit(agent, "go")
    assert ([result.text for result in results(agent)], len(listener.questions)) == (["text", "text"], 1)


async def test_the_audit_names_who_decided_and_holds_no_secret(root, start_runtime, listener):
    write_files(root, {".env": "API_TOKEN=canary-77ab01c9d3\n"})
    agent = await start_runtime()
    listener.answers = [Answer(True)]
    await call(agent, "bash", command="echo canary-77ab01c9d3 | wc -c > size")
    (record,) = agent.audit.last(5)
    assert (record.decisions[-1].by, record.landed) == ("user", ("created size",))
    assert "canary" not in agent.audit.path.read_text() + repr(listener.events) + repr(listener.questions)
    assert "created size" in (await submit(agent, "/audit")).rows[1]


async def test_the_users_own_commands_take_the_same_way(root, start_runtime):
    write_files(root, {".env": "API_TOKEN=canary-77ab01c9d3\n", "a b.txt": "attached words"})
    agent = await start_runtime(deny=("Bash(date:*)",))
    for line in ("!echo told", "!!echo private", "!date", 'see @.env and @"a b.txt", not me@example.invalid'):
        await submit(agent, line)
    sent = repr(agent.model.requests[0].messages)
    assert "told" in sent
    assert "attached words" in sent
    assert "private" not in sent
    assert "API_TOKEN" not in sent
    assert [record.status for record in agent.audit.last(9)] == ["ok", "ok", "denied", "denied", "ok"]


@pytest.mark.parametrize("lands", [True, False])
async def test_interruptions_during_a_landing_stop_the_turn_and_tell_the_truth(root, start_runtime, lands):
    agent = await start_runtime("auto", [tool_call("write", path="a", content="x")])
    began, go_on, land = threading.Event(), threading.Event(), agent.workspace.land

    def slowly(changes):
        began.set()
        go_on.wait(60)
        if not lands:
            (root / "a").write_text("the user's")
        land(changes)

    agent.workspace.land = slowly
    turn = asyncio.create_task(submit(agent, "go"))
    await until(began.is_set)
    for _ in range(3):
        turn.cancel()
        await asyncio.sleep(0.01)
    go_on.set()
    await asyncio.wait([turn])
    result = agent.conversation.transcript[-1]
    assert (turn.cancelled(), result.status, bool(result.changes)) == (True, "cancelled", lands)
    assert (root / "a").read_text() == ("x" if lands else "the user's")


async def test_calls_that_share_an_id_each_get_their_own_result(root, start_runtime):
    calls = [ToolCall("same", "write", f'{{"path": "{name}", "content": "x"}}') for name in "ab"]
    agent = await start_runtime("auto", [calls])
    await submit(agent, "go")
    assert [result.changes[0].path for result in agent.model.requests[1].messages[-2:]] == ["a", "b"]


async def test_an_interruption_at_any_point_leaves_a_whole_conversation(repo, start_runtime, listener):
    agent, chance = await start_runtime("auto"), random.Random(1)
    for number in range(30):
        child = tool_call("run_subagent", agent="scout", task="Look")
        calls = [
            tool_call("write", path=f"w{number}", content="x"),
            tool_call("bash", command=f"echo x > b{number}"),
            *[tool_call("grep", pattern="hello"), child][: 1 + number % 2],
        ]
        chance.shuffle(calls)
        agent.model.replies[:] = [calls]
        turn = asyncio.create_task(submit(agent, "go"))
        await asyncio.sleep(chance.random() * 0.08)
        while turn.cancel():  # an impatient user
            await asyncio.sleep(chance.random() * 0.003)
        assert not agent.turns.busy
    messages = agent.conversation.transcript
    results = [message for message in messages if hasattr(message, "call_id")]
    asked = [made.id for message in messages for made in getattr(message, "tool_calls", ())]
    assert [result.call_id for result in results] == asked
    assert sorted(r.call_id for r in agent.audit.last(999) if r.caller == "model") == sorted(asked)
    told = {change.path for result in results for change in result.changes}
    assert told == {path.name for path in repo.iterdir()} - {".git", "README.md"}
    assert (await call(agent, "bash", command="echo still")).text == "still"
