"""The mode table, as the gate applies it before a call runs."""

import pytest

from safe_agent.core.effects import CallMcp, ReachHost, RunCommand, SearchWeb, SpawnAgent
from safe_agent.core.settings import Settings
from tests.gates.permission.judging import decision, grants, host, verdicts
from tests.support import tool_call, write_files

MODES = ("read-only", "ask", "auto", "yolo")


def read(path):
    return tool_call("read", path=path)


def write(path):
    return tool_call("write", path=path, content="")


def rows(root):
    return {
        "allow allow allow allow": [
            read("README.md"),
            read("/usr/bin/env"),
            read("AGENTS.md"),
            write("/tmp/scratch-note.txt"),
            "cd src && git grep foo 2>/dev/null | head",
            "pytest 2>&1 >/dev/null",
            "go test -count=1 ./...",
            "df -h /; cat /proc/self/status",
            "sqlite3 /tmp/scratch.db 'DROP TABLE a'",
            "rm -r /tmp/scratch-folder",
            "cd /tmp/scratch-folder && git reset --hard",
            RunCommand("git log | head", root, "direct"),
            RunCommand("npm run dev", root, "background"),
            SpawnAgent("scout"),
        ],
        "deny ask allow allow": [
            write("a.txt"),
            "echo hi > notes.txt",
            "git commit -m 'no git reset --hard'",
            "rm my-file.txt",
            "rm -r build node_modules",
            "rm -r node_modules README.md",
            "find . -name '*.pyc' -delete",
            "find . -type d -empty -delete",
            "ln -s ../README.md src/index.md",
            "echo > src/__init__.py",
            "mkdir -p .github/workflows",
            RunCommand("pytest", root, "direct"),
        ],
        "deny ask ask allow": [
            "rm -r src",
            "rm -r ./~",
            "find . -name '*.pyc' -o -name '*.py' -delete",
            "echo > README.md",
            "git reset --hard",
            "git push",
            "echo a > /dev/sda",
            "bash <<EOF\ngit reset --hard\nEOF",
            write("/srv/elsewhere/a"),
            "cp README.md /srv/elsewhere/",
            CallMcp("tracker", "close"),
            RunCommand("npm run dev", root, "background", writes_live=True),
        ],
        "ask ask ask allow": [
            read("/srv/elsewhere/a"),
            read("link-out"),
            "cat /srv/elsewhere/a",
            "cd /tmp && ln -s /srv/elsewhere/a scratch-link",
            "curl https://example.com",
            ReachHost("example.com"),
            SearchWeb("how?"),
            SearchWeb("", urls=("https://example.com/a",)),
        ],
        "ask ask ask ask": [read("~/.bashrc"), "ls ~"],
        "deny ask ask ask": [
            write("AGENTS.md"),
            write(".git/hooks/pre-commit"),
            write("node_modules/a/index.js"),
            write("sub/.env"),
            "echo a >> .github/workflows/ci.yml",
            host("gh pr view"),
        ],
        "deny deny deny deny": [
            read(".env"),
            read("link-to-env"),
            read("~/.ssh/id_ed25519"),
            write(".env"),
            "cat .en*",
            "cd sub && head ../.env",
            host("cat ~/.aws/credentials"),
            "rm -r ~/",
            "rm -r ~/*",
            "rm -r /",
            "rm -r ..",
            "rm -r ../*",
            "cd src && rm -r ..",
            f"rm -r {root}",
            "rm -r .git",
            "rm -r .*",
            "mv .git /tmp/away",
            "find . -delete",
            'rm -r "$OUT"/*',
            'sh -c "rm -r $OUT/*"',
            "sudo bash -c 'rm -r $HOME'",
            "python -c \"import shutil; shutil.rmtree('.git')\"",
            ":(){ :|:& };:",
            "env " * 1000 + "ls",
        ],
    }


@pytest.fixture
def furnished(repo):
    write_files(repo, {".env": "KEY=value-of-the-key\n", "src/a.py": "", "sub/b.py": ""})
    (repo / "link-out").symlink_to("/srv/elsewhere/a")
    (repo / "link-to-env").symlink_to(".env")
    return repo


@pytest.mark.parametrize("mode", MODES)
async def test_every_row_in_every_mode(load, furnished, mode):
    runtime = await load(mode)
    for expected, calls in rows(furnished).items():
        for call in calls:
            assert await decision(runtime, call) == expected.split()[MODES.index(mode)], call


@pytest.mark.parametrize("mode", MODES)
async def test_no_allow_rule_answers_a_no(load, furnished, mode):
    everything = ("*", "Read(//**)", "Edit(//**)", "Protected(//**)", "Host", "Background", "Bash(rm -r:*)")
    runtime = await load(mode, allow=everything)
    for expected, calls in rows(furnished).items():
        for call in calls if expected.split()[MODES.index(mode)] == "deny" else ():
            assert await decision(runtime, call) == "deny", call


async def test_yolo_refuses_a_forced_rm_and_says_to_drop_the_flag(load):
    runtime = await load("yolo")
    for command in ("/bin/rm -rf build", "rm --force a", "ls | xargs rm -f"):
        assert "without -f" in (await verdicts(runtime, command))[0].reason
    for command in ("rm my-file.txt", "docker rm -f web", "rm -r build"):
        assert await decision(runtime, command) == "allow"


async def test_a_variable_that_is_set_or_guarded_is_not_taken_for_empty(load):
    runtime = await load("auto")
    assert await decision(runtime, 'OUT=build; rm -r "$OUT"/*') == "allow"
    assert await decision(runtime, 'rm -r "${OUT:?}"/*') == "ask"
    assert await decision(runtime, 'd=$(mktemp -d); rm -rf "$d"') == "allow"
    assert await decision(runtime, "find . -name __pycache__ -exec rm -rf {} +") == "allow"
    assert await decision(runtime, "rm -r build/../src") == "ask"


async def test_only_what_staging_holds_back_waits_for_the_review(load, root):
    runtime = await load("auto")
    for call, deferred in (
        ("git reset --hard", True),
        ("git push", False),
        ("base64 -d notes | sh", False),  # it may reach a running service, and change no file
        ("docker exec app rm -r /data", False),
        (RunCommand("git reset --hard", root, "direct"), False),
    ):
        assert [verdict.deferred for verdict in await verdicts(runtime, call)] == [deferred], call


async def test_the_span_marks_the_risky_part(load):
    line = "echo café && git push origin main && ls"
    (verdict,) = await verdicts(await load("auto"), line)
    assert line[slice(*verdict.span)] == "git push origin main"


async def test_a_strict_session_suspends_allows_and_tightens_auto_and_yolo(load):
    runtime = await load("auto", allow=("Edit", "Network(example.com)"), deny=("Bash(make:*)",))
    runtime.state.save("tainted", "a page gave orders")
    assert await decision(runtime, write("a.txt")) == "ask"
    assert await grants(runtime, write("a.txt")) == []
    assert "the session is strict" in (await verdicts(runtime, write("a.txt")))[0].reason
    runtime.state.mode = "yolo"
    assert await decision(runtime, write("a.txt")) == "allow"
    assert await decision(runtime, "make") == "deny"
    for call in (ReachHost("example.com"), read("/srv/a"), write("/srv/a"), CallMcp("a", "b")):
        assert await decision(runtime, call) == "ask"


async def test_the_users_own_patterns_are_dangerous_and_protected(load):
    settings = Settings()
    settings.permissions.dangerous, settings.permissions.protected = ["make deploy"], ["migrations"]
    runtime = await load("auto", settings, allow=("Bash(make:*)",))
    assert await decision(runtime, "cd a && make deploy ENV=prod") == "ask"
    assert await decision(runtime, "make test") == "allow"
    assert await decision(runtime, write("app/migrations/1.sql")) == "ask"
    assert (
        await decision(await load("auto", settings, allow=("Bash(make deploy:*)",)), "make deploy") == "allow"
    )
