"""What staging, landing and undo cost as the project grows, and whether kills lose anything.

Run from the checkout: python -m benchmarks.workspace [--files 100000] [--kills 200]
"""

import argparse
import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.support import git, write_files
from tests.workspace.faults import in_own_namespace
from tests.workspace.support import Bench, redo, undo

ROUNDS = 40
INSTALL = "mkdir -p node_modules/p{1..500}/lib; for d in node_modules/*; do touch $d/lib/f{1..40}.js; done"


def make_project(root, files):
    write_files(root, {f"src/a{n // 1000}/b{n // 10}/file{n}.py": f"value = {n}\n" for n in range(files)})
    write_files(root, {".env": "KEY=value\n", ".gitignore": ".env\nnode_modules/\n"})
    git(root, "init")
    git(root, "add", ".gitignore", "src")
    git(root, "-c", "gc.auto=0", "commit", "-qm", "Start")


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


async def call(bench, command):
    start = time.perf_counter()
    await bench.workspace.ready()
    changes = await bench.stage(command)
    if changes:
        bench.facts(changes)
        changes.summary()
    bench.workspace.land(changes)
    return (time.perf_counter() - start) * 1000


def edit(workspace, number):
    path = workspace.paths.root / "notes.txt"
    changes = workspace.stage_file(path, b"%d\n" % number, path.read_bytes() if path.exists() else None)
    workspace.facts(changes)
    changes.summary()
    workspace.land(changes)


async def scale(folder, files):
    benches = []
    for size in (50, files):
        make_project(folder / str(size), size)
        benches.append(bench := Bench(folder / str(size)))
        started, scanned = timed(bench.workspace.start), timed(bench.workspace.secrets.hidden)
        print(f"{size:,} files: start {started:.1f} ms, secret index ready after {scanned:.0f} ms")
        await call(bench, "true")
    for command in ("true", "echo x >> src/a0/b0/file0.py"):
        rounds = [[await call(bench, command) for bench in benches] for _ in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        print(f"{command}: {small:.1f} ms and {large:.1f} ms, ratio {large / small:.2f} (target 1.5)")
    bench, workspace = benches[-1], benches[-1].workspace
    edits = [timed(edit, workspace, number) for number in range(300)]
    print(f"edit: {statistics.median(edits[:20]):.1f} ms, and {statistics.median(edits[-20:]):.1f} ms at 300")
    print(f"commit of one file: {await call(bench, 'git commit -qm Edit src/a0/b0/file0.py'):.0f} ms")
    bench.history.begin_turn("install", "")
    start = time.perf_counter()
    changes = await bench.stage(INSTALL)
    print(f"install of 20,000 files: run and collect {(time.perf_counter() - start) * 1000:.0f} ms", end=", ")
    print(
        f"judge {timed(bench.facts, changes):.0f} ms, land {timed(workspace.land, changes):.0f} ms", end=", "
    )
    print(f"undo {timed(undo, workspace):.0f} ms, redo {timed(redo, workspace):.0f} ms")
    for name in ("first", "later"):
        print(
            f"{name} direct command: {timed(lambda: workspace.land(workspace.checkpoint().collect())):.0f} ms"
        )
    for bench in benches:
        await bench.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        write_files(folder, {"home/.gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n"})
        os.environ.update(HOME=str(folder / "home"), SAFE_AGENT_HOME=str(folder / "own"))
        if arguments.files:
            asyncio.run(scale(folder, arguments.files))
        for where, label in (("beside", "one file system"), ("disk", "two file systems")):
            if arguments.kills:
                code = f"print(dict(kills(Path({str(folder / where)!r}), {arguments.kills}, seed=1)))"
                print(f"{label}, nothing lost: {in_own_namespace(folder / 'disk', code).strip()}")


if __name__ == "__main__":
    main()
