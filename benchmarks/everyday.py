"""Everything else that users call, on real projects.

    python -m benchmarks.everyday PROJECT... [--word WORD]

Each PROJECT is a git checkout. Files are written in it and undone again, so use a scratch clone. Tool calls
go through the dispatcher with all gates on, and subcommands through the installed program. Medians of five.
"""

import argparse
import asyncio
import inspect
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.commands.registry import submit
from safe_agent.core.messages import AssistantMessage, UserMessage
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.ui.editor.completion import Completer
from tests.support import Listener, ScriptedModel, call, cli, git


async def timed(action, runs=5):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = action()
        if inspect.isawaitable(result):
            await result
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def succeeds(*words):
    assert cli(*words).returncode == 0, words


async def measure(root, word):
    project = Project(root, Home(), Settings(), State("auto"))
    runtime = Runtime(project, Listener(), Options(), ScriptedModel())

    async def tool(name, **arguments):
        result = await call(runtime, name, **arguments)
        assert result.status == "ok", result.text

    async def first_call():
        await runtime.start()
        await tool("ls")

    async def edits(lines):
        runtime.workspace.history.begin_turn(f"edits-{lines}", "")
        await tool("write", path="scratch.txt", content="".join(f"line {n}\n" for n in range(lines)))
        numbers = iter(range(lines // 2, lines))
        return await timed(lambda: tool("edit", path="scratch.txt", **change(next(numbers))))

    def change(number):
        return {"old_text": f"line {number}\n", "new_text": "changed\n"}

    async def undo_and_redo():
        assert not any([(await submit(runtime, line)).failed for line in ("/undo", "/redo")])

    async def resume(messages):
        runtime.conversation.open()
        for number in range(messages // 2):
            runtime.conversation.add(UserMessage(f"Question {number}"))
            runtime.conversation.add(AssistantMessage("An answer. " * 100))
        name = runtime.conversation.session.id
        runtime.conversation.open()
        return await timed(lambda: succeeds("-p", "/cost", "--resume", name))

    def plain(*command):
        return lambda: subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)

    completer = Completer(runtime)
    try:
        yield "start until the first call is done", await timed(first_call, 1)
        yield "grep, a common word", await timed(lambda: tool("grep", pattern=word))
        yield "grep, no match", await timed(lambda: tool("grep", pattern="no_such_[w]ord"))
        yield "  plain rg", await timed(plain("rg", "--hidden", "-g!.git", "no_such_[w]ord"))
        yield "find", await timed(lambda: tool("find", pattern="*test*"))
        yield "  plain rg --files", await timed(plain("rg", "--files", "--hidden", "-g!.git"))
        yield "bash: git status", await timed(lambda: tool("bash", command="git status --short"))
        yield "  plain git status", await timed(plain("git", "status", "--short"))
        yield "edit, 1,000 lines", await edits(1000)
        yield "/undo and /redo of six calls", await timed(undo_and_redo)
        await submit(runtime, "/undo")
        yield "edit, 20,000 lines", await edits(20_000)
        yield "read, 2,000 lines", await timed(lambda: tool("read", path="scratch.txt", offset=9000))
        yield "safe-agent undo", await timed(lambda: succeeds("undo"), 1)
        yield "@ completion, first key", await timed(lambda: Completer(runtime).complete("@m"))
        yield "@ completion, next key", await timed(lambda: completer.complete("@main"))
        yield "safe-agent check", await timed(lambda: succeeds("check", "git status"))
        yield "safe-agent scan, the README", await timed(lambda: cli("scan", min(root.glob("README*"))))
        yield "--resume, 2,000 messages", await resume(2000)
        yield "--resume, 20,000 messages", await resume(20_000)
    finally:
        await runtime.close()


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("projects", nargs="+", type=lambda name: Path(name).resolve())
    parser.add_argument("--word", default="return")
    arguments = parser.parse_args()
    for root in arguments.projects:
        with tempfile.TemporaryDirectory() as home:
            path = os.environ["PATH"]
            os.environ.clear()
            os.environ.update(HOME=home, PATH=path, LANG="C.UTF-8", CI="true")
            os.chdir(root)
            print(f"{root.name}: {len(git(root, 'ls-files').splitlines()):,} files")
            async for name, milliseconds in measure(root, arguments.word):
                print(f"  {name:<36}{milliseconds:>9,.1f} ms", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
