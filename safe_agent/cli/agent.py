"""`safe-agent [PROMPT]` and `safe-agent --print PROMPT`."""

from argparse import Namespace

from safe_agent.cli.assembly import builder, open_project, require_terminal
from safe_agent.core.errors import UserError


def run(arguments: Namespace) -> int:
    line = " ".join(arguments.prompt).strip()
    if arguments.latest and arguments.resume is not None:
        arguments.error("choose one of --continue and --resume")
    if arguments.resume == "" and (line or arguments.print):
        arguments.error("--resume needs an ID here; `safe-agent -p /resume` lists them")
    return _print(arguments, line) if arguments.print else _interface(arguments, line)


def _interface(arguments: Namespace, line: str) -> int:
    require_terminal(arguments)
    project = open_project(arguments, interactive=True)

    from safe_agent.ui.app import run_tui

    return run_tui(project, builder(project, arguments), "/resume" if arguments.resume == "" else line)


def _print(arguments: Namespace, line: str) -> int:
    from safe_agent.model.launch import prestart

    problem = ""
    try:
        project = open_project(arguments)
        if not line.startswith(("/", "!")):
            project.worker = prestart(project.home, project.settings)
    except UserError as error:
        problem = str(error)

    from safe_agent.ui.print_mode import Printer, read_piped, run_print

    printer = Printer(arguments.output_format or "text")
    if problem:
        return printer.fail(problem)
    piped = read_piped()
    if not line and not piped:
        arguments.error("--print needs a PROMPT, or piped input")
    return run_print(builder(project, arguments), printer, line, piped)
