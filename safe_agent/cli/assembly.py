"""From parsed arguments to the parts of a run."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from safe_agent.agent.options import LATEST, Options
from safe_agent.core.project import Project
from safe_agent.core.settings import load_settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home

if TYPE_CHECKING:
    from safe_agent.agent.runtime import Runtime
    from safe_agent.core.protocols import Frontend, Model


def open_project(arguments: Namespace, interactive: bool = False) -> Project:
    given, home = vars(arguments), Home()
    settings = load_settings(home.config_file)
    settings.model.override(given.get("model") or "", given.get("api_base") or "")
    settings.sandbox.mode = given.get("sandbox") or settings.sandbox.mode
    state = State(given.get("mode") or settings.permissions.mode, interactive)
    state.budget_usd = given.get("max_cost", 0)
    return Project(Path.cwd(), home, settings, state, given.get("trust", False))


def builder(
    project: Project, arguments: Namespace, scripted: Model | None = None
) -> Callable[[Frontend], Runtime]:
    """The heavy imports wait until it is called, which the TUI does after it has drawn itself."""
    given = vars(arguments)
    options = Options(
        allow=tuple(given.get("allow", ())),
        deny=tuple(given.get("deny", ())),
        mode=given.get("mode"),
        max_turns=given.get("max_turns", 0),
        session=given.get("resume") or (LATEST if given.get("latest") else ""),
    )

    def build(frontend: Frontend) -> Runtime:
        from safe_agent.agent.runtime import Runtime

        return Runtime(project, frontend, options, scripted)

    return build


def require_terminal(arguments: Namespace) -> None:
    if arguments.output_format:
        arguments.error("--output-format needs --print")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        arguments.error("the interface needs a terminal; add --print to run from a script or a pipe")
