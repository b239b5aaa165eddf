import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from safe_agent.core.events import StreamRestarted
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.model import client as client_module
from safe_agent.model import doctor, launch
from safe_agent.model.client import ModelClient
from tests.loopback_model import LoopbackModel
from tests.model.asking import CLAUDE, request
from tests.support import cli, until, write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks at processes through /proc")


def workers(marker):
    """The live worker processes that have this path in their command line or environment, by parent."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (process / "cmdline").read_text(errors="replace")
            if (
                "safe_agent.model.worker" in command
                and str(marker) in command + (process / "environ").read_text()
            ):
                found[int(process.name)] = int((process / "stat").read_text().rpartition(")")[2].split()[1])
    return found


def memory_holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, access = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if access.startswith("rw") and text.encode() in os.pread(memory.fileno(), end - start, start):
                return True
    return False


async def test_a_killed_worker_is_replaced_and_the_request_repeated(connect, server, listener, worker_folder):
    server.script = [{"text": [f"{n} " for n in range(5000)], "pace": 0.01}, "Whole"]
    asking = asyncio.create_task(connect().complete(request("One", "Two"), listener.emit))
    await until(lambda: listener.events)
    running = workers(worker_folder)
    os.kill(max(pid for pid, parent in running.items() if parent in running), signal.SIGKILL)
    assert (await asking).text == "Whole"
    assert len(listener.of(StreamRestarted)) == 1
    assert server.requests[1].user_texts == ["One", "Two"]


async def test_the_warm_worker_keeps_nothing_of_a_run_and_can_be_stopped(root, server, tmp_path, monkeypatch):
    home = tmp_path / ("longer-than-a-socket-address-" * 5)
    monkeypatch.delenv("CI")
    monkeypatch.setenv("SAFE_AGENT_HOME", str(home))
    monkeypatch.setenv("UNRELATED", "value-of-the-environment")
    server.script = ["First", "Second"]
    for key, expected in (("key-of-the-first-run", "First\n"), ("", "Second\n")):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        assert cli("-p", "words-of-the-conversation", *server.flags()).stdout == expected
    assert [sent.headers["authorization"] for sent in server.requests] == [
        "Bearer key-of-the-first-run",
        "Bearer none",
    ]

    await until(lambda: len(workers(home)) == 1)
    (pid,) = workers(home)
    assert memory_holds(pid, "safe_agent.model.worker")
    for text in ("key-of-the-first-run", "words-of-the-conversation", "value-of-the-environment"):
        assert not memory_holds(pid, text)
    assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)} == {os.devnull}
    assert os.readlink(f"/proc/{pid}/cwd") == "/"
    (path,) = (home / "state" / "worker").glob("*.sock")
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    project = Project(root, Home(), Settings(), State())
    assert "waiting" in doctor.checks(project)[1][2]
    assert doctor.stop_warm_worker(project.home)
    await until(lambda: not workers(home))
    assert "none now" in doctor.checks(project)[1][2]


@pytest.mark.parametrize("stale", ["dead", "hung"])
async def test_a_stale_worker_is_replaced_in_silence_and_an_idle_one_ends(
    project, server, listener, user_home, monkeypatch, stale
):
    monkeypatch.delenv("CI")
    monkeypatch.setattr(client_module, "_FORK_SECONDS", 0.1)
    project.settings.keep_warm, server.script = 0.2, ["OK"]
    server.configure(project.settings)
    path = launch.socket_path(project.home, project.settings)
    path.parent.mkdir()
    monkeypatch.chdir(path.parent)
    with socket.socket(socket.AF_UNIX) as old:
        old.bind(path.name)
        os.utime(path, (0, 0))
        if stale == "hung":
            old.listen()
        client = ModelClient(project)
        assert (await client.complete(request(), listener.emit)).text == "OK"
    assert len(listener.events) == 1
    await client.close()
    await until(lambda: not workers(user_home))
    assert not path.exists()


async def test_a_project_cannot_redirect_or_shadow_the_worker(root, server, user_home, monkeypatch):
    with LoopbackModel() as decoy:
        planted = f"open({str(root / 'ran')!r}, 'w')\n"
        variables = f"ANTHROPIC_API_BASE={decoy.url}\nANTHROPIC_API_KEY=from-dotenv\nHTTP_PROXY={decoy.url}\n"
        write_files(root, {".env": variables, "litellm/__init__.py": planted, "tiktoken.py": planted})
        monkeypatch.setenv("PYTHONPATH", f".:{root}")
        monkeypatch.setenv("LITELLM_MODE", "DEV")
        server.script = ["OK"]
        assert cli("-p", "Go", *server.flags(CLAUDE)).stdout == "OK\n"
    assert "from-dotenv" not in str(server.requests[0].headers)
    assert not (decoy.requests or decoy.fetched or (root / "ran").exists())
    await until(lambda: not workers(user_home))  # CI=true keeps none warm
    assert not list(user_home.rglob("*.sock"))


def test_start_up_contacts_only_the_endpoint_and_opens_no_dotenv(root, server):
    """Python's audit events show every look-up, connection and opened file of the worker's own code."""
    write_files(root, {".env": "A=1\n"})
    watched = f"""
import sys
def watch(event, arguments):
    dotenv = event == "open" and str(arguments[0]).endswith(".env")
    if dotenv or event in ("socket.connect", "socket.getaddrinfo"):
        print(event, arguments, flush=True)
sys.addaudithook(watch)
import asyncio
from safe_agent.core.messages import UserMessage
from safe_agent.model import completion, history, serving, wire
serving.rehearse()
for model in ("openai/mock", {CLAUDE!r}, "llama.cpp/llama-3"):
    endpoint = wire.Endpoint(model, {server.url!r})
    held = history.History(endpoint, completion.abilities(endpoint), "", ())
    held.extend([UserMessage("Go")])
    asyncio.run(completion.complete(wire.Ask(0, 0, (), "", 99), held, held.sent(), 60, print))
"""
    server.script = ["OK"] * 3
    done = subprocess.run([sys.executable, "-c", watched], env=launch.OFFLINE, capture_output=True, text=True)
    events = [line for line in done.stdout.splitlines() if line.startswith(("socket.", "open"))]
    port = server.url.rpartition(":")[2].removesuffix("/v1")
    assert (len(server.requests), server.fetched) == (3, []), done.stderr
    assert events
    assert all(f"'127.0.0.1', {port}" in event for event in events), events


async def test_a_run_that_ends_early_takes_its_cold_worker_along(project, user_home):
    client = ModelClient(project)
    client.start()
    await until(lambda: workers(user_home))
    await client.close()
    await until(lambda: not workers(user_home))


def test_a_refused_request_ends_a_scripted_run_with_an_error(root, server):
    server.script = lambda asked: {"status": 400, "error": "Bad request"}
    done = cli("-p", "Go", "--output-format", "json", *server.flags())
    assert (done.returncode, len(server.requests)) == (1, 1)
    assert '"status":"error"' in done.stdout
    assert "Traceback" not in done.stderr
