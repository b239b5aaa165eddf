from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project, find_root
from safe_agent.core.project_settings import own_settings
from safe_agent.core.settings import Settings, load_settings, save_settings
from safe_agent.core.state import State
from safe_agent.core.storage import Home, Store
from safe_agent.core.text import cut_line, visible
from tests.support import write_files


def test_a_config_saved_on_windows_loads_and_keeps_its_comments(tmp_path):
    path = tmp_path / "config.toml"
    path.write_bytes(b'\xef\xbb\xbf# mine\r\n\r\n[model]\r\nname = "a/b" # why\r\n')
    save_settings(path, "ui", theme="light")
    settings = load_settings(path)
    assert (settings.model.name, settings.ui.theme) == ("a/b", "light")
    assert '# mine\n\n[model]\nname = "a/b" # why' in path.read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"[model\n", "line 1"),
        (b"[permissions]\ndney = []\n", "dney"),
        (b'[permissions]\nmode = "yolo"\n', "permissions.mode"),
        (b'model = "a/b"\n', "takes: name"),
        (b'theme = "light"\n', "theme.*takes: .* ui"),
        (b'[shield]\nmode = "block"\n', "one of: .*block-dangerous"),
        (b'[mcp.a]\ncmd = "a"\n', "cmd.*takes: .*command"),
        (b'[[hooks]]\ncommand = ["a"]\ntool = "bash"\n', "tool.*takes: .*tools"),
        (b"version = 9\n", "newer"),
        ("keep_warm = 0".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_config_names_the_file_and_the_cause(tmp_path, content, cause):
    write_files(tmp_path, {"config.toml": content})
    with pytest.raises(UserError, match=rf"config\.toml.*{cause}"):
        load_settings(tmp_path / "config.toml")


@pytest.mark.parametrize("table", ['[model]\napi_base = "http://x.invalid"', '[sandbox]\nmode = "off"'])
def test_a_project_never_sets_what_guards_the_user(root, table):
    write_files(
        root, {".safe-agent/config.toml": f'{table}\n[permissions]\nallow = ["Bash"]\ndeny = ["Write"]'}
    )
    untrusted = own_settings(Project(root, Home(), Settings(), State()))
    assert (untrusted.permissions.allow, untrusted.permissions.deny) == ([], ["Write"])
    assert (untrusted.model, untrusted.sandbox) == (Settings().model, Settings().sandbox)
    with pytest.raises(UserError, match="a project cannot set"):
        own_settings(Project(root, Home(), Settings(), State(), trust=True))


def test_a_repository_in_the_home_folder_is_not_every_folders_project(user_home):
    write_files(user_home, {".git/HEAD": "", "notes/a": "", "code/.git/HEAD": "", "code/src/a": ""})
    assert find_root(user_home / "notes") == user_home / "notes"
    assert find_root(user_home / "code/src") == user_home / "code"


class Numbers(msgspec.Struct):
    seen: list[int] = []


def test_writers_of_one_store_lose_nothing_and_keep_it_private(tmp_path):
    path = tmp_path / "deep/numbers.json"

    def add(number):
        with Store(path, Numbers).update() as data:
            data.seen.append(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(24)))
    assert sorted(Store(path, Numbers).load().seen) == list(range(24))
    assert (path.stat().st_mode | path.parent.stat().st_mode) & 0o077 == 0


def test_hidden_characters_are_spelled_out():
    assert visible("a\x1b[2K\rb\u202ec\n") == "a\\x1b[2K\\rb\\u202ec\n"


def test_a_cut_line_never_ends_in_half_a_word():
    assert cut_line("key = abcdefghijklmnop rest", 12).startswith("key = [...")
