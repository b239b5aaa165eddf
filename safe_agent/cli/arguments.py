"""The command line's grammar."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter

from safe_agent import __version__

_MODES = ("read-only", "ask", "auto", "yolo")

SUBCOMMANDS = {
    "check": "say what the gates would decide about a command; it is not run",
    "scan": "scan files for prompt injection",
    "undo": "take back the last turn's changes in this project",
    "redo": "bring back what undo took",
    "doctor": "check the sandbox, the model and the settings",
    "demo": "watch a scripted model meet the real gates; needs no key",
    "completion": "print a completion script for your shell",
}

_EXAMPLES = """\
examples:
  safe-agent                                 open the terminal interface here
  safe-agent --continue                      go on with the last session
  safe-agent -p --mode auto "fix the tests"  run unattended, print the result
  git diff | safe-agent -p "review this"     add piped input to the prompt
  safe-agent --model ollama/qwen3            use a local model
  safe-agent check "git push --force"        see what would be asked, and why

exit codes:
  0 done, 1 error, 2 usage, 3 a call was denied, 4 a limit, 130 interrupted"""


def parse(words: list[str]) -> tuple[str, Namespace]:
    """The module of `safe_agent.cli` that does the work, and its arguments."""
    words = [os.fsencode(word).decode(errors="replace") for word in words]
    name = words[0] if words and words[0] in SUBCOMMANDS else ""
    parser = build_parser(name)
    arguments = parser.parse_intermixed_args(words[1:] if name else words)
    arguments.error = parser.error
    return {"": "agent", "undo": "undo", "redo": "undo"}.get(name, name), arguments


def build_parser(name: str) -> ArgumentParser:
    if not name:
        return _agent_parser()
    parser = ArgumentParser(f"safe-agent {name}", description=f"{SUBCOMMANDS[name].capitalize()}.")
    parser.set_defaults(subcommand=name)
    add = parser.add_argument
    match name:
        case "check":
            add("command", nargs="?", metavar="COMMAND", help="a shell command line, quoted")
            add("--jsonl", action="store_true", help='read {"tool":"bash","command":...} lines from stdin')
            _add_policy(parser)
        case "scan":
            add("paths", nargs="+", metavar="PATH", help="files or folders")
            add("--json", action="store_true", help="print one JSON object for each file")
        case "undo" | "redo":
            add("--force", action="store_true", help="overwrite later edits without asking; they are kept")
        case "doctor":
            add("--stop-worker", action="store_true", help="stop the model worker that is kept warm")
        case "demo":
            _add_output(parser)
        case "completion":
            add("shell", choices=("bash", "zsh", "fish"))
    return parser


def _agent_parser() -> ArgumentParser:
    commands = "".join(f"  {name:<12}{summary}\n" for name, summary in SUBCOMMANDS.items())
    parser = ArgumentParser(
        "safe-agent",
        usage="safe-agent [OPTIONS] [PROMPT]\n       safe-agent COMMAND [--help]",
        description="A coding agent that you can leave alone with your project.",
        epilog=f"commands:\n{commands}\n{_EXAMPLES}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("prompt", nargs="*", metavar="PROMPT", help="a task, a /command or a !command")
    _add_output(parser)
    add("--model", metavar="PROVIDER/NAME", help="the model, as litellm names it")
    add("--api-base", metavar="URL", help="the model's endpoint")
    add("-c", "--continue", action="store_true", dest="latest", help="go on with the last session")
    add("-r", "--resume", nargs="?", const="", metavar="ID", help="go on with this session, or pick one")
    _add_policy(parser)
    add("--max-turns", type=_whole_number, default=0, metavar="N", help="stop after N model replies")
    add("--max-cost", type=_amount, default=0, metavar="USD", help="stop once this much is spent")
    add("--version", action="version", version=f"safe-agent {__version__}")
    return parser


def _add_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-p", "--print", action="store_true", help="run without the interface and print the result"
    )
    parser.add_argument("--output-format", choices=("text", "json", "stream-json"), help="for --print")


def _add_policy(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--mode", choices=_MODES, help="how much is done without asking (default: ask)")
    add("--allow", action="append", default=[], metavar="RULE", help="such as 'Bash(pytest:*)'; repeatable")
    add("--deny", action="append", default=[], metavar="RULE", help="such as 'Read(private/**)'; repeatable")
    add("--trust", action="store_true", help="load the project's own rules and resources for this run")
    add(
        "--sandbox", choices=("auto", "off"), help="off: something else, such as a container, is the boundary"
    )


def _whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _amount(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not an amount above 0, such as 2.50")
