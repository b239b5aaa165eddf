import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from safe_agent.core.errors import UserError
from safe_agent.core.settings import Settings
from safe_agent.workspace.git import run_git
from tests.support import git, write_files
from tests.workspace.support import names, redo, snapshot, undo


def put(workspace, name, text):
    path = workspace.paths.root / name
    workspace.land(workspace.stage_file(path, text.encode(), path.read_bytes() if path.exists() else None))


def test_writing_through_a_link_keeps_the_link_and_the_mode(root, open_workspace):
    write_files(root, {"bin/run": "old\n"})
    (root / "bin/run").chmod(0o755)
    (root / "link").symlink_to("bin/run")
    workspace = open_workspace()
    changes = workspace.stage_file(root / "link", b"new\n", b"old\n")
    assert [(change.path, change.note) for change in changes.summary()] == [("bin/run", "+1 -1")]
    workspace.land(changes)
    assert (root / "link").is_symlink() and snapshot(root)["bin/run"] == ("-rwxr-xr-x", b"new\n")


def test_a_write_does_not_overwrite_a_later_save(root, open_workspace):
    workspace = open_workspace()
    changes = workspace.stage_file(root / "a", b"agent", None)
    (root / "a").write_text("user")
    with pytest.raises(UserError, match="meanwhile"):
        workspace.land(changes)
    with pytest.raises(UserError, match="meanwhile"):
        workspace.stage_file(root / "a", b"agent", b"stale")
    assert (root / "a").read_text() == "user"


def test_a_large_files_diff_holds_every_change(root, open_workspace):
    old = "".join(f"line {number}\n" for number in range(20_000))
    write_files(root, {"a": old})
    (diff,) = (
        open_workspace().stage_file(root / "a", old.replace("00\n", "00!\n").encode(), old.encode()).diffs()
    )
    assert diff.change.note == "+199 -199" and diff.text.startswith("--- a/a\n+++ b/a\n@@ ")


def test_undo_removes_new_folders_unless_the_user_has_filled_them(root, open_workspace):
    workspace = open_workspace()
    put(workspace, "a/b/c", "1")
    (root / "a/mine").touch()
    undo(workspace)
    assert set(snapshot(root)) == {"a", "a/mine"}


def test_old_turns_are_pruned_by_number_and_size(root, open_workspace):
    settings = Settings()
    settings.undo.max_turns, settings.undo.max_megabytes = 3, 1
    workspace = open_workspace(settings=settings)
    for turn, size in enumerate([1, 1, 1, 1, 600_000, 600_000, 600_000]):
        workspace.history.begin_turn(str(turn), "")
        put(workspace, "a", str(turn) * size)
        assert len(workspace.history.turns()) <= 3
    assert [header.turn for header in workspace.history.turns()] == ["6"]


def test_several_copies_share_one_project(root, open_workspace):
    copies = [open_workspace() for _ in range(4)]

    def work(number):
        for step in range(10):
            put(copies[number], f"shared/{number}", str(step))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [path.read_text() for path in (root / "shared").iterdir()] == ["9"] * 4
    for _ in copies:
        undo(copies[0])
    assert not list(root.glob("shared/*"))


def test_refused_direct_changes_are_taken_back_and_can_be_redone(repo, open_workspace):
    write_files(repo, {".env": "A=1", "notes": "mine"})
    workspace = open_workspace()
    point = workspace.checkpoint()
    subprocess.run("rm notes; echo B=2 > .env; git commit -q --allow-empty -m Direct", shell=True, check=True)
    changes = point.collect()
    assert workspace.facts(changes).secret and "A=1" not in str(changes.diffs())
    workspace.discard(changes)
    assert (repo / ".env").read_text() == "A=1" and (repo / "notes").read_text() == "mine"
    assert git(repo, "log", "--format=%s") == "Start\n"
    redo(workspace)
    assert git(repo, "log", "--format=%s") == "Direct\nStart\n"


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("echo more >> README.md; git commit -qam More", []),
        ("git rm -qf README.md; git commit -qm Gone", ["README.md"]),
        ("git stash -q", []),
        ("git reset -q --hard", ["README.md"]),
        ("git rm -q clean; git commit -qm Gone", []),
    ],
)
def test_a_direct_command_is_judged_by_what_git_held_before_it(repo, open_workspace, command, lost):
    write_files(repo, {"clean": "clean\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "More")
    write_files(repo, {"README.md": "edited\n"})
    workspace = open_workspace()
    point = workspace.checkpoint()
    subprocess.run(command, shell=True, check=True)
    assert names(workspace.facts(point.collect()).lost) == lost


def test_a_checkpoint_keeps_large_files_and_says_what_it_could_not_keep(root, open_workspace):
    settings = Settings()
    settings.undo.max_megabytes = 20
    write_files(root, {"large": os.urandom(17 << 20), "larger": bytes(18 << 20), "empty": ""})
    workspace, before = open_workspace(settings=settings), snapshot(root)
    point = workspace.checkpoint()
    subprocess.run("rm large larger empty", shell=True, check=True)
    changes = point.collect()
    assert [finding.path.name for finding in workspace.facts(changes).irreversible] == ["larger"]
    workspace.land(changes)
    undo(workspace)
    assert snapshot(root) == {name: before[name] for name in ("large", "empty")}


def test_our_git_runs_nothing_that_the_repository_configures(repo, tmp_path, open_workspace, monkeypatch):
    canary, program = tmp_path / "ran", repo / "bin/git"
    write_files(repo, {"bin/git": f"#!/bin/sh\n: > {canary}\n", ".gitattributes": "* filter=x diff=x\n"})
    program.chmod(0o755)
    write_files(repo, {".env": "A=old\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "More")
    for key in (
        "core.fsmonitor",
        "core.pager",
        "filter.x.clean",
        "filter.x.process",
        "diff.x.textconv",
        "diff.external",
    ):
        git(repo, "config", key, str(program))
    write_files(
        repo, {"README.md": "changed\n", ".env": "A=new\n", ".env.local": "B=new\n", "new.py": "fresh\n"}
    )
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    diff = open_workspace().current_diff()
    assert "+changed" in diff and "+fresh" in diff and "=new" not in diff and "=old" not in diff
    assert b"README.md" in run_git(repo, "status", "--short")
    assert not canary.exists()
