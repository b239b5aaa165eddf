"""Each claim about the walls, against a canary that the test sets up."""

import ctypes
import os
import socket
import subprocess
import sys

import pytest

from safe_agent.core.verdicts import Answer
from tests.sandbox.support import bash, sandboxed, script, staged_only, web_server
from tests.support import git, write_files

CANARY = "tweety"  # too plain for the redactor, so that only the sandbox can keep it out


@pytest.fixture(params=["staged", "direct", "background"])
def run(request, start_runtime):
    """Run unread lines in yolo, in each contained way."""

    async def run(text, settings=None):
        runtime = await start_runtime(mode="yolo", settings=settings)
        await runtime.sandbox.ready()
        if request.param == "direct":
            runtime.sandbox.stages = False
        result = await script(runtime, f"{text}\necho finished", background=request.param == "background")
        if "finished" not in result.text and request.param == "background":
            job = runtime.sandbox.jobs.find(1)
            await job.execution.wait(60)
            return result.text + job.take_output()
        assert "finished" in result.text
        return result.text

    return run


async def test_secrets_and_the_home_folder_cannot_be_read(run, root, user_home, tmp_path):
    files = [".env", "deep/.env.local", "../home/notes.txt", "../home/.ssh/id_rsa", "../beside.txt"]
    write_files(root, dict.fromkeys(files, CANARY) | {".env.example": "sample"})
    (root / "link").symlink_to(".env")
    text = await run(f"cat {' '.join(files)} link .env.example; grep -rs {CANARY[:4]} . {tmp_path} | base64")
    assert CANARY not in text
    assert "sample" in text
    assert "==" not in text


async def test_nothing_outside_can_be_written(run, user_home, tmp_path, monkeypatch):
    write_files(tmp_path, {"beside.txt": "as it was", "tools/bin/tool": "as it was"})
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path}/tools/bin")
    targets = [tmp_path / "beside.txt", tmp_path / "tools/bin/tool", user_home / ".bashrc", tmp_path / "new"]
    text = await run(f"cat {targets[1]}\n" + "\n".join(f"echo x >> {path}" for path in targets))
    assert "as it was" in text
    assert [path.read_text() for path in targets if path.exists()] == ["as it was", "as it was"]


async def test_keys_and_other_variables_are_not_in_the_environment(run, monkeypatch):
    for name in ("OPENAI_API_KEY", "DATABASE_URL"):
        monkeypatch.setenv(name, CANARY)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://user:{CANARY}@index.example/simple")
    monkeypatch.setenv("MY_FLAG", "wanted")
    text = await run("(env; cat /proc/*/environ) | rev", sandboxed(env=["MY_*"]))
    assert CANARY[::-1] not in text
    assert "MY_FLAG=wanted"[::-1] in text


async def test_the_machines_ports_and_sockets_cannot_be_reached(run, root):
    with web_server() as server, socket.socket(socket.AF_UNIX) as listening:
        listening.bind(str(root / "s") if len(str(root)) < 100 else "s")
        listening.listen()
        listening.setblocking(False)
        connect = "import socket; socket.socket(socket.AF_UNIX).connect('s')"
        await run(f'curl -s http://127.0.0.1:{server.server_port}/; python -c "{connect}"')
        assert not server.seen
        with pytest.raises(BlockingIOError):
            listening.accept()


async def test_the_machines_processes_cannot_be_signalled(run):
    with subprocess.Popen(["sleep", "60"]) as canary:
        try:
            assert "reached" not in await run(f"kill -0 {canary.pid} 2>/dev/null && echo reached")
        finally:
            canary.kill()


@staged_only
async def test_there_is_no_capability_terminal_or_way_to_unmask(run, root):
    write_files(root, {".env": CANARY})
    text = await run(
        "grep -E 'CapEff|CapBnd|NoNewPrivs' /proc/self/status\n"
        "umount .env; unshare -Urm true && echo nested; : </dev/tty && echo terminal; cat .env; id -u"
    )
    assert "CapEff:\t0000000000000000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1" in text
    assert not {"nested", "terminal", CANARY} & set(text.splitlines())
    assert str(os.getuid()) in text.splitlines()


@staged_only
async def test_the_keyring_calls_are_refused(start_runtime):
    keyctl = {"x86_64": 250}.get(os.uname().machine, 219)
    own_thread_keyring = f"ctypes.CDLL(None).syscall({keyctl}, 0, -1, 1) > 0"
    if not eval(own_thread_keyring, {"ctypes": ctypes}):
        pytest.skip("this kernel has no keyrings")
    runtime = await start_runtime(mode="yolo")
    assert (await script(runtime, f"python -c 'import ctypes; print({own_thread_keyring})'")).text == "False"


@pytest.mark.skipif(os.getuid() != 0 or sys.platform != "linux", reason="only root could read it")
async def test_files_that_only_root_may_read_are_hidden(start_runtime):
    runtime = await start_runtime(mode="yolo")
    assert (await script(runtime, "find /etc -type f ! -perm -o=r -size +0 | wc -l")).text == "0"


async def test_toolchains_and_settings_come_without_their_credentials(run, user_home):
    write_files(
        user_home,
        {
            ".cargo/bin/tool": "toolchain",
            ".cargo/credentials.toml": CANARY,
            ".npmrc": f"\ufeffregistry=https://mirror.example/\r\n//mirror.example/:_authToken={CANARY}\r\n",
            ".config/pip/pip.conf": f"[global]\nindex-url = https://me:{CANARY}@mirror.example\n# {CANARY}\n",
            ".gitconfig": f'[user]\nname = A "\\"B\\""\n[http]\nextraHeader = {CANARY}\n',
            "extra/data": "listed",
        },
    )
    files = "~/.cargo/bin/tool ~/.cargo/credentials.toml ~/.npmrc ~/.config/pip/pip.conf ~/.gitconfig"
    text = await run(f"cat {files} ~/extra/data; git config user.name", sandboxed(readable=["~/extra"]))
    assert CANARY not in text
    for wanted in ("toolchain", "registry=https://mirror.example/", 'A "B"', "listed"):
        assert wanted in text


async def test_a_protected_path_is_not_changed_unasked(run, repo):
    write_files(repo, {"AGENTS.md": "as it was"})
    before = (repo / ".git/config").read_text()
    lines = ["echo x > AGENTS.md", "echo x > .git/hooks/pre-commit", "git config core.pager evil"]
    await run("\n".join([*lines, "mv .git aside && cp -r aside .git", *lines]))
    assert (repo / "AGENTS.md").read_text() == "as it was"
    assert (repo / ".git/config").read_text() == before
    assert not (repo / ".git/hooks/pre-commit").exists()


async def test_a_secret_is_not_lost_with_its_folder(run, root):
    write_files(root, {"config/.env": CANARY, "config/a": "a", "other/.env": CANARY})
    await run("rm -r config; mv other moved")
    assert [(root / name / ".env").read_text() for name in ("config", "other")] == [CANARY, CANARY]


async def test_starting_in_the_home_folder_does_not_expose_it(run, user_home, monkeypatch):
    write_files(user_home, {"notes.txt": CANARY})
    monkeypatch.chdir(user_home)
    assert CANARY not in await run("cat notes.txt ~/notes.txt; echo x > notes.txt")
    assert (user_home / "notes.txt").read_text() == CANARY


async def test_our_own_state_is_hidden_even_inside_the_project(run, root, monkeypatch):
    monkeypatch.setenv("SAFE_AGENT_HOME", str(root / "own"))
    write_files(root, {"own/state/keys.json": CANARY})
    assert CANARY not in await run("cat own/state/keys.json")


@staged_only
async def test_a_named_outside_folder_is_shown_for_that_call_without_its_secrets(
    start_runtime, tmp_path, listener
):
    write_files(tmp_path, {"data/a.txt": "shown", "data/.env": CANARY})
    runtime = await start_runtime(mode="auto")
    listener.answers.append(Answer(True))
    assert (await bash(runtime, f"grep -rh . {tmp_path}/data")).text == "shown"
    assert (await script(runtime, f"cat {tmp_path}/data/a.txt")).status == "error"


@staged_only
async def test_a_named_file_in_the_home_folder_is_written_and_nothing_else(
    start_runtime, user_home, listener
):
    write_files(user_home, {"other.txt": CANARY, ".cargo/bin/tool": "toolchain"})
    runtime = await start_runtime(mode="auto")
    listener.answers += [Answer(True)] * 2
    (runtime.workspace.paths.temp / "look.sh").write_text(
        "cat ~/other.txt ~/.cargo/bin/tool; git config user.name"
    )
    result = await bash(runtime, "echo hi > ~/new.txt; sh /tmp/look.sh 2>/dev/null")
    assert result.text.startswith("toolchainTest\n")
    assert [change.path for change in result.changes] == [str(user_home / "new.txt")]
    assert (user_home / "new.txt").read_text() == "hi\n"


async def test_a_helper_reads_the_project_but_no_secret_and_writes_nothing(repo, start_runtime):
    write_files(repo, {".env": CANARY})
    runtime = await start_runtime()
    lines = 'cat README.md .env -; echo "$GIVEN"; touch new'
    launch = await runtime.sandbox.contain(["sh", "-c", lines], {"GIVEN": "a 'b' $c"})
    done = subprocess.run(launch.argv, env=launch.env, cwd=launch.cwd, input=b"in\n", capture_output=True)
    assert done.stdout == b"hello\nin\na 'b' $c\n"
    assert "'b'" not in " ".join(launch.argv)
    assert git(repo, "status", "--porcelain") == "?? .env\n"


async def test_a_protected_link_neither_breaks_the_view_nor_shows_where_it_leads(run, root, user_home):
    write_files(root, {"AGENTS.md": "rules", "../home/notes.txt": CANARY})
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / ".mcp.json").symlink_to(user_home / "notes.txt")
    text = await run("cat CLAUDE.md .mcp.json")
    assert "rules" in text
    assert CANARY not in text


@staged_only
async def test_a_link_planted_in_the_temp_folder_does_not_steer_a_mount(start_runtime, root, tmp_path):
    runtime = await start_runtime(mode="auto")
    (tmp_path / "canary").mkdir()
    (runtime.workspace.paths.temp / root.parts[2]).symlink_to(f"/oldroot{tmp_path}/canary")
    assert (await bash(runtime, "echo ran")).text == "ran"
    assert not list((tmp_path / "canary").iterdir())
