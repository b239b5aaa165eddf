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
from tests.support import Listener, git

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
