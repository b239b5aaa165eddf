"""Background jobs and port forwards."""

import asyncio
import socket
import urllib.request

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.verdicts import Answer
from tests.sandbox.support import bash, processes_marked, sandboxed, script, staged_only, web_server
from tests.support import call, until, write_files


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def fetch(port, path=""):
    return (
        f"curl -sS --retry 20 --retry-delay 1 --retry-connrefused http://127.0.0.1:{port}/{path} 2>/dev/null"
    )


async def test_a_server_sees_live_edits_and_later_commands_and_the_browser_reach_it(
    root, start_runtime, port
):
    write_files(root, {"page": "first"})
    runtime = await start_runtime(mode="auto", settings=sandboxed(publish={"web": port}))
    started = await bash(runtime, f"python -m http.server -b 127.0.0.1 {port}", background=True, timeout=0.1)
    assert "Job 1 has run for" in started.text
    assert (await script(runtime, fetch(port, "page"))).text == "first"
    await call(runtime, "write", path="new", content="second")
    assert (await script(runtime, fetch(port, "new"))).text == "second"
    browser = await asyncio.to_thread(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/page").read())
    assert browser == b"first"
    assert "GET /new" in (await call(runtime, "job", id=1)).text
    assert "GET /new" not in (await call(runtime, "job", id=1)).text
    assert "http.server" in (await submit(runtime, "/jobs")).rows[1][2]
    assert "GET /new" in (await submit(runtime, "/jobs output 1")).text
    assert "was stopped" in (await call(runtime, "job", id=1, action="stop")).text


async def test_a_service_of_the_machine_is_reached_only_while_it_is_forwarded(start_runtime):
    runtime = await start_runtime(mode="auto")
    with web_server() as server:
        query = f"curl -sS http://127.0.0.1:{server.server_port}/"
        assert (await script(runtime, query)).status == "error"
        await submit(runtime, f"/jobs service {server.server_port} database")
        assert (await script(runtime, query)).text == "served"
        assert "database" in (await submit(runtime, "/jobs")).text
        await submit(runtime, f"/jobs close {server.server_port}")
        assert (await script(runtime, query)).status == "error"


@pytest.mark.parametrize("line", ["stop 7", "stop", "publish 70000", "publish ²", "close 80"])
async def test_bad_job_commands_fail_with_a_message(start_runtime, line):
    reply = await submit(await start_runtime(), f"/jobs {line}")
    assert reply.failed
    assert reply.text


async def test_jobs_end_with_the_session(start_runtime, tmp_path):
    runtime = await start_runtime(mode="auto")
    await bash(runtime, f"exec -a {tmp_path}/job sleep 300", background=True, timeout=0.05)
    await until(lambda: processes_marked(f"{tmp_path}/job"))
    await runtime.close()
    assert not processes_marked(f"{tmp_path}/job")


@staged_only
async def test_a_job_writes_to_build_folders_and_asks_for_more(repo, start_runtime, listener):
    write_files(repo, {".gitignore": "node_modules\n", "node_modules/a": ""})
    runtime = await start_runtime(mode="auto")
    await script(runtime, "touch node_modules/cache", background=True)
    assert (repo / "node_modules/cache").exists()
    assert not listener.questions
    assert (await script(runtime, "touch made", background=True)).status == "denied"
    assert not (repo / "made").exists()
    listener.answers.append(Answer(True))
    await script(runtime, "touch made", background=True)
    assert (repo / "made").exists()
    assert len(listener.questions) == 2


async def test_a_job_is_stopped_when_a_secret_appears_that_it_could_read(root, start_runtime):
    runtime = await start_runtime(mode="auto")
    await bash(runtime, "sleep 300", background=True, timeout=0.05)
    write_files(root, {".env": "KEY=value"})
    assert "could have read the new .env" in (await call(runtime, "job", id=1, action="wait")).text
