import json

from safe_agent.commands.permissions import cycle_mode
from safe_agent.commands.registry import submit
from safe_agent.core.settings import load_settings
from safe_agent.core.verdicts import Answer, Question
from tests.support import write_files


def saved_mode(runtime):
    return load_settings(runtime.project.home.config_file).permissions.mode


async def test_a_mode_is_remembered_but_yolo_is_not(start_runtime, listener):
    runtime = await start_runtime()
    await submit(runtime, "/permissions mode Auto")
    await submit(runtime, "/permissions mode yolo")
    assert runtime.state.mode == "auto"
    listener.answers = [Answer(True)]
    await submit(runtime, "/permissions mode yolo")
    assert (runtime.state.mode, saved_mode(runtime)) == ("yolo", "auto")
    assert (await submit(runtime, "/permissions mode reckless")).failed


async def test_declining_yolo_while_cycling_moves_on_to_ask(start_runtime, listener):
    runtime, seen = await start_runtime(), []
    listener.answers = [Answer(False), Answer(True)]
    for _ in range(7):
        await cycle_mode(runtime)
        seen.append(runtime.state.mode)
    assert seen == ["read-only", "auto", "ask", "read-only", "auto", "yolo", "ask"]


async def test_rules_are_listed_with_their_sources_revoked_and_reset(start_runtime):
    runtime = await start_runtime(deny=("Bash(make:*)",))
    for grant, scope in (("Bash(tox:*)", "project"), ("WebSearch", "session")):
        runtime.permission.remember(Question("?", grants=(grant,)), Answer(True, scope))
    assert (await submit(runtime, "/permissions")).rows[1:] == [
        ("deny", "Bash(make:*)", "--deny"),
        ("allow", "Bash(tox:*)", "saved for this project"),
        ("allow", "WebSearch", "saved for this session"),
    ]
    await submit(runtime, (await submit(runtime, "/permissions revoke")).choices[0].line)
    assert "--deny" in (await submit(runtime, "/permissions revoke Bash(make:*)")).text
    assert "1 saved answer" in (await submit(runtime, "/permissions reset")).text
    assert len((await submit(runtime, "/permissions")).rows) == 2


async def test_a_new_session_does_not_inherit_session_answers(start_runtime):
    runtime = await start_runtime()
    runtime.permission.remember(Question("?", grants=("WebSearch",)), Answer(True, "session"))
    await submit(runtime, "/new")
    assert runtime.permission.rulebook.answers() == []


async def test_import_saves_the_usable_rules_and_names_the_others(start_runtime, root):
    write_files(root, {"theirs.json": json.dumps({"permissions": {"allow": ["Bash(tox:*)", "Skill(a)"]}})})
    assert "Skill(a)" in (await submit(await start_runtime(), "/permissions import theirs.json")).text
    later = await start_runtime()
    assert [rule.entry.text for rule in later.permission.rulebook.answers()] == ["Bash(tox:*)"]
    assert (await submit(later, "/permissions import absent.json")).failed
