"""The settings that are copied into the sandbox's home folder."""

import pytest

from safe_agent.sandbox.home import PrivateHome
from tests.support import write_files

PIP = """[global]
# index-url = https://old.example
proxy = me:hush@proxy.example
Extra-Index-URL =
    https://a.example/simple
    https://me:hush@b.example/simple

timeout: 60
"""
CARGO = """[registries.work]
index = "sparse+https://a.example/"
token = "hush"
[env]
url = "hush"
[build]
rustflags = [
  "-Dwarnings",
]
"""
UV = '[[index]]\nurl = "https://a.example"\n[[index]]\nurl = "https://hush@b.example"\n'


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        (".pip/pip.conf", PIP, "[global]\nExtra-Index-URL =\n    https://a.example/simple\ntimeout: 60\n"),
        (
            ".npmrc",
            "@a:registry=https://a.example\n//a.example/:_authToken=hush\n",
            "@a:registry=https://a.example\n",
        ),
        (".cargo/config.toml", CARGO, "-Dwarnings"),
        (".config/uv/uv.toml", UV, "https://a.example"),
    ],
)
def test_mirrors_come_along_and_credentials_do_not(project, user_home, saved, name, text, wanted):
    write_files(user_home, {name: saved(text)})
    copied = PrivateHome(project).links[name].read_text()
    assert wanted in copied
    assert "hush" not in copied


def test_a_broken_file_is_left_out(project, user_home):
    write_files(user_home, {".cargo/config.toml": "[broken"})
    assert ".cargo/config.toml" not in PrivateHome(project).links
