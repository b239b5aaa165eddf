"""Seeded rounds of faults against the installed command. `run` gives them namespaces of their own.

There, every process and mount is ours, so any may be killed or filled, and one that is left over shows.
"""

import errno
import os
import random
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from tests.faults.job import STEPS, Job, make_project, processes
from tests.support import SAFE_AGENT
from tests.ui.pseudo_terminal import PseudoTerminal

NAMESPACES = ("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
_WORKER = "safe_agent.model.worker"
_SANDBOX = ("bwrap", "unshare", "nsenter", "sleep")
_FORMATS = ("openai/mock", "anthropic/mock")


def run(folder, seeds, kinds=(), **options):
    """Prints a line for each round: kind, seed, and "ok" with what the job met or "FAILED" and why."""
    reaper = ("sh", "-c", '"$@"; exit', "sh")
    command = [*NAMESPACES, *reaper, sys.executable, "-m", __name__, folder, seeds.start, seeds.stop, *kinds]
    return subprocess.run(list(map(str, command)), cwd=Path(__file__).parents[2], check=False, **options)


def _until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.002)
    return found


def _job(root, chance, step, fault):
    """A job in which `fault` begins, beside it, a random while after the request for `step`."""
    delay = chance.random() ** 2 * 0.2
    timer = threading.Timer(delay, fault)

    def meddle(at, reply):
        if at == step and timer.ident is None:
            timer.start()
        elif at > step and timer.ident:
            timer.join()

    return Job(root, meddle=meddle, model=chance.choice(_FORMATS)), timer


def _recovers(job):
    job.resume()
    job.check_files()
    job.check_undo()
    return job


def kill_app(root, chance):
    number = chance.choice([signal.SIGKILL] * 3 + [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
    step = chance.randrange(-1, STEPS)
    job, timer = _job(root, chance, step, lambda: app.send_signal(number))
    app = job.start()
    if step < 0:  # while it starts
        time.sleep(chance.random() * 0.3)
        number = signal.SIGKILL
        timer.start()
    job.result(app)
    _nothing_runs()
    return _recovers(job)


def kill_interface(root, chance):
    job, _ = _job(root, chance, chance.randrange(STEPS), lambda: terminal.process.kill())
    with PseudoTerminal([*job.command, "Go on"], cwd=root) as terminal:
        assert terminal.exit_code() == -signal.SIGKILL, terminal.output[-2000:]
    _nothing_runs()
    return _recovers(job)


def kill_part(words, steps, root, chance, cue=""):
    """Kill a process whose command line holds one of `words`, once `cue` runs. The job goes on."""

    def victims():
        return [pid for pid, line in processes().items() if any(word in line for word in words)]

    def kill():
        _until(lambda: any(line.startswith(cue) for line in processes().values()), 2)
        if found := _until(victims, 2):
            with suppress(ProcessLookupError):
                os.kill(chance.choice(found), signal.SIGKILL)

    job, _ = _job(root, chance, chance.choice(steps), kill)
    result = job.result(job.start())
    assert result["status"] == "done", result
    return _recovers(job)


def kill_sandbox(root, chance):
    """Kill the sandbox's Nth process as soon as it appears, which is mostly while it sets itself up."""
    job, seen, nth = Job(root), {}, chance.randrange(12)
    app = job.start()

    def appeared():
        seen.update((pid, line) for pid, line in processes().items() if any(w in line for w in _SANDBOX))
        return len(seen) > nth or app.poll() is not None

    if _until(appeared) and len(seen) > nth:
        with suppress(ProcessLookupError):
            os.kill(list(seen)[nth], signal.SIGKILL)
    result = job.result(app)
    assert result["status"] == "done", result
    return _recovers(job)


def cut_streams(root, chance):
    cuts = {step: chance.choice(["abruptly", "cleanly"]) for step in chance.sample(range(STEPS + 1), 3)}

    def meddle(step, reply):
        return step in cuts and reply | {"text": "Half of a", "cut": cuts.pop(step)}

    job = Job(root, meddle=meddle, model=chance.choice(_FORMATS))
    assert job.result(job.start())["text"] == "Finished."
    return _recovers(job)


def four_copies(root, chance):
    jobs = [Job(root, name, model=chance.choice(_FORMATS)) for name in "abcd"]
    results = [job.result(app) for job, app in [(job, job.start()) for job in jobs]]
    assert [result["status"] for result in results] == ["done"] * 4, results
    for job, result in zip(jobs, results, strict=True):
        job.resume(result["session_id"])
        job.check_files()
    return jobs[0]


def fill_disk(which, root, chance):
    """The disk fills at a random point, and has room again either later in the run or only after it."""
    filler = (Path(os.environ["SAFE_AGENT_HOME"]) if which == "state" else root.parent) / "filler"
    first, spare = chance.randrange(-1, STEPS), chance.choice([0, 0, 4096, 8192, 30_000])
    last = first + chance.randrange(1, STEPS + 2)

    def fill():
        with filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            file.truncate(file.tell() - spare)

    def meddle(step, reply):
        if step == first:
            fill()
        elif step == last:
            filler.unlink()

    job = Job(root, meddle=meddle, model=chance.choice(_FORMATS))
    if first < 0:
        fill()
    try:
        result = job.result(job.start())
    finally:
        filler.unlink(missing_ok=True)
    assert result.get("status") == "done" or "No space left" in job.errors, (result, job.errors)
    if "could not be saved" in job.errors and first < 0:
        job.requests.clear()  # there is no session to continue
    return _recovers(job)


def read_only_state(root, chance):
    state = os.environ["SAFE_AGENT_HOME"]
    job = Job(root)
    for _ in ("a new project", "a known one"):
        job.errors = ""
        with _mounted(state, "--bind", "-o", "ro", state):
            result = job.result(job.start())
        assert "Read-only file system" in job.errors, (result, job.errors)
        subprocess.run([SAFE_AGENT, "-p", "!true"], cwd=root, input="", check=True, capture_output=True)
    job.requests.clear()
    return _recovers(job)


KINDS = {
    "app": kill_app,
    "interface": kill_interface,
    "worker": partial(kill_part, [_WORKER], range(STEPS)),
    "child": partial(kill_part, ["safe_agent.agent.child"], [2]),
    "command": partial(kill_part, _SANDBOX, [1, 5], cue="sleep 0.1"),
    "sandbox": kill_sandbox,
    "stream": cut_streams,
    "copies": four_copies,
    "full-state": partial(fill_disk, "state"),
    "full-project": partial(fill_disk, "project"),
    "read-only-state": read_only_state,
}


@contextmanager
def _mounted(folder, *arguments):
    subprocess.run(["mount", *arguments, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _nothing_runs():
    def quiet():
        """One warm worker may stay on each socket."""
        sockets = [line.partition(_WORKER)[2].partition(".sock")[0] for line in processes().values()]
        return all(sockets) and len(set(sockets)) == len(sockets)

    assert _until(quiet), f"left running: {processes()}"


def _round(folder, kind, seed):
    root, temp = folder / "projects" / f"{kind}-{seed}", Path(os.environ["TMPDIR"])
    mounts = Path("/proc/mounts").read_text()
    job = KINDS[kind](make_project(root), random.Random(f"{kind} {seed}"))
    _nothing_runs()
    assert Path("/proc/mounts").read_text() == mounts
    state = Path(os.environ["SAFE_AGENT_HOME"])
    left = [*temp.iterdir(), *state.glob("state/scratch/[!.]*")]
    assert not left, left
    return job.troubles()


def main(folder, first, last, *kinds):
    folder, failed = Path(folder), False
    names = {"HOME": "home", "TMPDIR": "temp", "SAFE_AGENT_HOME": "state"}
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update({name: str(folder / part) for name, part in names.items()}, PATH=path, TERM="xterm")
    for part in (*names.values(), "projects"):
        (folder / part).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder / part], check=True)
    (folder / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    for seed in range(int(first), int(last)):
        for kind in kinds or KINDS:
            try:
                print(kind, seed, "ok", _round(folder, kind, seed), flush=True)
            except Exception:
                failed = True
                print(kind, seed, "FAILED", traceback.format_exc(), processes(), flush=True)
                for pid in processes():
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
    return failed


if __name__ == "__main__":
    assert os.getppid() == 1 and not processes(), "This kills processes. Start it through `run`."
    sys.exit(main(*sys.argv[1:]))
