"""The measurements. Each checks what the program did, and raises `RuntimeError` if that was wrong."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.peer_harness.contenders import FILES, version
from benchmarks.peer_harness.server import items, last_result
from benchmarks.peer_harness.terminal import Terminal
from tests.loopback_model import tool

ANSWER = "All-done."
_KEY = "ж".encode()  # on nobody's first screen
_PATIENCE = 900  # seconds


def version_ms(contender):
    began = time.perf_counter()
    if not re.search(r"\d+\.\d+", version(contender)):
        raise RuntimeError("it printed no version")
    return _since(began)


def print_ms(contender, server):
    server.script = lambda request: ANSWER
    began = time.perf_counter()
    _finish(_start(contender))
    return _since(began)


def key_echo_ms(contender):
    """The key is pressed again every 10 ms, because programs drop what was typed before they were ready."""
    began = pressed = time.perf_counter()
    with Terminal(contender) as terminal:
        while _KEY not in terminal.read(0.002):
            if _since(pressed) >= 10:
                terminal.type(_KEY)
                pressed = time.perf_counter()
            if _since(began) > 20_000:
                raise RuntimeError(f"no key was echoed: {terminal.tail[-500:]!r}")
        return _since(began)


def requests_of_two_turns(contender, server, second_turn):
    """A turn with calls, and if `second_turn` names the arguments for it, one more in the same session."""
    requests = []
    script = Calls(contender, shell_call, 2)
    server.script = lambda request: requests.append(request) or script(request)
    _finish(_start(contender))
    if second_turn:
        _finish(_start(contender, *second_turn))
    return requests


def extends(earlier, later):
    """Whether a provider's cache of the earlier request would cover the start of the later one."""
    same = all(earlier.body.get(key) == later.body.get(key) for key in ("tools", "instructions"))
    return same and items(later)[: len(items(earlier))] == items(earlier)


def shell_call(contender, number):
    """A reply, and the text that its result must hold. The shell has to compute that text."""
    name, argument = contender.shell
    return tool(name, **{argument: f"echo sum=$(({number} + 1000))."}), f"sum={number + 1000}."


def writing_call(contender, number):
    """Each call prints what the one before it left in the project."""
    name, argument = contender.shell
    command = f"cat count.txt; echo count=$(({number} + 1)). > count.txt"
    if not number:
        (contender.project / "count.txt").write_text("count=0.\n")
    return tool(name, **{argument: command}), f"count={number}."


def read_call(contender, number):
    return tool("read", path=f"file{number % FILES}.txt"), f"content={number % FILES}."


class Calls:
    """A script of calls. A call's cost is the time from the reply that makes it to the next request."""

    def __init__(self, contender, make, total, sample_memory_at=()):
        self._contender, self._make, self._total, self._sample_at = contender, make, total, sample_memory_at
        self.wall_ms, self.cpu_ms, self.memory_mib = [], [], {}
        self._pid = self._previous = self._fault = None
        self._expected, self._cpu = "", 0

    def run(self, server):
        server.script = self
        process = _start(self._contender)
        self._pid = process.pid
        _finish(process)
        return self._checked()

    def run_in_terminal(self, server):
        server.script, began = self, time.perf_counter()
        with Terminal(self._contender, "go") as terminal:
            self._pid = terminal.process.pid
            while not self._over() and _since(began) < _PATIENCE * 1000:
                terminal.read(0.05)
        return self._checked()

    def __call__(self, request):
        if self._over() or not request.body.get("tools"):  # a side request, as for a session's title
            return ANSWER
        cpu = _cpu_ms(self._pid)
        if self._previous:
            if self._expected not in last_result(request):
                self._fault = f"expected {self._expected!r} in the result {last_result(request)[:300]!r}"
            if len(self.wall_ms) + 1 in self._sample_at:
                self.memory_mib[len(self.wall_ms) + 1] = _memory_mib(self._pid)
            self.cpu_ms.append(cpu - self._cpu)
            self.wall_ms.append((request.received - self._previous.answered) * 1000)
        self._previous, self._cpu = request, cpu
        reply, self._expected = self._make(self._contender, len(self.wall_ms))
        return ANSWER if self._over() else reply

    def _over(self):
        return self._fault or len(self.wall_ms) == self._total

    def _checked(self):
        if self._fault or not self._over():
            raise RuntimeError(self._fault or f"it stopped after {len(self.wall_ms)} calls")
        return self


def _start(contender, *arguments):
    return subprocess.Popen(
        [*contender.command, *arguments, *contender.scripted, "go"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=contender.project,
        env=contender.environment,
        text=True,
    )


def _finish(process):
    try:
        output, errors = process.communicate(timeout=_PATIENCE)
    finally:
        process.kill()
    if process.returncode or ANSWER not in output:
        raise RuntimeError(f"exit status {process.returncode}: {(output + errors)[-500:]}")


def _cpu_ms(pid):
    """Of all threads of this one process, so without the model worker and litellm."""
    return time.clock_gettime((~pid << 3) | 2) * 1000 if pid else 0  # the id that clock_getcpuclockid gives


def _memory_mib(pid):
    """Resident memory of a process and its descendants, except the model worker."""
    with suppress(OSError, TypeError):  # it has just ended
        folder = Path(f"/proc/{pid}")
        if b"safe_agent.model.worker" not in (folder / "cmdline").read_bytes():
            children = " ".join(path.read_text() for path in folder.glob("task/*/children")).split()
            own = int(re.search(r"VmRSS:\s*(\d+)", (folder / "status").read_text())[1]) / 1024
            return own + sum(map(_memory_mib, children))
    return 0


def _since(began):
    return (time.perf_counter() - began) * 1000
