import pytest

from tests.workspace.faults import in_own_namespace
from tests.workspace.support import linux_only

pytestmark = linux_only


@pytest.mark.parametrize("where", ["beside", "disk"], ids=["one file system", "two file systems"])
def test_a_kill_at_any_point_leaves_all_or_nothing(tmp_path, where):
    ends = in_own_namespace(tmp_path / "disk", f"print(kills(Path('{tmp_path / where}'), 20))")
    assert "finished" in ends and "rolled back" in ends


@pytest.mark.parametrize("full", ["project", "store", "both"])
def test_a_full_disk_leaves_all_or_nothing(tmp_path, monkeypatch, full):
    disk = tmp_path / "disk"
    monkeypatch.setenv("SAFE_AGENT_HOME", str((tmp_path if full == "project" else disk) / "own"))
    projects = (tmp_path if full == "store" else disk) / "projects"
    ends = in_own_namespace(disk, f"print(full_disk(Path('{projects}'), Path('{disk}')))")
    assert "refused" in ends and "landed" in ends
