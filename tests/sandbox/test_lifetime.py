"""Starting, failing to start, and ending."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from safe_agent.core.storage import Home
from safe_agent.sandbox.backend import SetupFailed
from safe_agent.sandbox.diagnosis import diagnose
from safe_agent.sandbox.doctor import checks
from safe_agent.sandbox.probe import probe
from safe_agent.sandbox.uncontained import Uncontained
from tests.sandbox.support import bash, processes_marked, staged_only
from tests.support import SAFE_AGENT, call, until, write_files

REFUSED = "bwrap: setting up uid map: Permission denied"


def test_doctor_proves_containment(project):
    [(ok, _, detail)] = checks(project)
    assert ok, detail
    assert "passed its check" in detail


async def test_the_probe_fails_a_back_end_that_contains_nothing(tmp_path):
    with pytest.raises(
        SetupFailed, match=r"(?s)outside could be read.*hidden file.*network could be reached"
    ):
        await probe(Uncontained(tmp_path), shutil.which("bash"), tmp_path / "probe", None)


@pytest.mark.parametrize(
    ("files", "error", "fix"),
    [
        ({"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}, REFUSED, "apparmor_parser"),
        (
            {".dockerenv": ""},
            "bwrap: Can't mount proc on /newroot/proc: Operation not permitted",
            "--security-opt",
        ),
        (
            {"proc/sys/user/max_user_namespaces": "0\n"},
            "Creating new namespace failed",
            "max_user_namespaces",
        ),
        ({".dockerenv": ""}, "bwrap: Unknown option --disable-userns", "0.8 or newer"),
        ({}, REFUSED, "--sandbox off"),
    ],
)
def test_each_cause_has_its_own_fix(tmp_path, files, error, fix):
    write_files(tmp_path, files)
    assert fix in diagnose(error, "/usr/bin/bwrap", tmp_path)


@staged_only
@pytest.mark.parametrize(
    ("bwrap", "said"), [("", "apt install bubblewrap"), (f"echo {REFUSED} >&2", REFUSED)]
)
async def test_without_containment_nothing_runs(root, tmp_path, monkeypatch, start_runtime, bwrap, said):
    (tmp_path / "bin").mkdir()
    if bwrap:
        (tmp_path / "bin/bwrap").write_text(f"#!/bin/sh\n{bwrap}")
        (tmp_path / "bin/bwrap").chmod(0o755)
    working = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    runtime = await start_runtime(mode="yolo")
    assert said in (await bash(runtime, "echo > made")).text
    assert runtime.state.containment == "none"
    assert not (root / "made").exists()
    monkeypatch.setenv("PATH", working)
    runtime.sandbox.start()
    assert (await bash(runtime, "echo fixed")).text == "fixed"
    assert runtime.sandbox.stages


@pytest.mark.skipif(os.getuid() != 0 or sys.platform != "linux", reason="only root can give a folder away")
async def test_where_an_overlay_cannot_work_commands_are_judged_and_run_direct(root, start_runtime, listener):
    os.chown(root, -1, 54321)
    runtime = await start_runtime()
    assert (await bash(runtime, "touch made")).status == "denied"
    assert [question.diffs for question in listener.questions] == [()]
    assert (runtime.state.containment, runtime.sandbox.stages) == ("bubblewrap", False)
    assert not (root / "made").exists()


@staged_only
async def test_a_killed_sandbox_is_replaced(start_runtime):
    runtime = await start_runtime(mode="auto")
    await bash(runtime, "sleep 300", background=True, timeout=0.05)
    outer = (await runtime.sandbox.backend())._keeper.pid
    os.kill(int(Path(f"/proc/{outer}/task/{outer}/children").read_text()), signal.SIGKILL)
    assert "was stopped" in (await call(runtime, "job", id=1, action="wait")).text
    await until(lambda: not runtime.sandbox._backend.alive)
    assert (await bash(runtime, "echo again")).text == "again"


@pytest.mark.parametrize("sandbox", ["auto", "off"])
async def test_no_process_outlives_a_killed_app(root, tmp_path, sandbox):
    line = f"!(exec -a {tmp_path}/child sleep 300) & wait"
    with subprocess.Popen(
        [SAFE_AGENT, "--mode=yolo", "--sandbox", sandbox, "-p", line], stdin=subprocess.DEVNULL
    ) as app:
        try:
            await until(lambda: processes_marked(f"{tmp_path}/child") or app.poll() is not None)
            assert app.poll() is None
        finally:
            app.kill()
    await until(lambda: not processes_marked(f"{tmp_path}/child"))
    if sandbox == "auto" and shutil.which("bwrap"):
        await until(lambda: not list((Home().state / "scratch").glob("[!.]*")))
