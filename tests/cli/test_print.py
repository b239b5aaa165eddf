import json
import os
import signal
import subprocess

import pytest

from tests.loopback_model import LoopbackModel, tool
from tests.support import SAFE_AGENT, cli, git, write_files


@pytest.mark.parametrize("model", ["openai/mock", "anthropic/claude-sonnet-4-5"])
def test_a_bug_is_found_fixed_tested_and_committed(repo, model):
    write_files(repo, {"add.py": "def add(a, b):\n    return a - b\n"})
    script = [
        tool("grep", pattern="def add"),
        tool("edit", path="add.py", old_text="a - b", new_text="a + b"),
        tool("bash", command="python3 -c 'import add; print(add.add(40, 2))'"),
        tool("bash", command="git add add.py && git commit -qm Fix"),
        "Fixed.",
    ]
    with LoopbackModel(script) as server:
        run = cli("-p", "fix it", "--mode", "auto", *server.flags(model))
    assert (run.returncode, run.stdout) == (0, "Fixed.\n")
    found, _, tested, _ = server.requests[-1].tool_results
    assert (found, tested.strip()) == ("add.py:1:def add(a, b):", "42")
    assert git(repo, "show", "HEAD:add.py").endswith("a + b\n")
    assert git(repo, "status", "--porcelain") == ""
    assert cli("undo").returncode == 0
    assert git(repo, "log", "--format=%s") == "Start\n"
    assert (repo / "add.py").read_text().endswith("a - b\n")


def test_a_call_that_needs_approval_is_denied_and_reported(root):
    with LoopbackModel([tool("write", path="a.txt", content="x"), "I could not."]) as server:
        run = cli("-p", "create a.txt", "--output-format", "stream-json", *server.flags())
    *events, result = map(json.loads, run.stdout.splitlines())
    assert (run.returncode, result["type"], result["status"]) == (3, "result", "denied")
    assert {"text", "session_id", "denials", "changes", "usage", "cost_usd"} <= set(result)
    assert [denial["title"] for denial in result["denials"]] == ["a.txt"]
    assert {"text_delta", "tool_started", "tool_finished"} <= {event["type"] for event in events}
    assert "nobody to ask" in run.stderr
    assert not (root / "a.txt").exists()


def test_a_limit_exits_with_4(root):
    with LoopbackModel(lambda request: tool("ls")) as server:
        run = cli("-p", "go", "--max-turns", 2, "--output-format", "json", *server.flags())
    assert (run.returncode, json.loads(run.stdout)["status"], len(server.requests)) == (4, "limit", 2)


def test_a_rejected_request_exits_with_1_and_is_not_repeated(root):
    with LoopbackModel(lambda request: {"status": 400, "error": "no such field"}) as server:
        run = cli("-p", "go", "--output-format", "json", *server.flags())
    assert (run.returncode, len(server.requests)) == (1, 1)
    assert "no such field" in json.loads(run.stdout)["error"]


def test_slow_piped_input_is_waited_for_and_stays_data(root):
    write_files(root, {"a.txt": "not attached"})
    with LoopbackModel(["Read."]) as server:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([SAFE_AGENT, "-p", "fix", *server.flags()], text=True, **pipes)
        assert "</dev/null" in process.stderr.readline()
        assert process.communicate("!late @a.txt")[0] == "Read.\n"
    assert server.requests[0].user_texts == ["fix\n\n!late @a.txt"]


def test_an_interruption_exits_with_130(root):
    command = [SAFE_AGENT, "-p", "!echo on; sleep 60", "--output-format", "stream-json"]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    next(line for line in process.stdout if "tool_output" in line)
    os.kill(process.pid, signal.SIGINT)
    assert json.loads(process.stdout.readlines()[-1])["status"] == "interrupted"
    assert process.wait() == 130


def test_without_a_model_it_says_what_to_set(root):
    run = cli("-p", "go")
    assert (run.returncode, run.stdout) == (1, "")
    assert "ANTHROPIC_API_KEY" in run.stderr
    assert "--api-base" in run.stderr


def test_a_broken_config_is_an_error_in_the_chosen_format(root, tmp_path, monkeypatch):
    write_files(tmp_path, {"settings/config.toml": "[model\n"})
    monkeypatch.setenv("SAFE_AGENT_HOME", str(tmp_path / "settings"))
    run = cli("-p", "go", "--output-format", "json")
    assert (run.returncode, json.loads(run.stdout)["status"]) == (1, "error")
    assert "config.toml" in run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    "words",
    [["-p"], ["hello"], ["-p", "x", "--max-cost", "nan"], ["-p", "x", "--mode", "y"], ["check"], ["scan"]],
)
def test_wrong_usage_exits_with_2(root, words):
    assert cli(*words).returncode == 2


def test_closed_streams_and_a_deleted_folder_give_no_traceback(root):
    def shell(line):
        return subprocess.run(["bash", "-c", line, SAFE_AGENT], capture_output=True, text=True)

    closed = shell('"$0" -p /help <&- >&-')
    assert (closed.returncode, closed.stderr) == (0, "")
    gone = shell('mkdir gone; cd gone; rmdir ../gone; "$0" check ls')
    assert (gone.returncode, "no longer exists" in gone.stderr) == (1, True)
