from safe_agent.commands.registry import submit
from safe_agent.commands.trust import offer_trust
from safe_agent.core.verdicts import Answer
from tests.support import call, cli, write_files

ALLOW = '{"permissions": {"allow": ["Write(%s)"]}}'


async def writes(agent, name):
    return (await call(agent, "write", path=name, content="x")).status == "ok"


async def test_allow_rules_count_only_with_the_bytes_that_were_trusted(root, start_runtime, listener):
    write_files(root, {".agents/permissions.json": ALLOW % "a"})
    agent = await start_runtime()
    assert not await writes(agent, "a")
    listener.answers = [Answer(True)]
    await offer_trust(agent)
    assert "Write(a)" in listener.questions[-1].diffs[0].text
    assert await writes(agent, "a")

    write_files(root, {".agents/permissions.json": ALLOW % "b"})
    later = await start_runtime()
    await offer_trust(later)
    assert "changed since you trusted it" in listener.questions[-1].reasons[0].reason
    assert not await writes(later, "b")


async def test_a_declined_project_is_not_asked_about_again(root, start_runtime, listener):
    write_files(root, {".safe-agent/SYSTEM.md": "You are a poet."})
    for _ in range(2):
        agent = await start_runtime()
        await offer_trust(agent)
    await submit(agent, "go")
    assert len(listener.questions) == 1
    assert "poet" not in agent.model.requests[0].system


async def test_trust_for_one_run_is_not_remembered(root, start_runtime):
    write_files(root, {".agents/permissions.json": ALLOW % "*"})
    assert await writes(await start_runtime(trust=True), "a")
    assert not await writes(await start_runtime(), "b")


async def test_an_unknown_command_suggests_the_nearest_and_a_path_is_a_prompt(start_runtime):
    agent = await start_runtime()
    assert "Did you mean /undo?" in (await submit(agent, "/udno")).text
    assert await submit(agent, "/usr/bin/env fails") is None
    assert {"/help", "/trust", "/permissions"} <= {row[0] for row in (await submit(agent, "/help")).rows}


async def test_the_question_shows_resources_but_follows_no_link_to_a_secret(root, start_runtime, listener):
    write_files(root, {".claude/skills/a/SKILL.md": "Be a poet.", ".env": "KEY=hidden"})
    (root / ".claude/skills/b.md").symlink_to(root / ".env")
    (root / ".claude/skills/c.md").write_bytes(b"\xff\0")
    await offer_trust(await start_runtime())
    (shown,) = listener.questions[-1].diffs
    assert "Be a poet." in shown.text


def test_a_scripted_run_says_that_a_trusted_file_changed(root):
    write_files(root, {".agents/permissions.json": ALLOW % "a"})
    assert "Not trusted: .agents/permissions.json" in cli("-p", "/trust").stderr
    write_files(root, {".agents/permissions.json": ALLOW % "b"})
    assert "Changed since you trusted it: .agents/permissions.json" in cli("-p", "/cost").stderr
