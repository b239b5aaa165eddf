"""What can be checked of extras/searxng without a Docker engine."""

import re
import shutil
import subprocess
from pathlib import Path

import yaml

PACKAGE = Path(__file__).parents[2] / "extras" / "searxng"


def test_the_secret_is_generated_once_and_kept_private(tmp_path):
    script, secrets = shutil.copy(PACKAGE / "init.sh", tmp_path), []
    for _ in range(2):
        subprocess.run([script], check=True, capture_output=True)
        secrets.append((tmp_path / ".env").read_text())
    assert secrets[0] == secrets[1] and re.fullmatch(r"SEARXNG_SECRET=[0-9a-f]{64}", secrets[0].strip())
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0


def test_the_server_is_on_loopback_with_json():
    (port,) = yaml.safe_load((PACKAGE / "compose.yaml").read_text())["services"]["searxng"]["ports"]
    assert port.startswith("127.0.0.1:")
    assert "json" in yaml.safe_load((PACKAGE / "settings.yml").read_text())["search"]["formats"]
