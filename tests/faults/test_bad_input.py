"""Bad input as users meet it, through the installed command: a clear message and no traceback."""

import json
import os
import shutil
import socket
import subprocess

import pytest

from tests.loopback_model import LoopbackModel, tool
from tests.support import SAFE_AGENT

LATIN = "$(printf 'caf\\351')"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Shared, so that one warm worker serves every run."""
    yield (folder := tmp_path_factory.mktemp("state"))
    shutil.rmtree(folder)  # which stops the worker


@pytest.fixture
def run(root, state, monkeypatch):
    monkeypatch.delenv("CI")
    monkeypatch.setenv("SAFE_AGENT_HOME", str(state))

    def run(script, *flags, shell='exec "$@"', line="go"):
        with LoopbackModel(script) as server:
            command = ["sh", "-c", shell, "sh", SAFE_AGENT, *server.flags(), "--mode", "auto", *flags]
            done = subprocess.run(
                [*command, "-p", line], input="", capture_output=True, text=True, timeout=120, check=False
            )
        assert "Traceback" not in done.stderr
        done.requests = server.requests
        return done

    return run


def test_after_a_wrong_key_and_a_dead_endpoint_the_session_goes_on(run):
    assert "refused the key" in run([{"status": 401}], line="one").stderr
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        assert "Cannot reach" in run([], "--continue", "--api-base", dead, line="two").stderr
    assert run(["Fine."], "--continue").requests[0].user_texts == ["one", "two", "go"]


def test_names_and_output_that_are_not_utf8_reach_the_model_the_log_and_json(root, run):
    script = [
        tool("bash", command=f"echo x > {LATIN}; printf '\\377\\376'"),
        tool("run_subagent", agent="scout", task="Look"),
        tool("ls"),
        "Seen.",
        "Done.",
    ]
    in_a_latin_folder = f'mkdir -p {LATIN}; cd {LATIN}; exec "$@"'
    done = run(script, "--output-format", "stream-json", shell=in_a_latin_folder)
    result = [*map(json.loads, done.stdout.splitlines())][-1]
    assert (result["status"], len(result["changes"])) == ("done", 1)
    assert os.listdir(bytes(root) + b"/caf\xe9") == [b"caf\xe9"]
    resumed = run(["Again."], "--continue", shell=in_a_latin_folder)
    assert resumed.requests[0].tool_results == done.requests[-1].tool_results


def test_lone_surrogates_repeated_ids_and_huge_arguments_become_results(root, run):
    calls = [
        {"name": "write", "arguments": '{"path": "a\\ud800", "content": "x"}'},
        {"name": "wr\ud800", "arguments": "\ud800"},
        {"name": "ls", "arguments": "[" * 100_000},
        {"name": "read", "arguments": {"path": "a" * 100_000}},
        {"name": "write", "arguments": {"path": "good", "content": "x"}},
    ]
    done = run([{"text": "a\ud800", "calls": [call | {"id": "same\ud800"} for call in calls]}, "End\udfff"])
    results = done.requests[-1].tool_results
    assert (done.returncode, done.stdout, len(results)) == (0, "End\ufffd\n", len(calls))
    assert max(map(len, results)) < 40_000
    assert os.listdir(root) == ["good"]


def test_a_deleted_working_directory_is_named(run):
    done = run([], shell='mkdir gone; cd gone; rmdir ../gone; exec "$@"')
    assert done.returncode == 1
    assert "working directory" in done.stderr


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", "2>&-"])
def test_a_closed_or_full_output_is_no_crash(run, redirection):
    if "/dev/full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    script = [tool("read", path=".env"), "Done."]
    done = run(script, "--output-format", "stream-json", shell=f'exec "$@" {redirection}')
    assert all(map(json.loads, done.stdout.splitlines()))
