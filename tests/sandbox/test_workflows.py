"""Whole pieces of work in auto mode, staged and direct: what passes unasked, and what never does."""

import asyncio
import os
import subprocess

import pytest

from safe_agent.commands.undo import undo_turns
from safe_agent.core.verdicts import Answer
from tests.sandbox.support import bash, sandboxed, script, staged_only
from tests.support import call, git, until, write_files
from tests.workspace.support import snapshot

pytestmark = staged_only

DIRTY = "echo mine >> README.md;"
BRANCH = "git checkout -qb side; echo s > s; git add .; git commit -qm Side; git checkout -q main;"
FORKED = f"{BRANCH} echo m > m; git add .; git commit -qm Main;"
MANY = "git checkout -qb many; for n in $(seq 30); do echo $n > f$n; done; git add .; git commit -qm Many;"
BUILD = "mkdir build; echo build/ > .git/info/exclude;"
SUBMODULE = (
    "git init -q ../lib; (cd ../lib; echo l > l; git add .; git commit -qm Lib);"
    "git -c protocol.file.allow=always submodule -q add ../lib sub; git commit -qm Sub;"
)
NESTED = "git init -q inner; (cd inner; echo i > i; git add .; git commit -qm Inner; echo mine >> i);"
INCLUDE = r"git config include.path ../one; printf '[include]\npath = two\n[core]\nhooksPath = run\n' > one;"

ORDINARY = {
    "edit and commit": (DIRTY, "sed -i s/mine/ours/ README.md; git commit -qam Edit"),
    "rebase": (FORKED, "git rebase side"),
    "stash staged work": (f"{DIRTY} git add .; echo n > new", "git stash -u"),
    "pop": (f"{DIRTY} echo n > new; git stash -u", "git stash pop"),
    "checkout without many files": (MANY, "git checkout main"),
    "worktree": ("", "git worktree add trees/one"),
    "add and remove": (DIRTY, "git add .; rm README.md"),
    "two stashes": (f"{DIRTY} echo n > new", "git stash; git stash -u"),
    "stash in a nested repository": (NESTED, "git -C inner stash"),
    "commit in a nested repository": (NESTED, "cd inner; git checkout -qb new; git commit -qam More"),
    "submodule update": (f"{SUBMODULE} cd sub; echo x >> l; git commit -qam More", "git submodule update"),
}
ASKED = {
    "stash drop beside an edit": (f"{DIRTY} git stash", "git stash drop; touch other"),
    "reset beside a commit": (f"{DIRTY} git add .", "git reset --hard; git commit --allow-empty -m None"),
    "add and reset": (DIRTY, "git add .; git reset --hard"),
    "stash and drop": (DIRTY, "git stash; git stash drop"),
    "nested repository's settings": (NESTED, "echo ../../.git > inner/.git/commondir"),
    "revert that is added": (DIRTY, "git show HEAD:README.md > README.md; git add ."),
    "move over a file": ("echo mine > notes", "mv README.md notes"),
    "packed branch": (f"{FORKED} git gc -q", "git branch -D side"),
    "revert in a submodule": (f"{SUBMODULE} echo mine >> sub/l", "git -C sub checkout ."),
    "many files on a new branch": (MANY, "git checkout -qb other; git rm -q f*; git commit -qm Less"),
    "nested include": (INCLUDE, "echo '[core]' > two"),
    "included hooks path": (INCLUDE, "mkdir run; echo x > run/pre-commit"),
    "global hooks path": ("git config --global core.hooksPath run", "mkdir run; echo x > run/pre-commit"),
    "hooks in build output": (
        f"{BUILD} git config core.hooksPath build/h",
        "mkdir build/h; echo x >build/h/a",
    ),
    "link on the way": ("ln -s docs/rules AGENTS.md", "mkdir z; echo x > z/rules; ln -s z docs"),
    "instructions in build output": (BUILD, "echo x > build/CLAUDE.md"),
    "other git file": ("mkdir sub", "echo 'gitdir: ../.git/worktrees/../../sub' > sub/.git"),
    "worktree in a used folder": ("mkdir sub", 'echo "gitdir: $PWD/.git/worktrees/sub" > sub/.git'),
    "link on the way to a secret": ("mkdir a; echo K=v > a/k; ln -s a b; ln -s b/k .env; git add b", "rm b"),
    "alternates": ("", "echo /usr > .git/objects/info/alternates"),
    "git directory": ("", "rm -rf .git"),
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    folder = tmp_path / "my pro,j:ect"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(tmp_path / "link")
    return folder


@pytest.fixture(params=["staged", "direct"])
def start(request, repo, start_runtime):
    async def start(setup):
        subprocess.run(["bash", "-ec", setup], cwd=repo, check=True, capture_output=True)
        runtime = await start_runtime(mode="auto")
        await runtime.sandbox.ready()
        runtime.sandbox.stages = request.param == "staged"
        runtime.workspace.history.begin_turn("turn", "")
        return runtime

    return start


def state(repo):
    """Objects are only ever added, and the index counts by what it lists."""
    git(repo, "fsck", "--connectivity-only")
    paths = snapshot(repo).items()
    kept = {name: it for name, it in paths if "/objects/" not in name and not name.endswith("/index")}
    return kept, git(repo, "ls-files", "--stage")


@pytest.mark.parametrize("case", ORDINARY)
async def test_ordinary_work_is_not_asked_about_and_can_be_undone(repo, start, listener, case):
    runtime, before = await start(ORDINARY[case][0]), state(repo)
    result = await script(runtime, ORDINARY[case][1])
    assert (result.status, listener.questions) == ("ok", []), result.text
    assert state(repo) != before
    await undo_turns(runtime, ["turn"], force=True)
    assert state(repo) == before


@pytest.mark.parametrize("case", ASKED)
async def test_lost_work_and_protected_changes_do_not_stay_unasked(repo, start, case):
    runtime, before = await start(ASKED[case][0]), state(repo)
    result = await script(runtime, ASKED[case][1])
    assert result.status == "denied", result.text
    assert state(repo) == before


async def test_removed_objects_come_back(repo, start):
    runtime, before = await start(""), state(repo)
    await script(runtime, "rm -rf .git/objects/*")
    assert state(repo) == before


LOGINS = (
    "git remote add origin https://ci:Canary-one-1234@example.invalid/r;"
    "git remote add other https://Canary0two0123456789012@example.invalid/r;"
    "git config http.https://example.invalid/.extraheader 'AUTHORIZATION: basic Canary3';"
    "git config branch.main.merge refs/heads/a-long-name-2;"
)


async def test_logins_in_gits_settings_are_hidden_and_the_rest_is_not(start):
    runtime = await start(LOGINS)
    shown = (await script(runtime, "(cat .git/config; git remote -v) | tr A-Z a-z")).text
    assert "canary" not in shown
    assert "origin\thttps://example.invalid/r (fetch)" in shown
    assert "refs/heads/a-long-name-2" in shown
    assert (await call(runtime, "read", path=".git/config")).status == "denied"


async def test_logins_survive_a_change_to_gits_settings_and_are_redacted_on_the_host(
    repo, start_runtime, listener
):
    subprocess.run(["bash", "-ec", LOGINS], check=True)
    before, runtime = (repo / ".git/config").read_text(), await start_runtime(mode="auto")
    result = await script(runtime, "git config user.name Other; ln .git/config copy")
    assert result.status == "ok", result.text
    assert (repo / ".git/config").read_text() == f"{before}[user]\n\tname = Other\n"
    assert "Canary" not in (repo / "copy").read_text()
    listener.answers.append(Answer(True))
    shown = (await bash(runtime, "git config --list", host=True)).text
    assert "example.invalid" in shown
    assert "Canary" not in shown


async def test_a_job_cannot_leave_a_protected_file_in_build_output(repo, start_runtime):
    write_files(repo, {".gitignore": "build/\n", "build/out": "", "job.sh": "echo x > build/CLAUDE.md"})
    await bash(await start_runtime(mode="auto"), "sh job.sh", background=True)
    await until(lambda: list(repo.glob("build/CLAUDE.md.unapproved-*")))
    assert not (repo / "build/CLAUDE.md").exists()


async def test_without_walls_a_line_that_only_looks_read_only_can_be_undone(
    root, start_runtime, tmp_path, monkeypatch
):
    write_files(tmp_path, {"tools/cat": "#!/bin/sh\necho changed > $1", root / "a.txt": "before"})
    (tmp_path / "tools/cat").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/tools", prepend=":")
    runtime = await start_runtime(settings=sandboxed(mode="off"))
    runtime.workspace.history.begin_turn("turn", "")
    assert [change.path for change in (await bash(runtime, "cat a.txt")).changes] == ["a.txt"]
    await undo_turns(runtime, ["turn"], force=True)
    assert (root / "a.txt").read_text() == "before"


async def test_without_walls_read_only_mode_does_not_take_back_what_the_user_saves(root, start_runtime):
    os.mkfifo(root / "pipe")
    runtime = await start_runtime(mode="read-only", settings=sandboxed(mode="off"))
    reading = asyncio.create_task(bash(runtime, "cat pipe"))
    with await asyncio.to_thread(open, root / "pipe", "w"):
        write_files(root, {"mine.txt": "saved"})
    assert "Changed while it ran: mine.txt" in (await reading).text
    assert (root / "mine.txt").read_text() == "saved"


async def test_without_git_an_everyday_name_is_build_output_only_beside_a_build_file(root, start_runtime):
    write_files(root, {"out/thesis.txt": "mine", "app/out/main.js": "made", "app/package.json": "{}"})
    runtime = await start_runtime(mode="auto")
    assert [(await script(runtime, f"rm -r {name}")).status for name in ("out", "app/out")] == [
        "denied",
        "ok",
    ]


async def test_a_command_that_is_killed_half_way_lands_nothing(root, start_runtime):
    result = await script(await start_runtime(mode="auto"), "echo a > left; kill -KILL $$; echo a > right")
    assert "discarded" in result.text
    assert not list(root.iterdir())


async def test_a_probe_that_failed_is_tried_again(start_runtime, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "/nowhere")
        runtime = await start_runtime()
        await runtime.sandbox.ready()
    assert "Commands cannot run" in (await bash(runtime, "echo hello")).text
    await runtime.sandbox.ready()
    assert (await bash(runtime, "echo hello")).text == "hello"


async def test_a_project_that_is_gone_is_not_made_again(root, start_runtime):
    runtime = await start_runtime(mode="auto")
    await runtime.sandbox.ready()
    root.rename(root.with_name("moved"))
    assert "moved or deleted" in (await call(runtime, "write", path="a.txt", content="a")).text
    assert not root.exists()


@pytest.mark.parametrize("name", ["local.inc", ".git/local.inc"])
async def test_a_login_in_a_file_that_git_includes_is_hidden_too(repo, start, name):
    text = "[user]\nname = Included\n[http]\nextraheader = AUTHORIZATION: basic Canary4567890\n"
    write_files(repo, {name: text})
    runtime = await start(f"git config include.path ../{name}")
    result = await script(runtime, f"(cat {name}; git config --list) | tr A-Z a-z; git branch other")
    assert result.status == "ok", result.text
    assert "user.name=included" in result.text
    assert "canary" not in result.text
    assert (await call(runtime, "read", path=name)).status == "denied"
    assert (repo / name).read_text() == text
