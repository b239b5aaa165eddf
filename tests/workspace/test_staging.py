import asyncio
import os
import random
import subprocess

import pytest

from safe_agent.core.errors import UserError
from tests.support import git, until, write_files
from tests.workspace.support import SEEDS, linux_only, redo, snapshot, undo

pytestmark = linux_only

_START = {"a/a/a": "1", "a/b": "2", "b/a": "3", "b/build/a": "4", "build/a/b": "5", "c d": "6"}
_OPERATIONS = (
    *("echo {n} > {p}", "echo {n} >> {p}", "mkdir -p {p}", "rm -rf {p}", "rm -r {p}; mkdir {p}", "touch {p}"),
    *("mv -T {p} {q}", "cp -aT {p} {q}", "ln -sT target{n} {p}", "chmod 7{m}{m} {p}", ": > {p}", "rmdir {p}"),
)


def _script(rng):
    def path():
        return repr(
            "/".join(rng.choices(["a", "b", "build", "c d", "é"], [5, 5, 2, 1, 1], k=rng.randint(1, 3)))
        )

    lines = (
        rng.choice(_OPERATIONS).format(p=path(), q=path(), n=rng.randrange(99), m=rng.choice("045"))
        for _ in range(rng.randint(1, 12))
    )
    return "exec 2>/dev/null; umask 022\n" + "\n".join(lines) + "\ntrue"


@pytest.mark.parametrize("direct", [False, True], ids=["staged", "direct"])
@pytest.mark.parametrize("seed", SEEDS)
async def test_random_operations_match_a_plain_run_and_undo_restores(
    root, tmp_path, open_bench, seed, direct
):
    plain, rng, bench = tmp_path / "plain", random.Random(seed), open_bench()
    for folder in (root, plain):
        write_files(folder, _START)
    states = [snapshot(root)]
    for turn in range(5):
        bench.history.begin_turn(str(turn), "")
        for script in (_script(rng) for _ in range(rng.randint(1, 3))):
            subprocess.run(["bash", "-c", script], cwd=plain, check=True)
            if direct:
                point = bench.workspace.checkpoint()
                subprocess.run(["bash", "-c", script], cwd=root, check=True)
                bench.workspace.land(point.collect())
            else:
                await bench.run(script)
            assert snapshot(root) == snapshot(plain), script
        if any(header.turn == str(turn) for header in bench.history.turns()):
            states.append(snapshot(root))
    for state in reversed(states[:-1]):
        undo(bench.workspace)
        assert snapshot(root) == state
    for state in states[1:]:
        redo(bench.workspace)
        assert snapshot(root) == state


async def test_touching_is_no_change_but_the_time_lands(root, open_bench):
    write_files(root, {"a": "1"})
    assert await open_bench().run("touch -d 2001-01-01 a; cp a b; rm b") == {}
    assert (root / "a").stat().st_mtime < 1e9


async def test_no_pipe_or_setuid_file_lands(root, open_bench):
    await open_bench().run("mkdir build; mkfifo p build/p; touch s build/s; chmod 6755 s build/s")
    assert {name: mode for name, (mode, _) in snapshot(root).items() if name != "build"} == {
        "s": "-rwxr-xr-x",
        "build/s": "-rwxr-xr-x",
    }
    assert not os.listxattr(root / "build")


async def test_names_that_are_not_text_land_and_are_spelled_out(root, open_bench):
    bench = open_bench()
    assert sorted(await bench.run(r"touch $'\xff' $'a\nb'")) == ["\\udcff", "a\\nb"]
    undo(bench.workspace)
    assert snapshot(root) == {}


async def test_build_output_and_git_state_are_one_line_each(repo, open_bench):
    write_files(repo, {".gitignore": "target/\n", "build/script.sh": "mine"})
    make = "mkdir -p target/a node_modules/p; touch target/a/{1,2,3} node_modules/p/x build/new"
    summary = await open_bench().run(f"{make}; git commit -q --allow-empty -m More")
    assert sorted(summary) == [".git/", "build/new", "node_modules/", "target/"]
    assert summary["target/"].note == "3 files"
    assert summary[".git/"].note == f"main moved to {git(repo, 'rev-parse', 'HEAD')[:7]}"


class TestCaches:
    async def test_they_last_between_commands_and_never_land(self, root, open_bench):
        write_files(root, {"pkg/a.py": ""})
        bench = open_bench()
        assert await bench.run("mkdir pkg/__pycache__; echo 1 > pkg/__pycache__/a; echo 2 > .coverage") == {}
        await bench.run("echo 3 > pkg/__pycache__/b")
        await bench.run("cat pkg/__pycache__/* .coverage; rm .coverage")
        assert bench.output.split() == ["1", "3", "2"]
        await bench.run("test ! -e .coverage")
        assert set(snapshot(root)) == {"pkg", "pkg/a.py"}

    async def test_they_never_shadow_what_the_user_did_later(self, root, open_bench):
        write_files(root, {"pkg/a.py": "", ".pytest_cache/v/last": "old"})
        bench = open_bench()
        await bench.run(
            "mkdir pkg/__pycache__; echo ours | tee .coverage .pytest_cache/v/last pkg/__pycache__/a"
        )
        await bench.run("true")
        (root / "pkg").rename(root / "renamed")
        write_files(root, {".coverage": "theirs\n", ".pytest_cache/v/last": "theirs\n"})
        await bench.run("cat .coverage .pytest_cache/v/last; ls")
        assert bench.output.split() == ["theirs", "theirs", "renamed"]

    @pytest.mark.parametrize(("mode", "stays"), [("ask", False), ("read-only", True)])
    async def test_deleting_a_real_one_needs_no_question(self, root, open_bench, mode, stays):
        write_files(root, {"__pycache__/a.pyc": ""})
        bench = open_bench(mode=mode)
        assert await bench.run("rm -r __pycache__") == {}
        assert (root / "__pycache__").exists() == stays
        assert bench.history.turns() == []

    async def test_a_refreshed_index_is_no_change(self, repo, open_bench):
        os.utime(repo / "README.md", (1, 1))
        assert await open_bench().run("git update-index --refresh") == {}


class TestMeanwhile:
    @pytest.mark.parametrize("command", ["echo agent >> d/a; touch new", "rm -r d"])
    @pytest.mark.parametrize("when", ["running", "asking"])
    async def test_what_the_user_saved_is_not_overwritten(self, root, open_bench, command, when):
        write_files(root, {"d/a": "start\n"})
        bench = open_bench()
        temp = bench.workspace.paths.temp
        staging = asyncio.create_task(
            bench.stage(f"{command}; touch /tmp/a; until [ -e /tmp/b ]; do sleep .01; done")
        )
        await until((temp / "a").exists)
        if when == "running":
            (root / "d/a").write_text("user\n")
        (temp / "b").touch()
        changes = await staging
        if when == "asking":
            (root / "d/a").write_text("user\n")
        with pytest.raises(UserError, match="d/a meanwhile"):
            bench.workspace.land(changes)
        assert (root / "d/a").read_text() == "user\n" and not (root / "new").exists()

    async def test_a_folder_that_became_a_link_is_not_followed(self, root, tmp_path, open_bench):
        (root / "d").mkdir()
        (tmp_path / "elsewhere").mkdir()
        bench = open_bench()
        changes = await bench.stage("touch a d/new")
        (root / "d").rmdir()
        (root / "d").symlink_to(tmp_path / "elsewhere")
        with pytest.raises(NotADirectoryError):
            bench.workspace.land(changes)
        assert os.listdir(tmp_path / "elsewhere") == [] and not (root / "a").exists()

    async def test_a_ref_moves_only_from_the_expected_value(self, repo, open_bench):
        bench = open_bench()
        changes = await bench.stage("git commit -q --allow-empty -m Agent")
        git(repo, "commit", "--allow-empty", "-m", "User")
        with pytest.raises(UserError, match="meanwhile"):
            bench.workspace.land(changes)
        assert git(repo, "log", "--format=%s").split() == ["User", "Start"]

    async def test_gits_lock_is_respected_and_left_alone(self, repo, open_bench):
        bench = open_bench()
        changes = await bench.stage("touch a; git add a")
        (repo / ".git/index.lock").touch()
        with pytest.raises(UserError, match="git is busy"):
            bench.workspace.land(changes)
        assert (repo / ".git/index.lock").exists() and not (repo / "a").exists()

    async def test_the_users_git_status_is_no_conflict(self, repo, open_bench):
        bench = open_bench()
        changes = await bench.stage("touch a; git add a")
        os.utime(repo / "README.md", (1, 1))
        git(repo, "status")
        bench.workspace.land(changes)
        assert git(repo, "status", "--short") == "A  a\n"
        undo(bench.workspace)
        assert git(repo, "status", "--short") == ""
