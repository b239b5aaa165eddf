"""One warm worker serves these tests, so that litellm is imported once. Each client gets its own fork."""

import shutil

import pytest

from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from safe_agent.model import client, launch
from tests.loopback_model import LoopbackModel


@pytest.fixture(scope="session")
def worker_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worker")
    yield folder
    shutil.rmtree(folder)  # which stops the worker


@pytest.fixture
def shared_worker(worker_folder, monkeypatch):
    monkeypatch.delenv("CI")
    monkeypatch.setattr(launch, "socket_folder", lambda home: worker_folder)
    waits = {kind: tuple(wait / 100 for wait in waits) for kind, waits in client.RETRY_WAITS.items()}
    monkeypatch.setattr(client, "RETRY_WAITS", waits)


@pytest.fixture
def server():
    with LoopbackModel() as served:
        yield served


@pytest.fixture
async def connect(root, server, shared_worker):
    """Make a client for a model at `server`. Its project is `.project`."""
    clients = []

    def make(model="openai/mock", **settings):
        project = Project(root, Home(), Settings(), State())
        server.configure(project.settings, model)
        for name, value in settings.items():
            setattr(project.settings.model, name, value)
        clients.append(client.ModelClient(project))
        clients[-1].project = project
        return clients[-1]

    yield make
    for made in clients:
        await made.close()
