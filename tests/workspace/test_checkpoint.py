"""What a checkpoint takes from git and from its watch instead of reading every file."""

import os
import shutil

import pytest

from tests.support import git, write_files
from tests.workspace.support import snapshot, undo


@pytest.mark.parametrize("without_git", [False, True])
def test_files_left_to_git_come_back_byte_for_byte(repo, open_workspace, monkeypatch, without_git):
    monkeypatch.setattr("safe_agent.workspace.checkpoint._FEW_FILES", 0)
    files = {"clean": "clean\n", "dirty": "one\n", "assumed": "one\n", "crlf": "a\r\nb\r\n"}
    write_files(repo, files | {".gitattributes": "crlf text eol=crlf\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add")
    git(repo, "update-index", "--assume-unchanged", "assumed")
    write_files(repo, {"dirty": "two\n", "assumed": "two\n"})
    before, workspace = snapshot(repo), open_workspace()
    point = workspace.checkpoint()
    assert b"clean\n" not in next(repo.parent.glob("home/**/copies-1.sqlite")).read_bytes()
    write_files(repo, dict.fromkeys(files, "overwritten"))
    if without_git:
        shutil.rmtree(repo / ".git")
    workspace.land(point.collect())
    undo(workspace)
    assert {name: it for name, it in snapshot(repo).items() if it[0][0] != "d"} == {
        name: it for name, it in before.items() if it[0][0] != "d"
    }


def test_edits_between_commands_are_seen_however_they_are_made(root, open_workspace, tmp_path):
    write_files(root, {"log": "", "linked": "one", "old/inner": "x"})
    os.link(root / "linked", tmp_path / "other")
    workspace = open_workspace()
    workspace.land(workspace.checkpoint().collect())
    with open(root / "log", "a", buffering=1) as log:
        log.write("still open\n")
        (tmp_path / "other").write_text("two")
        (root / "old").rename(root / "new")
        before, point = snapshot(root), workspace.checkpoint()
        write_files(root, dict.fromkeys(("log", "linked", "new/inner"), "overwritten"))
        workspace.land(point.collect())
    undo(workspace)
    assert snapshot(root) == before
