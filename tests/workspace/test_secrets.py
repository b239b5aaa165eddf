import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from safe_agent.core.errors import UserError
from safe_agent.workspace import watch
from safe_agent.workspace.secrets import SecretIndex
from tests.support import git, write_files
from tests.workspace.support import SEEDS, linux_only, undo


@pytest.mark.parametrize("notified", [True, False], ids=["inotify", "polling"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_index_follows_random_changes(root, open_workspace, monkeypatch, notified, seed):
    monkeypatch.setattr(watch, "_is_remote", lambda root: not notified)
    workspace, rng = open_workspace(), random.Random(seed)
    for _ in range(60):
        for _ in range(rng.randrange(1, 4)):
            first, second = (
                root.joinpath(*rng.choices(["a", "b", ".ssh"], [4, 4, 1], k=rng.randrange(1, 4)))
                for _ in "12"
            )
            name = rng.choice([".env", "plain", "tls.pem"])
            actions = [
                lambda: write_files(first, {name: rng.choice(["PRIVATE KEY", "public"])}),  # noqa: B023
                lambda: os.renames(first, second),  # noqa: B023
                lambda: shutil.rmtree(first),  # noqa: B023
                lambda: (first / name).rename(first / "moved"),  # noqa: B023
            ]
            with suppress(OSError):
                rng.choices(actions, [4, 2, 1, 1])[0]()
            root.mkdir(exist_ok=True)
        assert workspace.secrets.hidden() == SecretIndex(workspace.paths, [root], watched=False).hidden()


@linux_only
def test_lost_events_lead_to_a_new_scan(root, open_workspace):
    workspace = open_workspace()
    assert workspace.secrets.hidden() == []
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    write_files(root, {"a": "", "b": ""})
    for number in range(queue):
        os.utime(root / "ab"[number % 2])
    write_files(root, {"late/.env": ""})
    assert workspace.secrets.hidden() == [root / "late/.env"]


def test_a_folder_that_is_made_anew_is_searched_again(root, open_workspace):
    write_files(root, {".github/a": ""})
    workspace = open_workspace()
    workspace.secrets.refresh()
    shutil.rmtree(root / ".github")
    write_files(root, {".github/.env": "A=1"})
    assert workspace.secrets.hidden() == [root / ".github/.env"]


def test_a_hard_link_made_later_is_found(root, open_workspace):
    write_files(root, {".env": "A=1"})
    workspace = open_workspace()
    workspace.secrets.refresh()
    os.link(root / ".env", root / "later")
    assert root / "later" in workspace.secrets.hidden()


async def test_committed_secrets_are_named(repo, open_workspace):
    write_files(repo, {".env": "A=1", ".env.local": "B=2"})
    git(repo, "add", ".env")
    git(repo, "commit", "-m", "Oops")
    (warning,) = await open_workspace().committed_secrets()
    assert ".env." in warning and ".env.local" not in warning


def test_scratch_folders_go_on_close_and_after_a_kill(open_workspace):
    killed, running, next_one = (open_workspace() for _ in range(3))
    temps = killed.paths.temp, running.paths.temp
    os.close(killed.scratch._claim)
    killed.scratch._claim = None
    next_one.start()
    next_one.close()
    assert [path.exists() for path in (*temps, next_one.scratch.path)] == [False, True, False]


@linux_only
class TestInCommands:
    async def test_a_secret_stays_when_its_folder_is_removed_or_moved(self, root, open_bench):
        write_files(root, {"config/.env": "A=1", "config/a": "a", "other/.env": "B=2", "other/b": "b"})
        bench = open_bench()
        await bench.run("rm -r config; mv other moved")
        assert sorted(str(path.relative_to(root)) for path in root.glob("*/*")) == [
            "config/.env",
            "moved/b",
            "other/.env",
        ]
        assert "stay where they are" in bench.output

    @pytest.mark.parametrize(
        "command", ["echo B=2 > c/.env", "rm -r c; echo > c", "mkdir c/.env; touch c/.env/x"]
    )
    async def test_a_secret_is_never_replaced(self, root, open_bench, command):
        write_files(root, {"c/.env": "A=1"})
        bench = open_bench()
        changes = await bench.stage(command)
        assert bench.facts(changes).secret
        assert "A=1" not in str(changes.diffs())
        with pytest.raises(UserError, match="secret"):
            bench.workspace.land(changes)
        assert (root / "c/.env").read_text() == "A=1"

    async def test_a_tracked_secret_shows_the_index_and_git_sees_no_change(self, repo, open_bench):
        write_files(repo, {".env": "A=old\n", ".ssh/config": "old\n"})
        git(repo, "add", ".")
        git(repo, "commit", "-m", "Oops")
        write_files(repo, {".env": "A=new\n", ".ssh/config": "new\n", ".ssh/other": "new\n"})
        bench = open_bench()
        assert await bench.run("cat .env .ssh/*; git status --short; touch .env") == {}
        assert bench.output.split() == ["A=old", "old"]

    async def test_creating_an_absent_env_file_is_protected(self, open_bench):
        facts = await open_bench().judge("echo A=1 > .env")
        assert facts.protected and not facts.secret

    async def test_an_outside_file_comes_without_its_neighbours(self, tmp_path, open_bench):
        write_files(tmp_path, {"out/a.txt": "a\n", "out/b.txt": "b", "lib/.env": "A=1", "lib/x": "x"})
        bench, out = open_bench(), tmp_path / "out"
        named = [out / "a.txt", out / "new/deep", tmp_path / "lib"]
        await bench.run(
            f"cd {out}; ls -A . ../lib; sed -i s/a/z/ a.txt; mkdir -p new/deep; rm ../lib/x", named
        )
        assert "b.txt" not in bench.output and ".env" not in bench.output
        assert (out / "a.txt").read_text() == "z\n" and (out / "new/deep").is_dir()
        undo(bench.workspace)
        assert sorted(os.listdir(out)) == ["a.txt", "b.txt"] and (tmp_path / "lib/x").exists()
