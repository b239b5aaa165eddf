"""safe-agent against Pi and Codex, on one scripted loopback model, with every tool result checked.

    python -m benchmarks.peers [--runs N] [--calls N] [GROUP...]

Pi (`pi`) and Codex (`codex`) take part if they are on PATH. All gates, the sandbox and the logs stay on.
It needs Linux with user namespaces, because everything runs with no network but loopback.
"""

import argparse
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median
from subprocess import SubprocessError

from benchmarks.peer_harness import contenders, isolation, measures
from benchmarks.peer_harness.measures import Calls, read_call, shell_call, writing_call
from benchmarks.peer_harness.server import Server

OURS = "safe-agent"
COLUMNS = (OURS, "Pi", "Codex", "litellm")
GROUPS = ("version", "print", "cold", "key", "request", "shell", "read", "growth", "memory")


class Comparison:
    """Each of `GROUPS` is a method that prints its rows."""

    def __init__(self, scratch, server, runs, calls):
        self._server, self._runs, self._calls = server, runs, calls
        self._ours = contenders.safe_agent(scratch, server.url)
        self._cold = contenders.safe_agent(scratch, server.url, "cold", keep_warm=0)
        self._bare = contenders.bare_litellm(scratch, server.url)
        peers = (contenders.pi(scratch, server.url), contenders.codex(scratch, server.url))
        self.agents = [self._ours, *filter(None, peers)]
        self._readers = [*(agent for agent in self.agents if agent.reads), self._bare]
        self.failures = 0

    def version(self):
        _row("--version, ms", self._medians(self.agents, measures.version_ms), 0.5, "Codex")

    def print(self):
        figures = self._medians(self.agents, lambda agent: measures.print_ms(agent, self._server))
        _row("--print, worker warm, ms", figures, 0.6, "Pi")

    def cold(self):
        figures = self._medians(
            [self._cold, self._bare], lambda agent: measures.print_ms(agent, self._server)
        )
        _row(
            "--print, cold, ms",
            {OURS: figures.get("cold"), "litellm": figures.get("litellm")},
            1.1,
            "litellm",
        )

    def key(self):
        _row("Launch until a key echoes, ms", self._medians(self.agents, measures.key_echo_ms), 0.8, "Pi")

    def request(self):
        def requests(agent):
            return measures.requests_of_two_turns(agent, self._server, ["--continue"] * (agent is self._ours))

        found = self._each(self.agents, requests)
        _row("First request, bytes", _of(found, lambda sent: sent[0].size), 7000)
        changed = _of(found, lambda sent: sum(not measures.extends(*pair) for pair in pairwise(sent)))
        _row("Requests that change the prefix", changed, 0)

    def shell(self):
        _row("Shell call, ms", self._call_ms(self.agents, shell_call), 0.4, "Codex")
        _row("Shell call that writes a file, ms", self._call_ms(self.agents, writing_call), 0.4, "Codex")

    def read(self):
        _row("Read call, ms", self._call_ms(self._readers, read_call), 10)

    def growth(self):
        """Medians of calls 1 to 25 and 276 to 300. Our own cost is the CPU time of the agent's process."""
        found = self._each(self._readers, lambda agent: Calls(agent, read_call, 300).run(self._server))
        _row("Read call 1, ms", _of(found, lambda calls: median(calls.wall_ms[:25])))
        _row("Read call 300, ms", _of(found, lambda calls: median(calls.wall_ms[-25:])))
        _row("  own CPU at call 1, ms", _of(found, lambda calls: median(calls.cpu_ms[:25])))
        ratios = _of(found, lambda calls: median(calls.cpu_ms[-25:]) / median(calls.cpu_ms[:25]))
        _row("  own CPU, call 300 over call 1", ratios, 1.2)

    def memory(self):
        """Shell and read calls in turn. "Flat" is taken to mean at most a tenth more."""
        for label, run in (("--print", Calls.run), ("TUI", Calls.run_in_terminal)):

            def sizes(agent, run=run):
                total = 1000 if agent is self._ours else 100
                return run(Calls(agent, _mixed_call, total, (100, 1000)), self._server).memory_mib

            found = self._each(self.agents, sizes)
            _row(f"Memory at call 100, {label}, MiB", _of(found, lambda mib: mib[100]), 100)
            _row("  at call 1,000, MiB", _of(found, lambda mib: mib.get(1000)), 100)
            _row(
                "  call 1,000 over call 100", _of(found, lambda mib: mib.get(1000, 0) / mib[100] or None), 1.1
            )

    def _call_ms(self, agents, make):
        return self._medians(
            agents, lambda agent: median(Calls(agent, make, self._calls).run(self._server).wall_ms)
        )

    def _medians(self, agents, measure):
        """The programs take turns, so that a change of load hits all. The first round warms up."""
        rounds = []
        for _ in range(self._runs + 1):
            rounds.append(self._each(agents, measure))
            agents = [agent for agent in agents if agent.name in rounds[-1]]
        return {agent.name: median(figures[agent.name] for figures in rounds[1:]) for agent in agents}

    def _each(self, agents, measure):
        figures = {}
        for agent in agents:
            try:
                figures[agent.name] = measure(agent)
            except (RuntimeError, SubprocessError) as error:
                self.failures += 1
                print(f"FAILED: {agent.name}: {error}", file=sys.stderr)
        return figures


def _mixed_call(agent, number):
    return (read_call if number % 2 and agent.reads else shell_call)(agent, number)


def _of(found, figure):
    return {name: figure(value) for name, value in found.items()}


def _row(label, figures, target=None, peer=None):
    """With `peer`, the target is a ratio to that program's figure."""
    cells = "".join(f"{_number(figures.get(name)):>12}" for name in COLUMNS)
    ours, base, verdict = figures.get(OURS), figures.get(peer) if peer else 1, ""
    if target is not None and (ours is None or base is None):
        verdict = "not compared"
    elif target is not None:
        ratio = f"{ours / base:.2f} x {peer}, " if peer else ""
        verdict = f"{ratio}target {target:,g}: {'met' if ours / base <= target else 'MISSED'}"
    print(f"{label:<36}{cells}   {verdict}".rstrip(), flush=True)


def _number(value):
    if value is None:
        return "-"
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--runs", type=int, default=5, help="runs behind each median (default 5)")
    parser.add_argument(
        "--calls", type=int, default=50, help="calls in one run of shell or read (default 50)"
    )
    options = parser.parse_args()
    if set(options.groups) - set(GROUPS) or min(options.runs, options.calls) < 1:
        parser.error(f"the groups are {', '.join(GROUPS)}, and counts start at 1")
    isolation.enter()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, Server() as server:
        comparison = Comparison(Path(scratch).resolve(), server, options.runs, options.calls)
        print("; ".join(f"{agent.name}: {contenders.version(agent)}" for agent in comparison.agents))
        print(" " * 36 + "".join(f"{name:>12}" for name in COLUMNS))
        for group in options.groups or GROUPS:
            getattr(comparison, group)()
    return 1 if comparison.failures else 0


if __name__ == "__main__":
    sys.exit(main())
