"""Random lines: the analysis never crashes, and real bash agrees with its proofs."""

import os
import random
import subprocess
from pathlib import Path

from safe_agent.shell.analysis import analyse
from safe_agent.shell.dangers import KINDS
from safe_agent.shell.parts import names
from safe_agent.shell.wrappers import WRAPPERS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "3000"))
SYNTAX = [
    *sorted(names("; & && || | ( ) $( ` ' \" \\ # { } ${a:- ${a $a a= <<E <<'E' <<-E E <<< < > >& 2 - <(")),
    *sorted(names("! [ ] $' $ = , $(( ))")),
    *["\n", "\nE\n", "\\\n", "\\ ", "\t", "\r", " ", " ", " ", "if ", "; then ", "; fi", " ]", "é"],
]


def test_no_line_crashes_the_analysis():
    chance = random.Random(1)
    examples = [word for rows in KINDS.values() for _, _, example in rows for word in example.split()]
    words = sorted(names("xargs find -exec sh -c cd printf echo cat -- - ~a * {a,b} python -m \0 \ud800"))
    words += [*WRAPPERS.programs, "$'\\777\\u0000'", "{1..999}", '""']
    for _ in range(ROUNDS):
        pieces = (
            chance.choice(chance.choice((SYNTAX, words, examples))) for _ in range(chance.randint(1, 9))
        )
        analysis = analyse(chance.choice((" ", " ", "")).join(pieces), Path("/project"))
        assert all(path.is_absolute() for path in (*analysis.reads, *analysis.writes))
        assert analysis.parsed or not analysis.read_only


def test_bash_runs_no_command_in_a_line_that_is_proved_read_only(tmp_path):
    """The only program that these lines can reach is `mark`, which leaves a file in the scratch folder."""
    (tmp_path / "mark").write_text("#!/bin/sh\n: > marked\n")
    (tmp_path / "mark").chmod(0o755)
    chance, proved = random.Random(2), 0
    for _ in range(ROUNDS * 4):
        pieces = [chance.choice([*SYNTAX, "echo ", "echo "]) for _ in range(chance.randint(1, 6))]
        pieces.insert(chance.randint(1, len(pieces)), chance.choice(("mark", "mark ", "$(mark)", "`mark`")))
        line = chance.choice(("echo ", "echo ", "echo a", "[ a ", "a=", "echo <<E")) + "".join(pieces)
        if analyse(line, tmp_path).read_only:
            proved += 1
            command, env = ["/bin/bash", "-c", line], {"PATH": str(tmp_path)}
            subprocess.run(command, cwd=tmp_path, env=env, input=b"", capture_output=True, timeout=20)
            assert sorted(os.listdir(tmp_path)) == ["home", "mark"], line
    assert proved > ROUNDS // 20
