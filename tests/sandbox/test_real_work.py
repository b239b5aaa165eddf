"""Ordinary development inside the sandbox, with no network."""

import shutil

import pytest

from tests.sandbox.support import bash, script, staged_only
from tests.support import git, write_files

CONCURRENT = """
import asyncio, multiprocessing
async def main():
    server = await asyncio.start_server(lambda r, w: (w.write(b"hi"), w.close()), "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
    print(await reader.read(), await asyncio.to_thread(abs, -1))
if __name__ == "__main__":
    with multiprocessing.Pool(2) as pool:
        print(pool.map(abs, [-2]))
    asyncio.run(main())
"""


@staged_only
async def test_threads_processes_and_loopback_servers_work_without_a_question(root, start_runtime, listener):
    write_files(root, {"concurrent_work.py": CONCURRENT})
    assert (await bash(await start_runtime(), "python concurrent_work.py")).text == "[2]\nb'hi' 1"
    assert not listener.questions


async def test_a_virtual_environment_made_by_one_command_serves_the_next(start_runtime, root):
    runtime = await start_runtime(mode="auto")
    assert (await bash(runtime, "python -m venv --without-pip .venv")).status == "ok"
    assert (
        await bash(runtime, ".venv/bin/python -c 'import sys; print(sys.prefix)'")
    ).text == f"{root}/.venv"


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and a C compiler")
async def test_make_builds_once(root, start_runtime):
    write_files(root, {"main.c": "int main(void) { return 0; }\n"})
    runtime = await start_runtime(mode="auto")
    assert (await bash(runtime, "make main && ./main")).status == "ok"
    assert "up to date" in (await bash(runtime, "make main")).text


async def test_git_commits_stashes_and_rebases_from_a_subfolder(repo, start_runtime, monkeypatch, listener):
    write_files(repo, {"sub/a.txt": "a\n", ".gitignore": ".env\n", ".env": "KEY=value\n"})
    monkeypatch.chdir(repo / "sub")
    runtime = await start_runtime(mode="auto")
    for command in (
        "git add -A .. && git commit -qm Add",
        "git switch -qc side HEAD~ && echo b > b.txt && git add . && git commit -qm Side",
        "git rebase -q main",
        "echo more >> a.txt && git stash -q && git stash apply -q",
    ):
        result = await bash(runtime, command)
        assert result.status == "ok", result.text
    assert git(repo, "log", "--format=%s").split() == ["Side", "Add", "Start"]
    assert git(repo, "status", "--porcelain") == " M sub/a.txt\n"
    assert not listener.questions


async def test_git_commits_in_a_linked_worktree(repo, tmp_path, start_runtime, monkeypatch):
    git(repo, "worktree", "add", "-b", "side", str(tmp_path / "linked"))
    monkeypatch.chdir(tmp_path / "linked")
    runtime = await start_runtime(mode="auto")
    assert (await bash(runtime, "echo b > b.txt && git add . && git commit -qm Side")).status == "ok"
    assert git(repo, "log", "-1", "--format=%s", "side") == "Side\n"
    await script(runtime, f"echo x > {repo}/.git/hooks/pre-commit")
    assert not (repo / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git mv src lib && git mv docs/old docs/new",
        "python -c \"import os; os.rename('src', 'lib'); os.rename('docs/old', 'docs/new')\"",
        "cd docs && git mv old new; git mv ../src ../lib",
    ],
)
async def test_folders_can_be_renamed(repo, start_runtime, command):
    write_files(repo, {"src/deep/a.py": "a", "docs/old/b.md": "b", "kept/c": "c"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add")
    result = await bash(await start_runtime(mode="auto"), f"echo once >> log; {command}")
    assert result.status == "ok", result.text
    files = {str(path.relative_to(repo)) for path in repo.glob("[!.]*/**/*") if path.is_file()}
    assert files == {"lib/deep/a.py", "docs/new/b.md", "kept/c"}
    assert (repo / "log").read_text() == "once\n"
    assert not [change for change in result.changes if change.path.startswith("kept")]


@staged_only
async def test_a_repeated_run_is_still_reviewed(root, start_runtime, listener):
    write_files(root, {"src/a.py": "a"})
    result = await bash(await start_runtime(), "python -c \"import os; os.rename('src', 'lib')\"")
    assert (result.status, len(listener.questions)) == ("denied", 1)
    assert [path.name for path in root.iterdir()] == ["src"]


@staged_only
async def test_a_run_that_used_the_network_is_not_repeated(root, start_runtime, listener):
    write_files(root, {"src/a.py": "a"})
    lines = "echo ran >> /tmp/runs; curl -s --noproxy '' http://localhost:9/\n"
    runtime = await start_runtime(mode="auto")
    await script(runtime, lines + "python -c \"import os; os.rename('src', 'lib')\"")
    assert (runtime.workspace.paths.temp / "runs").read_text() == "ran\n"
