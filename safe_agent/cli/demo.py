"""`safe-agent demo`: a scripted model meets the real gates and the real sandbox, in a scratch project."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from safe_agent.cli.assembly import builder, open_project, require_terminal
from safe_agent.cli.demo_script import FILES, NOTES, TASK, ScriptedModel
from safe_agent.core.errors import UserError
from safe_agent.core.events import Event, MessageAdded, ToolFinished, ToolStarted
from safe_agent.core.messages import AssistantMessage
from safe_agent.core.programs import find_program
from safe_agent.core.text import visible
from safe_agent.core.verdicts import Answer, Question
from safe_agent.ui.print_mode import EXIT_CODES, Printer, question_as_text, run_print


class ScriptedUser(Printer):
    """Tells the story on stderr. It approves a change unless that deletes something."""

    def emit(self, event: Event) -> None:
        super().emit(event)
        match event:
            case MessageAdded(AssistantMessage(text=text, tool_calls=calls)) if calls:
                _tell(f"\n{text}")
            case ToolStarted(call, title):
                _tell(f"> {call.name} {title}")
            case ToolFinished(result) if result.status != "denied":
                _tell(result.text, "    ")

    async def ask(self, question: Question) -> Answer:
        allowed = all(diff.change.kind != "deleted" for diff in question.diffs)
        _tell(f"{question_as_text(question)}\nScripted answer: {'yes' if allowed else 'no'}", "  | ")
        return Answer(allowed)


def run(arguments: Namespace) -> int:
    if not arguments.print:
        require_terminal(arguments)
    with tempfile.TemporaryDirectory(prefix="safe-agent-demo-") as scratch:
        os.environ["SAFE_AGENT_HOME"] = str(Path(scratch, "settings"))
        os.chdir(_make_project(Path(scratch, "shop")))
        project = open_project(arguments, interactive=not arguments.print)
        build = builder(project, arguments, ScriptedModel(interactive=not arguments.print))
        project.settings.model.name = ScriptedModel.NAME
        if arguments.print:
            code = run_print(build, ScriptedUser(arguments.output_format or "text"), TASK)
            return 0 if code == EXIT_CODES["denied"] else code  # here the denials are the point

        from safe_agent.ui.app import run_tui

        return run_tui(project, build, TASK)


def _make_project(root: Path) -> Path:
    git = find_program("git", root)
    if git is None:
        raise UserError("The demo needs git. Install it and try again.")
    root.mkdir()
    for name, text in FILES.items():
        (root / name).write_text(text)
    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Open the shop"]):
        subprocess.run([git, *command], cwd=root, env={}, check=True, capture_output=True)
    (root / NOTES).write_text("Ideas for the spring sale. Not in git: this is the only copy.\n")
    return root


def _tell(text: str, margin: str = "") -> None:
    print("\n".join(margin + line for line in visible(text).split("\n")), file=sys.stderr, flush=True)
