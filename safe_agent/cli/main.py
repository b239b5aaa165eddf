"""The entry point. Each branch imports only what it needs, because imports are most of the start-up time."""

import gc
import os
import sys

from safe_agent import __version__
from safe_agent.core.errors import UserError


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print(f"safe-agent {__version__}")
        return
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    _open_streams()
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        code = 1
    except (UserError, OSError) as error:
        from safe_agent.core.text import visible

        print(f"safe-agent: {visible(str(error))}", file=sys.stderr, flush=True)
        code = 1
    os._exit(code)  # everything is closed by now, and tearing down the interpreter only takes time


def _open_streams() -> None:
    """A stream that the caller closed is opened on nothing, or the next file would get its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="replace")


def _run(words: list[str]) -> int:
    from importlib import import_module

    from safe_agent.cli.arguments import parse

    module, arguments = parse(words)
    try:
        os.getcwd()
    except FileNotFoundError:
        raise UserError("The working directory no longer exists. cd to your project.") from None
    code: int = import_module(f"safe_agent.cli.{module}").run(arguments)
    return code
