import shutil
import subprocess

import pytest

from tests.faults import rounds


def test_one_fault_of_each_kind_loses_nothing_and_leaves_nothing(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*rounds.NAMESPACES, "true"], check=False).returncode:
        pytest.skip("needs user, mount and PID namespaces")
    (folder := tmp_path / "rounds").mkdir()
    done = rounds.run(folder, range(1), capture_output=True, text=True)
    passed = [line.split()[0] for line in done.stdout.splitlines() if line.split()[1:3] == ["0", "ok"]]
    assert passed == list(rounds.KINDS), done.stdout + done.stderr
