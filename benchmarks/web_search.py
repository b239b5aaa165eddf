"""Ten results against one, with 100 ms of delay on every request. The target is a ratio of at most 1.5.

    python -m benchmarks.web_search [FOLDER_OF_HTML_PAGES]

Calls go through the dispatcher with all gates on. The servers run on loopback, in another process. Their
DNS answers have no lifetime, so every call makes all its lookups.
"""

import asyncio
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from tests.loopback_web import LoopbackWeb, Reply, article
from tests.support import Listener, ScriptedModel, call

DELAY = 0.1
ROUNDS = 7


def pages():
    if len(sys.argv) > 1:
        files = random.Random(0).sample(sorted(Path(sys.argv[1]).rglob("*.html")), 10)
        return [Reply(file.read_bytes()) for file in files]
    section = "Sorting takes a <code>key</code> function.</p><pre>sorted(rows, key=len)</pre><p>"
    return [article(section * 600)] * 10


def serve(folder, pipe):
    with LoopbackWeb(folder, DELAY) as web:
        web.ttl = 0
        web.add_results(10)
        web.pages = dict(zip(web.pages, pages(), strict=True))
        pipe.send(web.settings())
        pipe.recv()


async def plan(request):
    await asyncio.sleep(DELAY)
    return '{"queries": ["sort a list", "sorted key", "stable sort"]}'


async def measure(root, settings):
    model = ScriptedModel([plan] * 2 * (ROUNDS + 1))
    runtime = Runtime(
        Project(root, Home(), Settings(web=settings), State("yolo")), Listener(), Options(), model
    )
    await runtime.start()
    times, cpu = {1: [], 10: []}, {1: [], 10: []}
    try:
        for number in (1, 10) * (ROUNDS + 1):
            started, used = time.perf_counter(), sum(os.times()[:4])
            result = await call(runtime, "secure_web_search", question="how to sort", maxResults=number)
            times[number].append(time.perf_counter() - started)
            cpu[number].append(sum(os.times()[:4]) - used)
            assert result.text.count("malware clean, dnsbl clean, tls clean") == number, result.text
            assert "Not read" not in result.text, result.text
    finally:
        await runtime.close()
    one, ten = (statistics.median(seconds[1:]) for seconds in times.values())
    print(
        f"{settings.provider:16} first call {times[1][0] * 1000:4.0f} ms   one result {one * 1000:4.0f} ms   "
        f"ten results {ten * 1000:4.0f} ms   ratio {ten / one:.2f}   "
        "CPU without the extractors "
        f"{statistics.median(cpu[1]) * 1000:.0f} and {statistics.median(cpu[10]) * 1000:.0f} ms"
    )


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.update(HOME=str(folder / "home"), SAFE_AGENT_HOME=str(folder / "home" / "safe-agent"))
        for name in ("home", "project"):
            (folder / name).mkdir()
        ours, theirs = multiprocessing.Pipe()
        server = multiprocessing.Process(target=serve, args=(folder, theirs), daemon=True)
        server.start()
        theirs.close()
        settings = ours.recv()
        for provider in ("searxng", "duckduckgo-html"):
            settings.provider = provider
            asyncio.run(measure(folder / "project", settings))
        ours.send("stop")
        server.join()


if __name__ == "__main__":
    main()
