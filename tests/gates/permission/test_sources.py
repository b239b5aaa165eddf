"""Permission files, trust, and saved answers."""

import json

import pytest

from safe_agent.core.effects import ReachHost
from safe_agent.core.errors import UserError
from safe_agent.core.verdicts import Answer, Question
from tests.gates.permission.judging import decision, host, verdicts
from tests.support import git, write_files

SHARED = ".agents/permissions.json"


def save(folder, content, name=SHARED):
    write_files(folder, {name: json.dumps(content)})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (SHARED, '{"rules": [{"tool": "Bash", "pattern": "make:*", "tier": "deny"}]}'),
        (SHARED, '{"permissions": {"deny": ["Bash(make:*)"], "allow": ["Bash(make:*)"]}}'),
        (SHARED, '\ufeff\r\n{"Deny": [" bash(make:*) "],\r\n "ask": null}\r\n'),
        (".agents/permissions.local.json", '{"deny": ["Bash(make *)"]}'),
        (".safe-agent/permissions.json", '{"deny": ["Bash(make *)"]}'),
        (".claude/settings.json", '{"hooks": {}, "permissions": {"deny": ["Bash:*"]}}'),
        (".safe-agent/config.toml", '[permissions]\ndeny = ["Bash(make)"]'),
        (f"../home/{SHARED}", '{"deny": ["Bash(make:*)"]}'),
    ],
)
async def test_denials_apply_from_every_file_without_trust(load, root, name, text):
    write_files(root, {name: text})
    (verdict,) = await verdicts(await load("yolo"), "make")
    assert str(verdict.decision) == "deny"
    assert name.removeprefix("..") in verdict.rule


async def test_what_grants_power_needs_trust_in_those_very_bytes(load, root):
    save(root, {"allow": ["Bash(git commit:*)"], "additionalDirectories": ["/srv/lib"]})
    calls = ("git commit", "cat /srv/lib/a")
    assert [await decision(await load(), call) for call in calls] == ["ask", "ask"]
    runtime = await load(trust=True)
    assert [await decision(runtime, call) for call in calls] == ["allow", "allow"]
    assert await decision(runtime, "touch /srv/lib/a") == "ask"
    runtime.state.mode = "auto"
    assert await decision(runtime, "touch /srv/lib/a") == "allow"
    save(root, {"additionalDirectories": ["/srv"]})
    await runtime.permission.reload()
    assert await decision(runtime, "cat /srv/lib/a") == "ask"


async def test_another_agents_allow_rules_are_not_ours(load, root):
    save(root, {"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}}, ".claude/settings.json")
    assert await decision(await load(trust=True), "git commit") == "ask"


async def test_a_project_cannot_set_yolo_or_allow_a_host_command(load, root):
    save(root, {"defaultMode": "bypassPermissions", "allow": ["Host(make:*)", "Skill(a)", "Bash(unclosed"]})
    runtime = await load(trust=True)
    assert runtime.state.mode == "ask"
    assert await decision(runtime, host("make")) == "ask"
    warnings = "\n".join(await runtime.permission.reload())
    assert all(text in warnings for text in ("bypassPermissions", "Host(make:*)", "Skill(a)", "allow[2]"))


async def test_a_trusted_default_mode_applies_at_the_start_only(load, root):
    save(root, {"permissions": {"defaultMode": "acceptEdits"}})
    assert (await load()).state.mode == "ask"
    assert (await load("read-only", trust=True)).state.mode == "read-only"
    runtime = await load(trust=True)
    assert runtime.state.mode == "auto"
    runtime.state.mode = "ask"
    await runtime.permission.reload()
    assert runtime.state.mode == "ask"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n"deny": ["Bash",]}', "line 2"),
        ('{"permissions": {"deny": "Bash"}}', "permissions.deny"),
        ('{"deny": ["Read", "Bash(rm"]}', "deny[1]"),
        ('{"rules": [{"tool": "Bash", "tier": "never"}]}', "rules[0].tier"),
        ('{"deny": ["Bash"], "deny": []}', "twice"),
        ('{"permisions": {"deny": ["Bash"]}}', "did you mean 'permissions'"),
        ('{"rules": [{"tool": "Bash", "tier": "deny", "when": {"branch": ["a"]}}]}', "rules[0].when.branch"),
        ('{"permissions": {"rules": []}}', "'rules' belongs at the top level"),
        ('{"permissions": {"network": {"enabled": false}}}', "'network' belongs at the top level"),
        ("[]", "top level"),
        ("[" * 100_000, "recursion"),
    ],
    ids=lambda text: text[:20],
)
async def test_a_broken_file_stops_the_start_and_names_the_place(load, root, text, place):
    write_files(root, {SHARED: text})
    with pytest.raises(UserError) as raised:
        await load()
    assert SHARED in str(raised.value)
    assert place in str(raised.value)


async def test_a_failed_reload_keeps_the_old_denials(load, root):
    save(root, {"deny": ["Bash(make:*)"], "allow": ["Bash(git commit:*)"]})
    runtime = await load(trust=True)
    write_files(root, {SHARED: "{"})
    with pytest.raises(UserError):
        await runtime.permission.reload()
    assert [await decision(runtime, call) for call in ("make", "git commit")] == ["deny", "ask"]


async def test_files_merge_from_the_root_to_the_working_folder(load, repo):
    save(repo, {"network": {"domains": {"a.example": "deny"}}})
    save(repo / "app", {"deny": ["Read(./data/**)"]})
    runtime = await load("yolo", cwd=repo / "app")
    assert await decision(runtime, ReachHost("www.a.example")) == "deny"
    assert [await decision(runtime, call) for call in ("cat data/a", "cat ../data/a")] == ["deny", "allow"]


async def test_conditions(load, repo):
    rules = [
        {"tool": "Bash", "pattern": "make", "tier": "deny", "when": {"branch": "ma*"}},
        {"tool": "Bash", "pattern": "git add:*", "tier": "allow", "when": {"cwd": "./packages/*"}},
        {"tool": "Bash", "pattern": "tox", "tier": "deny", "when": {"actor": "somebody"}},
        {"tool": "Bash", "pattern": "git mv:*", "tier": "allow", "when": {"actor": "somebody"}},
    ]
    save(repo, {"rules": rules})
    runtime = await load(trust=True)
    calls = ("make", "cd packages/a && git add .", "git add .", "tox", "git mv a b")
    assert [await decision(runtime, call) for call in calls] == ["deny", "allow", "ask", "deny", "ask"]
    git(repo, "switch", "-c", "topic")
    assert await decision(runtime, "make") == "allow"


async def test_two_copies_keep_each_others_answers_outside_the_project(load, root):
    first, second = await load(), await load()
    first.permission.remember(Question("?", grants=("Bash(git add:*)",)), Answer(True, "project"))
    second.permission.remember(Question("?", grants=("Bash(make:*)",)), Answer(False, "project"))
    second.permission.remember(Question("?", grants=("Bash(git commit:*)",)), Answer(True, "session"))
    calls, later = ("git add .", "make", "git commit"), await load()
    assert [await decision(second, call) for call in calls] == ["allow", "deny", "allow"]
    assert [await decision(later, call) for call in calls] == ["allow", "deny", "ask"]
    assert list(root.iterdir()) == []


async def test_removing_an_absent_secret_is_not_called_creating_it(load):
    (verdict,) = [each for each in await verdicts(await load(), "rm .env") if "protected" in each.reason]
    assert verdict.reason == ".env is protected: it is the name of an environment file"
