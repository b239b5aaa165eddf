"""`safe-agent undo` and `safe-agent redo`: the slash commands, from the shell."""

import sys
from argparse import Namespace

from safe_agent.cli.assembly import builder, open_project
from safe_agent.core.text import visible
from safe_agent.core.verdicts import Answer, Question
from safe_agent.ui.print_mode import Printer, question_as_text, run_print


class Prompter(Printer):
    """Asks on the terminal before the user's own later edits are overwritten."""

    async def ask(self, question: Question) -> Answer:
        print(visible(question_as_text(question)), "[y/N] ", end="", file=sys.stderr, flush=True)
        return Answer(sys.stdin.readline().strip().lower() in ("y", "yes"))


def run(arguments: Namespace) -> int:
    printer = Prompter("text") if sys.stdin.isatty() else Printer("text")
    line = f"/{arguments.subcommand} {'force' if arguments.force else ''}"
    return run_print(builder(open_project(arguments), arguments), printer, line)
