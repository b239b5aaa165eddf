"""The start-up check: a command tries each wall of the sandbox, against canaries of our own."""

import os
import socket
from collections.abc import Sequence
from pathlib import Path

from safe_agent.core.effects import ReachHost
from safe_agent.core.messages import Record
from safe_agent.sandbox.backend import Backend, SetupFailed, View
from safe_agent.sandbox.execution import Execution
from safe_agent.sandbox.output import Output

_SECONDS = 30
_WALLS = """
exec 2>/dev/null
read -r _ <"$1" && echo "a file outside could be read"
echo changed >>"$1"
read -r _ <"$2" && echo "a hidden file could be read"
: 3<>"/dev/tcp/127.0.0.1/$3" && echo "the machine's network could be reached"
[[ $(<"/proc/self/status") =~ CapEff:.0*[1-9a-f] ]] && echo "it had capabilities"
exec 2>&1
"""
# Replacing a folder needs extended attributes, which some file systems lack.
_STAGING = "rm -r .safe-agent-probe && mkdir .safe-agent-probe || exit\n"
_PASSED = "contained"


class _Overlay(Record):
    target: Path
    upper: Path
    work: Path
    lowers: Sequence[Path]


async def probe(backend: Backend, bash: str, folder: Path, staged: Path | None) -> None:
    """Raises `SetupFailed`. `folder` is empty. With `staged`, an overlay on that folder must work too."""
    if staged and staged.stat().st_gid != os.getgid():  # the namespace maps one user and one group
        raise SetupFailed("the project belongs to another group, whose files an overlay cannot change")
    outside, hidden, marker = folder / "outside", folder / "shown/hidden", folder / "lower/.safe-agent-probe"
    for path in (hidden.parent, marker, folder / "upper", folder / "work"):
        path.mkdir(parents=True)
    for path in (outside, hidden):
        path.write_text("canary\n")
    layers = [_Overlay(staged, folder / "upper", folder / "work", (marker.parent, staged))] if staged else []
    view = View(staged or hidden.parent, layers, readable=[hidden.parent], hidden=[hidden])
    script = f"{_WALLS}{_STAGING if staged else ''}echo {_PASSED}"
    with socket.create_server(("127.0.0.1", 0)) as server:
        argv = (bash, "-c", script, "probe", str(outside), str(hidden), str(server.getsockname()[1]))
        execution = Execution(
            backend, argv, {"PATH": os.environ.get("PATH", os.defpath)}, view, Output(), _refuse, ()
        )
        try:
            await execution.wait(_SECONDS)
        finally:
            await execution.stop()
    if (said := execution.output.text()) != _PASSED:
        raise SetupFailed(said.removesuffix(_PASSED).strip() or "the check did not finish")
    if outside.read_text() != "canary\n" or not marker.is_dir():
        raise SetupFailed("a file outside could be changed")


async def _refuse(effect: ReachHost) -> str:
    return "The start-up check has no use for the network."
