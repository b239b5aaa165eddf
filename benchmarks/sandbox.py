"""What containment costs: one shell call, and any real command, against the same uncontained.

    python benchmarks/sandbox.py
    python benchmarks/sandbox.py --project PATH --command "python -m pytest -q"
    python benchmarks/sandbox.py --project PATH --reset "rm -r .venv" --command "uv sync"

Contained times cover the whole call: gates, mounts, the command, review and landing. The project is copied
first. Commands run in yolo, so they may use the network.
"""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.messages import ToolCall
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.core.verdicts import Answer
from safe_agent.sandbox.environment import clean_environment


class Unattended:
    """Stands in for the front end and for the model."""

    def emit(self, event):
        pass

    async def ask(self, question):
        return Answer(True)


async def contained(runtime, command):
    call = ToolCall("call", "bash", json.dumps({"command": command, "timeout": 3600}))
    started = time.perf_counter()
    result = await runtime.dispatcher.run(call)
    if result.status != "ok":
        raise SystemExit(result.text)
    return time.perf_counter() - started


def plain(folder, command):
    env = clean_environment((), own_proxy=True) | {"HOME": str(folder.parent / "plain-home")}
    started = time.perf_counter()
    subprocess.run(["bash", "-c", command], cwd=folder, env=env, capture_output=True, check=True)
    return time.perf_counter() - started


async def measure(options, scratch):
    inside, outside = scratch / "contained", scratch / "plain"
    for folder in (inside, outside):
        if options.project:
            shutil.copytree(options.project, folder, symlinks=True)
        folder.mkdir(exist_ok=True)
    (scratch / "plain-home").mkdir()
    settings = Settings()
    settings.sandbox.private_addresses = options.private_address
    runtime = Runtime(Project(inside, Home(), settings, State("yolo")), Unattended(), Options(), Unattended())
    await runtime.start()
    try:
        if not options.command:
            for command in ("echo hello", "echo hello >> log.txt"):
                times = [await contained(runtime, command) * 1000 for _ in range(100)]
                print(f"{command:24} median {statistics.median(times):.1f} ms, best {min(times):.1f} ms")
            return
        pairs = []
        for round in range(options.rounds + 1):
            if round and options.reset:
                await contained(runtime, options.reset)
                plain(outside, options.reset)
            pairs.append((await contained(runtime, options.command), plain(outside, options.command)))
        for label, chosen in (("first run", pairs[:1]), ("best warm", pairs[1:])):
            ours, theirs = map(min, zip(*chosen, strict=True))
            print(f"{label:12} contained {ours:.2f} s, plain {theirs:.2f} s, ratio {ours / theirs:.2f}")
    finally:
        await runtime.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--command")
    parser.add_argument("--reset", help="an untimed command to run between rounds")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--private-address", action="append", default=[], help="of a package mirror")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SAFE_AGENT_HOME"] = f"{folder}/own"
        asyncio.run(measure(parser.parse_args(), Path(folder).resolve()))


if __name__ == "__main__":
    main()
