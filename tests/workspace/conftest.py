import pytest

from safe_agent.workspace.workspace import Workspace
from tests.workspace.support import Bench, open_project


@pytest.fixture
def open_workspace(root):
    opened = []

    def open_one(folder=root, settings=None):
        opened.append(Workspace(open_project(folder, settings)))
        return opened[-1]

    yield open_one
    for workspace in opened:
        workspace.close()


@pytest.fixture
async def open_bench(root):
    opened = []

    def open_one(folder=root, settings=None, mode="auto"):
        opened.append(Bench(folder, settings, mode))
        return opened[-1]

    yield open_one
    for bench in opened:
        await bench.close()
