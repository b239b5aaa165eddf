"""Logs as earlier releases, crashes and full disks leave them."""

import random
import resource
from pathlib import Path

import pytest

from safe_agent.agent.options import LATEST
from safe_agent.commands.registry import submit
from safe_agent.core.events import Notice
from safe_agent.core.messages import AssistantMessage, ToolResult
from safe_agent.core.storage import append_record, private_folder

# Written by version 1 of the format. Never edit it: every later release has to open it.
VERSION_1 = Path(__file__).with_name("session_v1.jsonl").read_bytes()


@pytest.fixture
def log(project):
    return private_folder(project.folder / "sessions") / "0123456789ab.jsonl"


@pytest.mark.parametrize(
    "saved", [VERSION_1, b"\xef\xbb\xbf" + VERSION_1.replace(b"\n", b"\r\n")], ids=["", "CRLF"]
)
async def test_a_version_1_log_opens_whole(log, start_runtime, saved):
    log.write_bytes(saved)
    agent = await start_runtime(session=LATEST)
    session, state = agent.conversation.session, agent.state
    assert (session.damaged_lines, len(session.messages), len(session.turns)) == (0, 12, 4)
    prompt, reply, made, refused = session.messages[:4]
    assert "hello" in prompt.attached
    assert reply.provider_data["thinking_blocks"][0]["signature"] == "c2lnbmVk"
    assert (made.changes[0].path, refused.status, session.messages[-1].stop) == (
        "a.txt",
        "denied",
        "interrupted",
    )
    assert (state.usage.cost_usd, state.saved["todos"][0]["text"]) == (0.25, "Check it")
    assert "a page gave orders" in state.strict
    await submit(agent, "Go on")
    summary, *rest = agent.model.requests[0].messages
    assert "Make a.txt" in summary.text and "NOTES" in summary.text
    assert [message.text for message in rest[:2]] == ["Made a.txt.", "Plan the rest"]
    assert rest[1].images and "A wrong turn" not in repr(rest)
    assert log.read_bytes().startswith(saved)


async def test_however_a_log_is_damaged_the_session_goes_on(log, start_runtime, listener):
    agent, chance = await start_runtime(), random.Random(1)
    for _ in range(150):
        lines = VERSION_1.splitlines(keepends=True)
        for at in chance.sample(range(len(lines)), chance.randrange(1, 8)):
            lines[at] = chance.choice([b"", lines[at][:20], b"\0\xff" * 9 + b"\n", b"[" * 9999 + b"\n"])
        log.write_bytes(b"".join(lines)[: chance.randrange(1, 2 * len(VERSION_1))])
        for line in ("/resume 0123", "/rewind", "Go on", "/new", "/resume 0123"):
            reply = await submit(agent, line)
            assert not (reply and reply.failed)
        sent = agent.model.requests[-1].messages
        calls = [
            call.id
            for message in sent
            if isinstance(message, AssistantMessage)
            for call in message.tool_calls
        ]
        assert sorted(calls) == sorted(m.call_id for m in sent if isinstance(m, ToolResult))
        assert [message.text for message in agent.conversation.context[-2:]] == ["Go on", "Done."]
        await submit(agent, "/new")
    assert any("unreadable line" in notice.text for notice in listener.of(Notice))


async def test_an_empty_log_does_not_hide_the_last_session(log, start_runtime):
    log.write_bytes(VERSION_1)
    log.with_stem("empty").touch()
    assert (await start_runtime(session=LATEST)).conversation.session.path == log


def test_an_append_that_fails_halfway_leaves_nothing(log):
    append_record(log, "kept")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        with pytest.raises(OSError):
            append_record(log, "fits", "does not fit")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert log.read_text() == '"kept"\n'
