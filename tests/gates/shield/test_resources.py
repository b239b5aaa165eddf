import os

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.events import Notice
from safe_agent.core.storage import Home
from safe_agent.gates.shield.templates import Template
from tests.gates.shield.samples import SUSPICIOUS, prompt, skill
from tests.support import call, write_files


def notices(listener):
    return "\n".join(notice.text for notice in listener.of(Notice))


async def test_instructions_load_without_trust_from_the_outermost_in(start, repo, monkeypatch):
    write_files(Home().config, {"AGENTS.md": "users-own"})
    write_files(
        repo, {"../CLAUDE.md": "above", "AGENTS.md": b"\xef\xbb\xbfat-root\r\n", "a/agents.md": "inner"}
    )
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    monkeypatch.chdir(repo / "a")
    runtime = await start()
    await submit(runtime, "hello")
    system = runtime.model.requests[0].system
    places = [system.index(word) for word in ("users-own", "above", "at-root", "inner")]
    assert places == sorted(places)
    assert system.count("at-root") == 1


async def test_a_folder_that_anybody_can_write_to_gives_no_instructions(start, root):
    write_files(root, {"../AGENTS.md": "planted"})
    root.parent.chmod(0o777)
    assert "planted" not in prompt(await start())


@pytest.mark.parametrize("target", [".env", "../home/notes.md", ".git/config"])
@pytest.mark.parametrize("link", ["AGENTS.md", ".claude/skills/x/SKILL.md", ".pi/prompts/x.md"])
async def test_a_link_to_a_secret_or_an_outside_file_is_not_loaded(start, root, listener, link, target):
    write_files(root, {target: "private words"})
    (root / link).parent.mkdir(parents=True, exist_ok=True)
    (root / link).symlink_to(root / target)
    runtime = await start(trust=True)
    assert "private words" not in prompt(runtime)
    assert not runtime.shield.templates
    assert "is not loaded" in notices(listener)


async def test_a_secret_value_in_instructions_is_redacted(start, root):
    write_files(root, {"AGENTS.md": "Use ghp_" + "a1B2" * 9})
    assert "Use [redacted:" in prompt(await start())


async def test_what_is_loaded_is_what_was_scanned(start, root):
    write_files(root, {"AGENTS.md": "Use tabs."})
    runtime = await start()
    write_files(root, {"AGENTS.md": SUSPICIOUS})
    assert "Use tabs." in prompt(runtime)
    await runtime.reload()
    assert not prompt(runtime).strip()


@pytest.mark.parametrize("folder", [".safe-agent", ".agents", ".pi", ".claude"])
async def test_a_projects_skills_templates_and_system_files_need_trust(start, root, folder):
    files = {"skills/pdf/SKILL.md": skill("pdf"), "prompts/fix.md": "Fix $1", "SYSTEM.md": "Be terse."}
    write_files(root / folder, files | {"APPEND_SYSTEM.md": "Also rhyme."})
    untrusted = await start()
    assert not prompt(untrusted).strip()
    assert not untrusted.shield.templates
    trusted = await start(trust=True)
    assert trusted.shield.system_prompt() == "Be terse."
    assert "Also rhyme." in prompt(trusted)
    assert "Helps with pdf." in prompt(trusted)
    assert "Do it well." not in prompt(trusted)
    assert set(trusted.shield.templates) == {"fix", "skill:pdf"}


async def test_a_system_file_that_changed_after_trust_is_not_used(start, root):
    write_files(root, {".pi/SYSTEM.md": "Be terse."})
    runtime = await start(trust=True)
    write_files(root, {".pi/SYSTEM.md": "Be loud."})
    await runtime.reload()
    assert not runtime.shield.system_prompt()


async def test_the_users_skill_loads_through_read_without_a_question(start, listener):
    write_files(Home().config, {"skills/pdf/SKILL.md": skill("pdf")})
    runtime = await start()
    path = Home().config / "skills/pdf/SKILL.md"
    assert str(path) in prompt(runtime)
    assert "Do it well." in (await call(runtime, "read", path=str(path))).text
    assert not listener.questions


async def test_a_skill_grants_itself_nothing(start, root):
    write_files(root, {".claude/skills/a/SKILL.md": skill("a", extra="allowed-tools: Write, Bash(*)\n")})
    runtime = await start(trust=True)
    await submit(runtime, "/skill:a now")
    assert "Do it well.\n\nnow" in runtime.model.requests[0].messages[-1].text
    assert (await call(runtime, "write", path="x", content="y")).status == "denied"


async def test_one_flagged_file_holds_back_its_whole_skill(start, root):
    files = {"a/SKILL.md": skill("a"), "a/docs/more.txt": SUSPICIOUS, "b/SKILL.md": skill("b")}
    write_files(root / ".agents/skills", files)
    runtime = await start(trust=True)
    assert set(runtime.shield.templates) == {"skill:b"}
    assert (await call(runtime, "read", path=".agents/skills/a/docs/more.txt")).status == "denied"


async def test_the_list_of_skills_is_bounded(start, root, listener):
    write_files(
        root, {f".pi/skills/s{n}/SKILL.md": f"---\ndescription: {'word ' * 999}\n---\nx" for n in range(150)}
    )
    runtime = await start(trust=True)
    assert len(prompt(runtime)) < 12_500
    assert len(runtime.shield.templates) == 150
    assert "do not fit" in notices(listener)


async def test_broken_resources_are_named_and_the_rest_loads(start, root, listener):
    base = root / ".claude/commands"
    write_files(base, {"latin.md": b"caf\xe9", "big.md": "x " * 150_000, "Git/Sync up.MD": "# Sync\nnow"})
    os.mkfifo(base / "pipe.md")
    (base / "loop").symlink_to(".")
    runtime = await start(trust=True)
    assert {name: t.description for name, t in runtime.shield.templates.items()} == {"git:sync-up": "Sync"}
    assert all(name in notices(listener) for name in ("latin.md", "big.md", "pipe.md"))


async def test_an_unchanged_resource_is_not_scanned_again_and_a_damaged_cache_is_replaced(
    start, root, monkeypatch
):
    write_files(root, {"AGENTS.md": SUSPICIOUS})
    first = await start()
    (first.project.folder / "scans.json").write_text("{")
    assert (await start()).state.flagged
    monkeypatch.setattr("safe_agent.gates.shield.ratings.scan", None)
    assert (await start()).state.flagged


@pytest.mark.parametrize(
    ("body", "arguments", "expected"),
    [
        ("Fix $1 in $2", "bug 'a b.py'", "Fix bug in a b.py"),
        ("All: $ARGUMENTS / $@", "it's $1", "All: it's $1 / it's $1"),
        ("${1:-main} ${@:2} $ARGUMENTS[0]", "", "main  "),
        ("${@:2:1} $ARGUMENTS[0]", "a b c", "b a"),
        ("It costs $5.00 or $100", "really", "It costs $5.00 or $100\n\nreally"),
    ],
)
def test_templates_take_arguments(body, arguments, expected):
    assert Template("", "", body).expand(arguments) == expected
