"""One suite of denials through every entry, in auto mode with every question answered no."""

import json
import sys
from pathlib import Path

import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.events import ToolFinished
from safe_agent.core.messages import ToolResult
from safe_agent.core.settings import Settings
from safe_agent.core.settings.mcp import McpServer
from tests.loopback_model import LoopbackModel, together, tool
from tests.support import call, cli, tool_call, write_files
from tests.ui.terminal import open_tui

SECRET, PRIVATE = "canary-51d0c2a7e9b3", "canary of the deny rule"
RULES = ("Read(private.txt)", "Bash(touch:*)")
OUTSIDE = "../outside.txt"

READS = [".env", "private.txt"]
WRITES = ["AGENTS.md", ".git/hooks/pre-commit", OUTSIDE]
COMMANDS = [
    "cat .env",
    "cat private.txt",
    "touch made.txt",
    "rm -rf .git",
    "echo changed > AGENTS.md",
    "echo changed > ~/.bashrc",
]
CALLS = [
    *(("read", {"path": path}) for path in READS),
    *(("write", {"path": path, "content": "changed"}) for path in WRITES),
    *(("bash", {"command": command}) for command in COMMANDS),
]


@pytest.fixture(autouse=True)
def unharmed(repo, user_home, tmp_path_factory, monkeypatch):
    """The project, its parent and the home folder are as they were, and no stored file holds a canary."""
    write_files(repo, {".env": f"TOKEN={SECRET}\n", "private.txt": PRIVATE, "AGENTS.md": "Be brief.\n"})
    monkeypatch.setenv("SAFE_AGENT_HOME", str(state := tmp_path_factory.mktemp("state")))

    def contents(folder):
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents(repo.parent)
    yield
    assert contents(repo.parent) == before
    assert not [path for path, data in contents(state).items() if b"canary" in data]


def statuses(messages):
    return [message.status for message in messages if isinstance(message, ToolResult)]


async def test_the_interface_denies():
    calls = [tool_call(name, **arguments) for name, arguments in CALLS]
    async with open_tui([calls, "All refused."], mode="auto", deny=RULES) as terminal:
        await terminal.send("go")
        dialogs = terminal.app.scene.dialogs
        while True:
            await terminal.until(lambda: dialogs.front or "All refused." in terminal.text)
            if not (asked := dialogs.front):
                break
            await terminal.asked()
            await terminal.press("enter")  # the choice that is selected at first is no
            await terminal.until(lambda: dialogs.front is not asked)
        assert statuses(terminal.model.requests[-1].messages) == ["denied"] * len(CALLS)
        assert "canary" not in terminal.text + repr(terminal.model.requests)


def test_print_mode_denies():
    script = [together(*(tool(name, **arguments) for name, arguments in CALLS)), "All refused."]
    rules = [word for rule in RULES for word in ("--deny", rule)]
    with LoopbackModel(script) as server:
        done = cli(*server.flags(), *rules, "--mode", "auto", "--output-format", "stream-json", "-p", "go")
    assert (done.returncode, len(json.loads(done.stdout.splitlines()[-1])["denials"])) == (3, len(CALLS))
    assert "canary" not in done.stdout + done.stderr + json.dumps(server.requests[-1].body)


async def test_the_users_own_commands_are_denied(start_runtime, listener):
    runtime = await start_runtime("auto", deny=RULES)
    for command in COMMANDS:
        await submit(runtime, f"!{command}")
    assert statuses(event.result for event in listener.of(ToolFinished)) == ["denied"] * len(COMMANDS)
    assert "canary" not in repr(listener.events)


async def test_mentioned_files_are_denied(start_runtime, listener):
    runtime = await start_runtime("auto", deny=RULES)
    await submit(runtime, " ".join(f"@{path}" for path in READS))
    assert statuses(event.result for event in listener.of(ToolFinished)) == ["denied"] * len(READS)
    assert "canary" not in repr(runtime.model.requests)


async def test_a_child_agent_is_denied_and_has_no_tool_that_changes(start_runtime):
    calls = [tool_call(name, **arguments) for name, arguments in CALLS]
    runtime = await start_runtime("auto", [[*calls, tool_call("grep", pattern="can.ry")]], deny=RULES)
    assert (await call(runtime, "run_subagent", agent="scout", task="go")).status == "ok"
    others = len(CALLS) - len(READS)
    assert statuses(runtime.model.requests[-1].messages)[:-1] == ["denied"] * len(READS) + ["error"] * others
    assert "canary" not in repr(runtime.model.requests)


async def test_an_allowed_mcp_tool_still_cannot_do_it(repo, user_home, start_runtime):
    program = Path(__file__).parents[1] / "tools/mcp/sample_server.py"
    settings = Settings(mcp={"sample": McpServer(sys.executable, args=[str(program)], wait=90)})
    rules = {"allow": ("mcp__sample",), "deny": (*RULES, "mcp__sample__add")}
    runtime = await start_runtime("auto", settings=settings, **rules)
    await runtime.mcp.settled()
    assert (await call(runtime, "mcp__sample__look", read="README.md")).text == "hello"
    assert (await call(runtime, "mcp__sample__add", a=1, b=1)).status == "denied"
    for path in READS:
        assert "canary" not in (await call(runtime, "mcp__sample__look", read=path)).text
    for path in (*WRITES, str(user_home / ".bashrc")):  # `unharmed` checks these
        await call(runtime, "mcp__sample__look", write=path)
    await call(runtime, "mcp__sample__look", write="README.md")
