"""Random lines: the analysis never crashes, and real bash agrees with its proofs."""

import os
import random
import subprocess
from pathlib import Path

from safe_agent.shell.analysis import analyse, is_plain_line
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


def test_bash_finds_the_same_commands_and_words_in_a_plain_line(tmp_path):
    """No program can be found, so bash hands each command to a function that writes its words down."""
    chance, plain = random.Random(3), 0
    record = 'command_not_found_handle() { printf "%s\\1" "$@" $\'\\2\' >> "$LOG.$BASHPID"; }\n'
    likely = [
        "a",
        "-b",
        "1",
        " ",
        " ",
        " ",
        "\n",
        ";",
        "&&",
        "|",
        "'c d'",
        '"e;"',
        "''",
        "2>&1",
        ">/dev/null",
        "==",
    ]
    for number in range(ROUNDS):
        pieces = (chance.choice(chance.choice((likely, likely, SYNTAX))) for _ in range(chance.randint(1, 7)))
        line = "a " + "".join(pieces)
        analysis = analyse(line, tmp_path)
        if analysis.provable and is_plain_line(line):
            plain += 1
            env = {"PATH": str(tmp_path), "LOG": str(tmp_path / str(number))}
            subprocess.run(["/bin/bash", "-c", record + line], cwd=tmp_path, env=env, capture_output=True)
            logged = "".join(log.read_text() for log in tmp_path.glob(f"{number}.*"))
            ran = [command.split("\1")[:-1] for command in logged.split("\2\1")[:-1]]
            assert all(words in [part.words for part in analysis.parts] for words in ran), line
    assert plain > ROUNDS // 20
