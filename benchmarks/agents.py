"""Child agents and runbooks against their targets: `python benchmarks/agents.py`. Linux only."""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.peer_harness import contenders, measures
from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.messages import AssistantMessage, ToolResult
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from tests.loopback_model import LoopbackModel, tool
from tests.support import Listener, ScriptedModel, call, git, tool_call, write_files

RUNBOOK = """\
---
summary: How to work on service {0}
tools: [bash, read]
injection: {1}
match:
  commandIncludes: [deploy service-{0}., restart service-{0}.]
  pathIncludes: [/service-{0}/]
---
"""


def runtime_in(root, settings=None, scripted=None):
    project = Project(root, Home(), settings or Settings(), State("auto"), trust=True)
    return Runtime(project, Listener(), Options(), scripted)


def since(began):
    return (time.perf_counter() - began) * 1000


def child_peak_mib():
    pids = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children")).split()
    (pid,) = (pid for pid in pids if b"agent.child" in Path(f"/proc/{pid}/cmdline").read_bytes())
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


async def children(root):
    write_files(root, {"large.txt": "a line of some forty characters, or so\n" * 1000})
    git(root, "init")
    settings = Settings(keep_warm=0)
    with LoopbackModel(lambda request: "Done.") as server:
        server.configure(settings)
        settings.model.context_window = 1_000_000
        runtime = runtime_in(root, settings)
        await runtime.start()
        for agent in ("scout", "reviewer"):
            times = []
            for _ in range(11):
                began = time.perf_counter()
                result = await call(runtime, "run_subagent", agent=agent, task="Look")
                assert result.text == "Done.", result
                times.append((server.requests[-1].received - began) * 1000)
            print(f"{agent}: first request at the server after {median(times[1:]):.0f} ms (target 200)")

        def read_on(request):
            done = len(request.tool_results) == 29
            return f"{child_peak_mib():.1f}" if done else tool("read", path="large.txt")

        server.script = read_on
        result = await call(runtime, "run_subagent", agent="scout", task="Read")
        print(f"a child's peak memory after 29 full-size reads: {float(result.text)} MiB (target 50)")
        await runtime.close()


def write_runbooks(folder, number):
    kinds = ("tool_result", "before", "preload")
    files = {f"{at}.md": RUNBOOK.format(at, kinds[at % 3]) + "Take care.\n" * 200 for at in range(number)}
    write_files(folder, files)


def first_screen(scratch):
    with LoopbackModel() as server:
        pair = [contenders.safe_agent(scratch, server.url, name, keep_warm=0) for name in ("none", "many")]
        home = Path(pair[1].environment["SAFE_AGENT_HOME"])
        write_runbooks(home / "runbooks", 1000)
        rounds = []
        for _ in range(7):
            rounds.append([measures.key_echo_ms(agent) for agent in pair])
            for cache in home.glob("state/projects/*/runbooks.json"):
                cache.unlink()
    none, many = map(median, zip(*rounds, strict=True))
    print(f"launch until a key echoes: {none:.0f} ms, and {many:.0f} ms with 1,000 new runbooks")


async def runbooks(root, number):
    write_runbooks(root / ".runbooks", number)
    runtime = runtime_in(root, scripted=ScriptedModel())
    await runtime.load_gates()
    gate = runtime.runbooks
    print(f"\n{number:,} runbooks")
    for label in ("first discovery", "cached discovery"):
        began, stall = time.perf_counter(), 0
        loading = asyncio.create_task(gate.reload())
        while not loading.done():
            tick = time.perf_counter()
            await asyncio.sleep(0.001)
            stall = max(stall, since(tick))
        assert not loading.result() and len(gate.catalog.runbooks) == number
        print(
            f"  {label}: {since(began):.0f} ms in the background; longest pause of the screen {stall:.0f} ms"
        )
    began = time.perf_counter()
    assert gate.prompt_section(["bash"])
    print(f"  the preload index, once: {since(began):.1f} ms")

    async def cost(command):
        plan = runtime.dispatcher.plan(tool_call("bash", command=command))
        began = time.perf_counter()
        await gate.check(plan)
        result = await gate.report(plan, ToolResult(plan.call.id, "bash", "ok"))
        took = since(began)
        runtime.conversation.context += [AssistantMessage(), result]
        return took

    async def first_match(at):
        gate.start_turn()
        return await cost(f"make deploy service-{3 * at}.")

    for label, one_call in (
        ("no match", lambda at: cost(f"pytest tests/test_{at}.py -q")),
        ("no match, a 20 kB command", lambda at: cost(f"echo {at} " + "deploy services " * 1250)),
        ("a first match, read and scanned", first_match),
        ("a match that is in the context", first_match),
    ):
        print(f"  {label}: {median([await one_call(at) for at in range(200)]):.3f} ms a call (target 1)")
    runtime.conversation.context += [AssistantMessage()] * 20_000
    print(f"  the same, 20,000 messages on: {median([await first_match(at) for at in range(200)]):.3f} ms")
    await runtime.close()


async def main():
    with tempfile.TemporaryDirectory() as scratch:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=f"{scratch}/home")
        await children(Path(scratch, "children"))
        first_screen(Path(scratch))
        for number in (1000, 10_000):
            await runbooks(Path(scratch, f"runbooks{number}"), number)


if __name__ == "__main__":
    asyncio.run(main())
