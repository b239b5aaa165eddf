"""The shell tool, as the model meets it."""

import asyncio
import re

import pytest

from safe_agent.core.events import ToolOutput
from safe_agent.core.verdicts import Answer
from tests.sandbox.support import bash, processes_marked, script, staged_only
from tests.support import git, until, write_files


async def test_output_and_exit_code_are_reported(start_runtime):
    result = await bash(await start_runtime(), "echo out; echo err >&2; exit 3")
    assert (result.status, result.text) == ("error", "out\nerr\n[Exit code 3]")


async def test_a_change_lands_only_after_its_review(start_runtime, root, listener):
    runtime = await start_runtime()
    assert (await bash(runtime, "echo hi > a.txt")).status == "denied"
    assert not (root / "a.txt").exists()
    listener.answers.append(Answer(True))
    await bash(runtime, "echo hi > a.txt")
    assert (root / "a.txt").read_text() == "hi\n"


async def test_it_returns_when_the_shell_exits_and_nothing_lives_on(start_runtime, tmp_path):
    result = await bash(await start_runtime(mode="auto"), f"(exec -a {tmp_path}/lives sleep 300) & echo ok")
    assert result.text == "ok"
    await until(lambda: not processes_marked(f"{tmp_path}/lives"))


async def test_nothing_waits_for_a_pager_an_editor_or_input(repo, start_runtime):
    runtime = await start_runtime(mode="auto")
    result = await bash(
        runtime, "git --paginate log --format=%s; read x; echo read $?; git commit -q --amend"
    )
    assert result.status == "ok"
    assert result.text.startswith("Start\nread 1")


async def test_a_closed_pipe_ends_its_writer_quietly(start_runtime):
    assert (await bash(await start_runtime(mode="auto"), "yes | head -1")).text == "y"


async def test_long_output_keeps_whole_lines_at_both_ends_and_says_where_the_rest_is(start_runtime):
    runtime = await start_runtime(mode="auto")
    text = (await bash(runtime, "seq 100000 200000")).text
    lines = text.splitlines()
    assert (lines[0], lines[-1]) == ("100000", "200000")
    assert len(text) < 30_000
    assert sum(len(line) != 6 for line in lines) == 1
    saved = re.search(r"All of it is in (\S+)", text)[1]
    assert (await bash(runtime, f"wc -l < {saved}")).text.strip() == "100001"


async def test_endless_output_is_bounded_live_and_can_be_cancelled(start_runtime, listener, tmp_path):
    runtime = await start_runtime(mode="auto")
    running = asyncio.create_task(bash(runtime, f"exec -a {tmp_path}/yes yes"))
    await until(lambda: len(listener.of(ToolOutput)) > 2)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not processes_marked(f"{tmp_path}/yes")
    assert max(len(event.text) for event in listener.of(ToolOutput)) <= 8000
    assert sum(path.stat().st_size for path in runtime.workspace.paths.temp.glob("*.txt")) <= 16 << 20


@staged_only
async def test_a_timeout_discards_half_done_work_and_git_still_works(repo, start_runtime):
    runtime = await start_runtime(mode="auto")
    result = await bash(runtime, "touch half .git/index.lock; echo begun; sleep 30", timeout=0.5)
    assert "Stopped after 0.5 s" in result.text
    assert git(repo, "status", "--porcelain") == ""
    assert (await bash(runtime, "echo x >> README.md && git add . && git stash -q")).status == "ok"


async def test_the_temp_folder_lasts_and_is_shared_with_the_file_tools(start_runtime):
    runtime = await start_runtime(mode="auto")
    await bash(runtime, 'echo kept > "$TMPDIR/note"')
    assert (await bash(runtime, 'cat "$TMPDIR/note"')).text == "kept"
    assert (runtime.workspace.paths.temp / "note").read_text() == "kept\n"


async def test_package_caches_last_between_sessions_but_are_not_the_users(start_runtime, user_home):
    look = "test -e ~/.npm/seen && echo True || echo False; touch ~/.npm/seen"
    first = await start_runtime(mode="auto")
    assert (await script(first, look)).text == "False"
    await first.close()
    assert (await script(await start_runtime(mode="auto"), look)).text == "True"
    assert not (user_home / ".npm").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": " "}, "Give a command"),
        ({"command": "echo \0"}, "NUL"),
        ({"command": "#" * 200_000}, "Use `write`"),
        ({"command": "ls", "timeout": 120_000}, "in seconds"),
        ({"command": "ls", "host": True, "background": True}, "cannot run in the background"),
    ],
)
async def test_bad_arguments_get_a_clear_error(start_runtime, arguments, message):
    result = await bash(await start_runtime(), **arguments)
    assert result.status == "error"
    assert message in result.text


async def test_a_project_with_an_awkward_name_works(root, start_runtime, monkeypatch):
    folder = root / "a, b:c 'é\\"
    folder.mkdir()
    monkeypatch.chdir(folder)
    await bash(await start_runtime(mode="auto"), "echo hi > a.txt")
    assert (folder / "a.txt").read_text() == "hi\n"


async def test_a_hidden_secret_is_named_as_the_cause_of_a_failure(root, start_runtime):
    write_files(root, {".env": "KEY=canary\n", "load.py": "assert open('.env').read(), 'cannot open .env'"})
    assert "/secrets expose" in (await bash(await start_runtime(mode="auto"), "python load.py")).text


@staged_only
async def test_a_file_lost_with_the_throwaway_home_folder_is_named(start_runtime):
    lines = "mkdir -p ~/out ~/.tool; echo x | tee ~/out/a ~/.bashrc ~/.tool/state >/dev/null"
    assert (await script(await start_runtime(mode="auto"), lines)).text.startswith(
        "[Not kept: ~/.bashrc, ~/out."
    )
