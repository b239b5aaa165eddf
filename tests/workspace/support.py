"""A workspace with the real sandbox, but without gates."""

import os
import stat
import sys
from pathlib import Path

import pytest

from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.workspace.workspace import Workspace

SEEDS = range(int(os.environ.get("PYTEST_SEEDS", 3)))  # of the property tests

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces and overlay mounts")


def open_project(folder, settings=None, mode="auto"):
    return Project(Path(folder), Home(), settings or Settings(), State(mode))


class Bench:
    def __init__(self, folder, settings=None, mode="auto"):
        from safe_agent.sandbox.sandbox import Sandbox
        from safe_agent.sandbox.shell import Shell

        project = open_project(folder, settings, mode)
        self.workspace = Workspace(project)
        self.history, self.facts = self.workspace.history, self.workspace.facts
        self.sandbox = Sandbox(project, self.workspace)
        self._shell = Shell(project, self.workspace, self.sandbox)
        self.output = ""

    async def stage(self, command, outside=()):
        from safe_agent.sandbox.shell import Order

        async def refuse(effect):
            return "no"

        await self.sandbox.ready()
        result = await self._shell.staged(Order(command, 120, False, (), outside, refuse, lambda text: None))
        self.output = result.text
        assert not result.failed, result.text
        return result.changes

    async def run(self, command, outside=()):
        changes = await self.stage(command, outside)
        summary = {change.path: change for change in changes.summary()}
        self.workspace.land(changes)
        return summary

    async def judge(self, command):
        changes = await self.stage(command)
        facts = self.facts(changes)
        self.workspace.discard(changes)
        return facts

    async def close(self):
        await self.sandbox.close()
        self.workspace.close()


def undo(workspace, overwrite=()):
    history = workspace.history
    history.reverse(history.plan_undo([history.turns()[-1].turn]), overwrite)


def redo(workspace):
    workspace.history.reverse(workspace.history.plan_redo())


def names(findings):
    return sorted({finding.path.name for finding in findings})


def snapshot(folder):
    """Every path's kind, mode and content."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
            found[str(path.relative_to(folder))] = (stat.filemode(mode), content)
    return found
