import pytest

from safe_agent.agent.options import Options
from safe_agent.agent.runtime import Runtime
from safe_agent.core.project import Project
from safe_agent.core.settings import Settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home
from tests.support import ScriptedModel


@pytest.fixture
async def load(root, listener):
    """A runtime whose rules are loaded but which is not started, as `safe-agent check` has it."""
    loaded = []

    async def build(mode="ask", settings=None, trust=False, cwd=root, **options):
        project = Project(cwd, Home(), settings or Settings(), State(mode, interactive=True), trust)
        loaded.append(Runtime(project, listener, Options(**options), ScriptedModel()))
        await loaded[-1].permission.reload()
        return loaded[-1]

    yield build
    for runtime in loaded:
        await runtime.close()
