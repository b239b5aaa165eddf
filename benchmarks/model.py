"""Start-up and the cost of a call, each beside bare litellm in the same run.

python -m benchmarks.model [RUNS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from safe_agent.model.launch import OFFLINE
from tests.loopback_model import LoopbackModel, tool

SAFE_AGENT = str(Path(sys.executable).with_name("safe-agent"))
CALLS = 300

# Sends each request that led up to the body in a file, and exits without litellm's slow clean-up.
BARE = """
import asyncio, json, os, sys
import litellm

async def main():
    body = json.load(open(sys.argv[2]))
    for length in range(2, len(body["messages"]) + 1, 2):
        stream = await litellm.acompletion(
            "openai/mock", body["messages"][:length], tools=body["tools"], api_base=sys.argv[1],
            api_key="none", stream=True, stream_options={"include_usage": True},
        )
        async for chunk in stream:
            pass
    os._exit(0)

asyncio.run(main())
"""


def timed(command: list[str], folder: Path, **variables: str) -> float:
    environment = {"HOME": str(folder.parent), "PATH": os.environ["PATH"], **variables}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, input=b"")
    return (time.perf_counter() - start) * 1000


def bare(server: LoopbackModel, folder: Path) -> list[str]:
    """A script that makes the requests of the last run by itself."""
    (folder.parent / "body.json").write_text(json.dumps(server.requests[-1].body))
    return [sys.executable, "-c", BARE, server.url, str(folder.parent / "body.json")]


def start_up(folder: Path, runs: int) -> None:
    with LoopbackModel(lambda request: "Done.") as server:
        ours = [SAFE_AGENT, "--print", "go", *server.flags()]
        timed(ours, folder)
        script = bare(server, folder)
        pairs = [(timed(ours, folder, CI="true"), timed(script, folder, **OFFLINE)) for _ in range(runs)]
        warm = median(timed(ours, folder) for _ in range(runs))
    cold, alone = map(median, zip(*pairs, strict=True))
    print(f"--print, cold: {cold:.0f} ms, {cold / alone:.2f} times bare litellm's {alone:.0f} ms")
    print(f"--print, warm: {warm:.0f} ms")


def gaps(server: LoopbackModel) -> tuple[float, float]:
    """From a reply to the next request, early and late in the run."""
    requests = server.requests[-CALLS - 1 :]
    each = [(later.received - earlier.answered) * 1000 for earlier, later in pairwise(requests)]
    return median(each[2:32]), median(each[-30:])


def calls(folder: Path) -> None:
    text = "a line of an ordinary source file\n" * 30
    for number in range(CALLS):
        (folder / f"{number}.txt").write_text(text)
    script = [*(tool("read", path=f"{number}.txt") for number in range(CALLS)), "Done."]
    with LoopbackModel(script * 2) as server:
        timed([SAFE_AGENT, "--print", "go", *server.flags()], folder)
        assert sum(text[:30] in result for result in server.requests[-1].tool_results) == CALLS
        ours = gaps(server)
        timed(bare(server, folder), folder, **OFFLINE)
        alone = gaps(server)
    for name, whole, share in zip(("first calls", f"call {CALLS}"), ours, alone, strict=True):
        print(f"read, {name}: {whole:.1f} ms; bare litellm takes {share:.1f} ms for the same request")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:  # removing it also stops the warm worker
        project = Path(scratch, "project")
        project.mkdir()
        start_up(project, int(sys.argv[1]) if sys.argv[1:] else 5)
        calls(project)
