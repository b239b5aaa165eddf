"""The installed command in a real terminal: how it starts and how it ends."""

import os
import re
import signal
import subprocess
import sys

import pytest

from tests.loopback_model import LoopbackModel
from tests.support import SAFE_AGENT, write_files
from tests.ui.pseudo_terminal import PseudoTerminal

pytestmark = pytest.mark.usefixtures("root")


def test_a_draft_goes_through_the_users_editor_to_the_model_and_the_exit_says_how_to_resume(monkeypatch):
    monkeypatch.setenv("EDITOR", 'sh -c \'echo " and more" >> "$0"\'')
    with LoopbackModel(["Pong"]) as server, PseudoTerminal([SAFE_AGENT, *server.flags()]) as terminal:
        terminal.expect("permission")
        terminal.type("\x1b[200~one\rtwo\x1b[201~\x07")
        terminal.expect("and more")
        terminal.type("\r")
        terminal.expect("Pong")
        terminal.type("/quit\r")
        assert terminal.exit_code() == 0
        assert server.requests[0].user_texts == ["one\ntwo and more"]
        assert re.search(rb"safe-agent --resume \w+", terminal.output)


def test_lines_pasted_as_plain_keys_stay_one_draft():
    with LoopbackModel(["Pong"]) as server, PseudoTerminal([SAFE_AGENT, *server.flags()]) as terminal:
        terminal.expect("sandbox: ")
        terminal.drain(1)
        terminal.type("one\r\ttwo\rthree\r")
        terminal.expect("three")
        terminal.drain(0.1)
        terminal.type("\r")
        terminal.expect("Pong")
        terminal.type("\x04")
        assert terminal.exit_code() == 0
        assert server.requests[0].user_texts == ["one\n\ttwo\nthree"]


def test_an_error_at_the_start_ends_the_app_with_its_message(root):
    write_files(root, {".agents/permissions.json": "{broken"})
    with PseudoTerminal([SAFE_AGENT]) as terminal:
        assert terminal.exit_code() == 1
        after_the_screen = terminal.output.rpartition(b"\x1b[?1049l")[2]
        assert b"permissions.json" in after_the_screen and b"Traceback" not in after_the_screen


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_or_a_lost_terminal_still_cleans_up(tmp_path, number):
    temp = tmp_path / "temp"
    temp.mkdir()
    with PseudoTerminal([SAFE_AGENT, "demo"], env=os.environ | {"TMPDIR": str(temp)}) as terminal:
        terminal.expect("Writing")
        assert list(temp.glob("safe-agent-demo-*"))
        terminal.hang_up() if number == signal.SIGHUP else terminal.process.send_signal(number)
        assert terminal.exit_code() == 128 + number
    assert not list(temp.glob("safe-agent-demo-*"))


def test_the_first_screen_needs_none_of_the_slow_imports():
    code = "import sys, safe_agent.ui.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"safe_agent.agent.runtime", "markdown_it", "pygments.lexers", "httpx"} & set(loaded.split())
