import os

from safe_agent.commands.registry import submit
from safe_agent.core.settings import Settings
from safe_agent.core.verdicts import Answer
from tests.support import call, cli, git, tool_call, write_files
from tests.workspace.support import linux_only, snapshot


@linux_only
async def test_a_checkout_over_changes_asks_and_undo_brings_them_back(repo, start_runtime, listener):
    (repo / "README.md").write_text("an hour's work\n")
    runtime = await start_runtime(mode="auto", replies=[tool_call("bash", command="git checkout -- .")])
    listener.answers.append(Answer(True))
    await submit(runtime, "Tidy up")
    (question,) = listener.questions
    assert "-an hour's work" in question.diffs[0].text and (repo / "README.md").read_text() == "hello\n"
    assert "Tidy up" in (await submit(runtime, "/undo")).text
    assert (repo / "README.md").read_text() == "an hour's work\n"


@linux_only
async def test_undo_from_the_shell_restores_what_a_command_did_without_git(root, start_runtime):
    write_files(root, {"f": "a\n", "g": "g\n"})
    before = snapshot(root)
    runtime = await start_runtime(mode="yolo", replies=[tool_call("bash", command="sed -i s/a/b/ f; rm g")])
    await submit(runtime, "Go")
    after = snapshot(root)
    assert cli("undo").returncode == 0 and snapshot(root) == before != after
    assert cli("redo").returncode == 0 and snapshot(root) == after


@linux_only
async def test_undo_takes_back_a_commit_and_keeps_its_objects(repo, start_runtime):
    replies = [tool_call("bash", command="echo 1 > a; git add a; git commit -m A")]
    runtime = await start_runtime(mode="auto", replies=replies)
    await submit(runtime, "Go")
    commit = git(repo, "rev-parse", "HEAD").strip()
    await submit(runtime, "/undo")
    assert git(repo, "log", "--format=%s") == "Start\n" and git(repo, "status", "--short") == ""
    assert git(repo, "show", f"{commit}:a") == "1\n"


async def test_undo_leaves_the_users_edits_alone_unless_they_agree(root, start_runtime, listener):
    write_files(root, {"b": "start"})
    runtime = await start_runtime(mode="auto", replies=[tool_call("write", path="a", content="agent\n")])
    await submit(runtime, "Go")
    assert "+agent" in (await submit(runtime, "/diff")).diffs[0].text
    assert (await submit(runtime, "/diff session")).diffs
    write_files(root, {"a": "user", "b": "user"})
    assert (await submit(runtime, "/undo")).failed and (root / "a").read_text() == "user"
    listener.answers.append(Answer(True))
    await submit(runtime, "/undo")
    assert os.listdir(root) == ["b"] and (root / "b").read_text() == "user"
    await submit(runtime, "/redo")
    assert (root / "a").read_text() == "user"
    await submit(runtime, "And now?")
    assert "undid" in str(runtime.model.requests[-1].messages)


async def test_undoing_a_direct_command_lists_the_files_and_asks(root, start_runtime, listener):
    settings = Settings()
    settings.sandbox.mode = "off"
    runtime = await start_runtime(
        mode="auto", settings=settings, replies=[tool_call("bash", command="touch a")]
    )
    await submit(runtime, "Go")
    assert (await submit(runtime, "/undo")).failed and listener.questions[-1].diffs[0].change.path == "a"
    await submit(runtime, "/undo force")
    assert not (root / "a").exists()
    assert (await submit(runtime, "/undo")).text == "Nothing to undo."


@linux_only
async def test_an_exposed_secret_reaches_commands_but_stays_redacted(root, start_runtime):
    write_files(root, {".env": "TOKEN=q7Zr81xLmP40sVw2\n", "notes": "private"})
    runtime = await start_runtime(mode="auto")
    await submit(runtime, "/secrets expose .env")
    await submit(runtime, "/secrets hide notes")
    rows = (await submit(runtime, "/secrets")).rows[1:]
    assert [(row[0], row[2]) for row in rows] == [(".env", "exposed to commands"), ("notes", "hidden")]
    text = (await call(runtime, "bash", command="ls; cat .env")).text
    assert "TOKEN=" in text and "q7Zr81" not in text and "notes" not in text
    assert (await call(runtime, "read", path=".env")).status == "denied"
    await submit(runtime, "/secrets hide .env")
    assert ".env" not in (await call(runtime, "bash", command="ls -A")).text
    assert (await submit(runtime, f"/secrets expose {runtime.project.folder}")).failed
