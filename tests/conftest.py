"""Every test gets a scratch HOME, a clean environment and an empty project."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from tests.support import Listener, ScriptedModel, git

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    clean = {"HOME": home, "PATH": path, "LANG": "C.UTF-8", "TERM": "xterm-256color", "CI": "true"}
    for name, value in clean.items():
        monkeypatch.setenv(name, str(value))
    return home


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty project folder without git, which is also the working directory."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def repo(root):
    """`root` as a git repository with one commit, of README.md."""
    (root / "README.md").write_text("hello\n")
    git(root, "init", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    return root


@pytest.fixture
def project(root):
    return Project(root, Home(), Settings(), State(interactive=True))


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
async def start_runtime(root, listener):
    """Start a real runtime in the working directory, with `listener` as its front end.

    `replies` scripts the model (see `ScriptedModel`). With `server`, a `LoopbackModel`, requests go through
    litellm instead. Other keywords are `Options`.
    """
    from safe_agent.agent.options import Options
    from safe_agent.agent.runtime import Runtime

    started = []

    async def start(
        mode="ask", replies=(), settings=None, trust=False, server=None, frontend=None, **options
    ):
        settings = settings or Settings()
        if server:
            server.configure(settings)
        project = Project(Path.cwd(), Home(), settings, State(mode, interactive=True), trust)
        scripted = None if server else ScriptedModel(replies)
        started.append(Runtime(project, frontend or listener, Options(**options), scripted))
        await started[-1].start()
        return started[-1]

    yield start
    for runtime in started:
        await runtime.close()
