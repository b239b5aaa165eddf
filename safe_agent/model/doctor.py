"""What `safe-agent doctor` says about the model and the warm worker. It contacts no provider."""

from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.storage import Home
from safe_agent.model.endpoints import Endpoints
from safe_agent.model.launch import dial, keeps_warm, socket_folder


def checks(project: Project) -> list[tuple[bool, str, str]]:
    try:
        endpoint = Endpoints(project.home, project.settings.model).first()
        model = (True, "model", ", with ".join(filter(None, (endpoint.model, endpoint.key_source))))
    except UserError as error:
        model = (False, "model", str(error))
    if _waiting(project.home):
        worker = "waiting, with no key or conversation; `safe-agent doctor --stop-worker` stops it"
    elif keeps_warm(project.settings):
        worker = f"none now; one waits for {project.settings.keep_warm:g} s after each run"
    else:
        worker = "off (keep_warm = 0, or CI=true)"
    return [model, (True, "warm worker", worker)]


def stop_warm_worker(home: Home) -> bool:
    """Whether one was waiting. It ends when it sees its socket gone; runs in progress go on."""
    waiting = _waiting(home)
    for path in _sockets(home):
        path.unlink(missing_ok=True)
    return waiting


def _sockets(home: Home) -> list[Path]:
    return list(socket_folder(home).glob("*.sock"))


def _waiting(home: Home) -> bool:
    for connection in filter(None, map(dial, _sockets(home))):
        connection.close()
        return True
    return False
