"""Reaching a model worker: a fork of the warm one where that is on, and else a new process."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path

from safe_agent.core.project import find_root
from safe_agent.core.settings import Settings
from safe_agent.core.storage import Home, locked, private_folder, sha256

# Left alone, litellm loads a `.env` and downloads price tables and tokenizers.
OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "HF_HUB_OFFLINE": "1",
}

# All that a waiting worker keeps of the caller's environment: what Python needs to find its files.
_INHERITED = ("HOME", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONPYCACHEPREFIX", "LD_LIBRARY_PATH")


def prestart(home: Home, settings: Settings) -> socket.socket | None:
    """Let the worker get ready while the rest of the program starts. The result is for `Project.worker`."""
    try:
        return connect(home, settings)
    except OSError:
        return None  # the first request tries again, and reports it


def keeps_warm(settings: Settings) -> bool:
    return settings.keep_warm > 0 and os.environ.get("CI", "").lower() not in ("true", "1")


def connect(home: Home, settings: Settings) -> socket.socket:
    """A connection to a worker for this run alone. The worker ends when it is closed."""
    if keeps_warm(settings):
        with suppress(OSError):  # a folder that cannot hold a socket costs only the speed
            return _connect_warm(socket_path(home, settings), settings.keep_warm)
    ours, theirs = socket.socketpair()
    with theirs:
        _spawn(theirs)
    return ours


def socket_folder(home: Home) -> Path:
    """Inside the state folder, which no sandbox shows."""
    return home.state / "worker"


def socket_path(home: Home, settings: Settings) -> Path:
    """Named for the code and the network that the worker has, so that a stale one is never reached."""
    here, litellm = Path(__file__).parent, PathFinder.find_spec("litellm")
    files = [*here.glob("*.py"), *here.parent.glob("core/*.py"), Path((litellm and litellm.origin) or here)]
    facts = [sys.executable, os.uname().nodename, settings.keep_warm]
    facts += sorted((str(file), file.stat().st_mtime_ns) for file in files)
    with suppress(OSError):
        facts.append(os.readlink("/proc/self/ns/net"))
    return socket_folder(home) / f"{sha256(ascii(facts).encode())[:12]}.sock"


def dial(path: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(1)
    try:
        with _address(path) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        return None
    return connection


def _connect_warm(path: Path, seconds: float) -> socket.socket:
    if connection := dial(path):
        return connection
    with locked(private_folder(path.parent) / "start"):
        if connection := dial(path):
            return connection
        path.parent.chmod(0o700)
        path.unlink(missing_ok=True)
        # Listening before the worker exists lets runs queue up while it imports.
        with socket.socket(socket.AF_UNIX) as listener, _address(path) as address:
            listener.bind(address)
            path.chmod(0o600)
            listener.listen()
            connection = socket.socket(socket.AF_UNIX)
            connection.connect(address)
            _spawn(listener, str(path), str(path.stat().st_ino), str(seconds))
    return connection


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address holds about 100 bytes. On Linux, an open folder gives any path a short name."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}" if sys.platform == "linux" else str(path)
    finally:
        os.close(folder)


def _spawn(channel: socket.socket, *arguments: str) -> None:
    import subprocess
    import threading

    # A module that the project holds must never be imported beside the keys.
    folders = filter(Path.is_absolute, map(Path, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    search = [str(f) for f in folders if not f.resolve().is_relative_to(find_root(Path.cwd()))]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "safe_agent.model.worker", *arguments],
        stdin=channel.fileno(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env=environment | OFFLINE | {"PYTHONPATH": os.pathsep.join(search), "PYTHONUTF8": "1"},
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
