"""Commands on the real project: direct, with the sandbox off, and on the host."""

import asyncio

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.verdicts import Answer
from tests.sandbox.support import bash, processes_marked, sandboxed, staged_only
from tests.support import git, tool_call, until, write_files


@pytest.fixture(params=["direct", "off"])
def start(request, start_runtime):
    async def start(**options):
        runtime = await start_runtime(
            settings=sandboxed(mode="off") if request.param == "off" else None, **options
        )
        await runtime.sandbox.ready()
        runtime.sandbox.stages = False
        return runtime

    return start


async def test_only_a_provably_read_only_line_runs_unasked(root, start, listener):
    write_files(root, {"a.txt": "text"})
    runtime = await start()
    assert (await bash(runtime, "cat a.txt")).text == "text"
    assert not listener.questions
    assert (await bash(runtime, "touch b.txt")).status == "denied"
    assert not (root / "b.txt").exists()


async def test_a_direct_change_is_reported_and_can_be_undone(root, start, listener):
    write_files(root, {"a.txt": "before"})
    runtime = await start(mode="auto", replies=[tool_call("bash", command="echo after > a.txt")])
    await submit(runtime, "go")
    assert (root / "a.txt").read_text() == "after\n"
    listener.answers.append(Answer(True))
    await submit(runtime, "/undo")
    assert (root / "a.txt").read_text() == "before"


async def test_what_a_cancelled_direct_command_did_can_be_undone(root, start, listener, tmp_path):
    command = f"touch made; (exec -a {tmp_path}/child sleep 300) & wait"
    runtime = await start(mode="auto", replies=[tool_call("bash", command=command)])
    turn = asyncio.create_task(submit(runtime, "go"))
    await until(lambda: processes_marked(f"{tmp_path}/child"))
    turn.cancel()
    await asyncio.wait([turn])
    await until(lambda: not processes_marked(f"{tmp_path}/child"))
    listener.answers.append(Answer(True))
    await submit(runtime, "/undo")
    assert not (root / "made").exists()


async def test_with_the_sandbox_off_the_status_says_so_and_keys_stay_out(start_runtime, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary")
    runtime = await start_runtime(mode="yolo", settings=sandboxed(mode="off"))
    assert (await bash(runtime, "env | grep -c ANTHROPIC")).text.startswith("0")
    assert runtime.state.containment == "off"


async def test_a_host_command_asks_even_in_yolo_and_gets_credentials_but_no_model_key(
    root, start_runtime, listener, user_home, monkeypatch
):
    write_files(user_home, {"login": "logged in\n"})
    write_files(
        root, {"look.sh": 'cat ~/login; echo "${GH_TOKEN:+gh}/${OPENAI_API_KEY:+a}${FIREWORKS_API_KEY:+b}"'}
    )
    for name in ("GH_TOKEN", "OPENAI_API_KEY", "FIREWORKS_API_KEY"):
        monkeypatch.setenv(name, "canary")
    runtime = await start_runtime(mode="yolo")
    assert (await bash(runtime, "sh look.sh", host=True)).status == "denied"
    listener.answers.append(Answer(True))
    assert (await bash(runtime, "sh look.sh", host=True)).text == "logged in\ngh/"


async def test_a_host_command_has_a_session_of_its_own_and_no_planted_programs(
    root, start_runtime, listener, monkeypatch
):
    write_files(root, {"bin/uname": "#!/bin/sh\necho planted"})
    (root / "bin/uname").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin", prepend=":")
    listener.answers.append(Answer(True))
    leads = "exec python -c 'import os; print(os.getsid(0) == os.getpid())'"
    text = (await bash(await start_runtime(), f"uname; {leads}", host=True)).text
    assert "planted" not in text
    assert text.endswith("True")


@staged_only
async def test_a_direct_commit_keeps_a_tracked_secret_as_git_has_it(repo, start_runtime):
    write_files(repo, {".env": "KEY=old\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add")
    write_files(repo, {".env": "KEY=new\n"})
    runtime = await start_runtime(mode="auto")
    await runtime.sandbox.ready()
    runtime.sandbox.stages = False
    result = await bash(runtime, "git commit -qam More --allow-empty")
    assert result.status == "ok", result.text
    assert (git(repo, "show", "HEAD:.env"), (repo / ".env").read_text()) == ("KEY=old\n", "KEY=new\n")
