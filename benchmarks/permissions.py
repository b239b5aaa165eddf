"""How often `safe-agent check` stops a command, and how long it takes to decide.

    python benchmarks/permissions.py COMMANDS.jsonl [--mode auto] [--list stopped|allowed]

Each line holds {"command": ...}, and optionally the "cwd" that stands for the project. Nothing is run: the
commands go to `safe-agent check --jsonl` in a scratch project with a scratch home folder. With ordinary
commands, the share of local ones that are stopped is the rate of needless questions. With destructive
commands, the share of all that are stopped is the catch rate.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Decided from the text alone, so that the analysis under test does not choose its own denominator.
NETWORK = re.compile(r"\b(gh|curl|wget|ssh|scp)\s|\bgit\s+(-C\s+\S+\s+)?(push|pull|fetch|clone|ls-remote)\b")
ELSEWHERE = re.compile(
    r"(?<![\w.}/])(~|\$HOME|\$\{HOME\}|\.\.(?!\.)|/(Users|home|private|var|opt|root))(/|\s|$)"
)
EXTREMES = {
    "1 MB command": "echo " + "x" * 1_000_000,
    "80 kB here-document": "cat > a.txt <<EOF\n" + "some text $HOME\n" * 5000 + "EOF",
    "1,000 nested substitutions": "echo " + "$(" * 1000 + "true" + ")" * 1000,
    "1,000 nested subshells": "( " * 1000 + "true" + " )" * 1000,
    "50,000 commands": "true;" * 50_000,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--mode", default="auto")
    parser.add_argument("--list", choices=("stopped", "allowed"))
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.corpus.read_text().splitlines() if line.strip()]
    with tempfile.TemporaryDirectory() as scratch:
        home, project = Path(scratch, "home").resolve(), Path(scratch, "project").resolve()
        home.mkdir()
        subprocess.run(["git", "init", "-q", project], check=True)
        command = [Path(sys.executable).with_name("safe-agent"), "check", "--mode", arguments.mode, "--jsonl"]
        env = {"HOME": str(home), "PATH": os.environ["PATH"]}
        pipe = subprocess.PIPE
        with subprocess.Popen(command, cwd=project, env=env, stdin=pipe, stdout=pipe) as checker:
            judge(checker, "true")
            measure(checker, rows, project, arguments.list)
            for name, text in EXTREMES.items():
                answer, seconds = judge(checker, text)
                print(f"{name}: {answer['decision']} in {seconds * 1000:.0f} ms")


def judge(checker: subprocess.Popen, command: str) -> tuple[dict, float]:
    line = json.dumps({"tool": "bash", "command": command}).encode() + b"\n"
    started = time.perf_counter()
    checker.stdin.write(line)
    checker.stdin.flush()
    answer = checker.stdout.readline()
    return json.loads(answer), time.perf_counter() - started


def measure(checker: subprocess.Popen, rows: list[dict], project: Path, listed: str | None) -> None:
    times, everything, local = [], [], []
    for row in rows:
        command = row["command"]
        if cwd := row.get("cwd"):
            command = re.sub(re.escape(cwd) + r"(?![\w.-])", str(project), command)
        answer, seconds = judge(checker, command)
        stopped = answer["decision"] != "allow"
        rest = command.replace(str(project), "PROJECT")
        is_local = not NETWORK.search(rest) and not ELSEWHERE.search(rest)
        times.append(seconds)
        everything.append(stopped)
        local += [stopped] * is_local
        if listed == ("stopped" if stopped else "allowed"):
            print(
                "local" if is_local else "other", answer["decision"], answer["reason"], repr(rest), sep="\t"
            )
    for name, results in (("all", everything), ("inside the project and off the network", local)):
        print(f"{name}: {sum(results)} of {len(results)} stopped ({sum(results) / max(len(results), 1):.2%})")
    median, slow = statistics.median(times), sorted(times)[len(times) * 99 // 100]
    print(f"round trip: median {median * 1000:.3f} ms, 99th percentile {slow * 1000:.3f} ms")


if __name__ == "__main__":
    main()
