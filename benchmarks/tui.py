"""The TUI in a real pseudo-terminal: launch, resume, a key press while a reply streams, and memory.

python -m benchmarks.tui [MESSAGES]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.messages import AssistantMessage, ToolResult, UserMessage
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from tests.loopback_model import LoopbackModel
from tests.support import SAFE_AGENT, Listener, ScriptedModel, tool_call
from tests.ui.pseudo_terminal import PseudoTerminal

SECTION = (
    "## Step\n\nThe total skipped the **first** price, so `test_total` failed on every basket.\n\n"
    "- read the code\n- fix the slice\n\n```python\ndef total(prices):\n    return sum(prices)\n```\n\n"
)
KEYS = [chr(0x4E00 + number) for number in range(100)]  # nothing else on screen has these
RUNS = 5


async def write_session(messages):
    project = Project(Path.cwd(), Home(), Settings(), State())
    runtime = Runtime(project, Listener(), Options(), ScriptedModel())
    await runtime.start()
    for number in range(messages // 4):
        call = tool_call("bash", command=f"pytest tests/test_{number}.py")
        runtime.conversation.add(UserMessage(f"Fix failure {number}"))
        runtime.conversation.add(AssistantMessage(tool_calls=(call,)))
        runtime.conversation.add(ToolResult(call.id, "bash", f"test_{number} passed\n" * 40))
        runtime.conversation.add(AssistantMessage(SECTION * 3 + "Finished"))
    await runtime.close()


def launch(command, sign):
    """Seconds from the launch until `sign` is on screen, with a key typed at once."""
    started = time.perf_counter()
    with PseudoTerminal(command) as terminal:
        terminal.type(KEYS[0])
        terminal.expect(sign)
        seconds = time.perf_counter() - started
        terminal.type("\x15\x04")
        terminal.exit_code()
    return seconds


def memory(terminal):
    kib = subprocess.run(["ps", "-o", "rss=", "-p", str(terminal.process.pid)], capture_output=True).stdout
    return int(kib) / 1024


def type_while_streaming(command, label):
    with PseudoTerminal(command) as terminal:
        terminal.type("go\n")
        terminal.drain(2)
        terminal.type("\r")
        terminal.expect("Writing")
        terminal.drain(1)
        before, times = memory(terminal), []
        for key in KEYS:
            terminal.output, started = b"", time.perf_counter()
            terminal.type(key)
            terminal.expect(key)
            times.append(1000 * (time.perf_counter() - started))
            terminal.drain(0.08)
        terminal.expect("prices", 5)  # the stream has outlasted the keys
        worst = statistics.quantiles(times, n=20)[-1]
        print(f"key while streaming, {label}: median {statistics.median(times):.0f} ms, p95 {worst:.0f} ms")
        print(f"memory, {label}: {before:.0f} MiB before the keys, {memory(terminal):.0f} MiB after")
        terminal.process.terminate()
        terminal.exit_code()


def main(messages):
    reply = {"text": SECTION * 300, "pace": 0.005}
    with tempfile.TemporaryDirectory() as scratch, LoopbackModel(lambda request: reply) as server:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=scratch, PATH=path, LANG="C.UTF-8", TERM="xterm-256color")
        os.environ["SAFE_AGENT_HOME"] = f"{scratch}/settings"
        for name in ("settings", "project"):
            Path(scratch, name).mkdir()
        Path(scratch, "settings", "config.toml").write_text(
            "keep_warm = 5\n[model]\ncontext_window = 100000000\n"
        )
        os.chdir(Path(scratch, "project"))
        asyncio.run(write_session(messages))
        new, resumed = [SAFE_AGENT, *server.flags()], [SAFE_AGENT, *server.flags(), "--continue"]
        launch(new, KEYS[0])
        time.sleep(4)  # the model worker's import would compete for the processor
        for label, command, sign in (
            ("a key is echoed", new, KEYS[0]),
            ("the session is back", resumed, "Finished"),
        ):
            seconds = statistics.median(launch(command, sign) for _ in range(RUNS))
            print(f"launch until {label}: {1000 * seconds:.0f} ms")
        type_while_streaming(resumed, f"{messages:,} messages in")
        type_while_streaming(new, "new session")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
