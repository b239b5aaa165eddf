"""`safe-agent doctor`: what works on this machine, and the fix for what does not."""

import asyncio
import platform
from argparse import Namespace
from collections.abc import Iterator

from safe_agent import __version__
from safe_agent.cli.assembly import builder, open_project
from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program
from safe_agent.core.project import Project
from safe_agent.core.text import visible
from safe_agent.model import doctor as model
from safe_agent.sandbox import doctor as sandbox
from safe_agent.ui.print_mode import Printer

Check = tuple[bool, str, str]

_PROGRAMS = (("rg", "ripgrep", "grep and find"), ("git", "git", "telling saved work from unsaved"))


def run(arguments: Namespace) -> int:
    print(f"safe-agent {__version__}, Python {platform.python_version()}, {platform.system()}")
    healthy = True
    for ok, name, detail in _checks(arguments):
        healthy = healthy and ok
        detail = visible(detail).replace("\n", "\n" + " " * 19)
        print(f"{'ok' if ok else 'FIX':<4} {name:<13} {detail}", flush=True)
    return 0 if healthy else 1


def _checks(arguments: Namespace) -> Iterator[Check]:
    try:
        project = open_project(arguments)
    except UserError as error:
        yield False, "settings", str(error)
        return
    if arguments.stop_worker:
        model.stop_warm_worker(project.home)
    yield True, "settings", str(project.home.config_file)
    yield True, "project", f"{project.root} ({'trusted' if project.trust.trusted else 'not trusted'})"
    yield asyncio.run(_rules(project, arguments))
    for program, package, use in _PROGRAMS:
        found = find_program(program, project.root)
        yield bool(found), package, found or f"Needed for {use}. Install the package `{package}`."
    yield from sandbox.checks(project)
    yield from model.checks(project)


async def _rules(project: Project, arguments: Namespace) -> Check:
    try:
        runtime = builder(project, arguments)(Printer("text"))
        try:
            await runtime.load_gates()
        finally:
            await runtime.close()
    except UserError as error:
        return False, "rules", str(error)
    return True, "rules", f"they load; the mode is {project.state.mode}"
