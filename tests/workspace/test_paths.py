import os
from pathlib import Path

import pytest

from safe_agent.core.settings import Settings
from safe_agent.core.storage import Home
from tests.support import git, write_files
from tests.workspace.support import linux_only

KEY = "-----BEGIN " + "PRIVATE KEY-----\nabc\n"


@pytest.mark.parametrize(
    "name",
    [
        ".env",
        "a/.ENV.local",
        ".envrc",
        "deploy/id_rsa",
        "x.p12",
        ".ssh/config",
        "~/.aws/credentials",
        "~/.npmrc",
    ],
)
def test_secret_names(open_workspace, name):
    assert open_workspace().paths.locate(name).secret


@pytest.mark.parametrize(
    "name", [".env.example", ".env.prod.sample", "id_rsa.pub", "environment.py", "node_modules/p/.env"]
)
def test_names_that_only_look_secret(open_workspace, name):
    assert not open_workspace().paths.locate(name).secret


def test_content_decides_for_certificates_and_npmrc(root, open_workspace):
    public = {"ca.pem": "-----BEGIN CERTIFICATE-----\n", ".npmrc": "//r/:_authToken=${TOKEN}\n"}
    private = {"server.pem": KEY, "master.key": "0123abcd", "web/.npmrc": "//r/:_authToken=abc\n"}
    write_files(root, public | private | {".env/bin/python": ""})
    workspace = open_workspace()
    assert {str(path.relative_to(root)) for path in workspace.secrets.hidden()} == set(private)
    assert not workspace.paths.locate(".env/bin/python").secret


def test_no_link_gives_a_secret_another_name(root, user_home, open_workspace):
    write_files(root, {".env": "A=1", "conf/real.txt": "B=2", "plain": ""})
    write_files(user_home, {".ssh/id_ed25519": KEY})
    (root / "soft").symlink_to(".env")
    (root / ".env.prod").symlink_to("conf/real.txt")
    os.link(root / ".env", root / "conf/hard")
    os.link(user_home / ".ssh/id_ed25519", root / "borrowed")
    workspace = open_workspace()
    for name in ("soft", ".env.prod", "conf/real.txt", "conf/hard", "borrowed"):
        assert workspace.paths.locate(name).secret, name
    assert {root / "conf/real.txt", root / "conf/hard", root / "borrowed"} <= set(workspace.secrets.hidden())
    assert not workspace.paths.locate("plain").secret


def test_a_secret_name_that_leads_nowhere_special_hides_nothing_else(root, open_workspace):
    (root / ".env").symlink_to("/dev/null")
    (root / ".envrc").symlink_to(".")
    paths = open_workspace().paths
    assert not paths.locate("/dev/null").secret and not paths.locate("main.py").secret


def test_the_target_of_a_protected_link_is_protected(repo, open_workspace):
    write_files(repo, {"docs/rules.md": "", "scripts/check": ""})
    (repo / "CLAUDE.md").symlink_to("docs/rules.md")
    (repo / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    paths = open_workspace().paths
    assert paths.locate("docs/rules.md").protected and paths.locate("scripts/check").protected


@pytest.mark.parametrize(
    "name", ["sub/Agents.MD", ".github/workflows/a.yml", ".git/hooks/x", "a/.GIT/config", ".safe-agent/x"]
)
def test_protected_names(open_workspace, name):
    assert open_workspace().paths.locate(name).protected


def test_names_above_the_project_do_not_count(tmp_path, open_workspace):
    (inner := tmp_path / "outer/.claude/worktrees/one").mkdir(parents=True)
    place = open_workspace(inner).paths.locate("main.py")
    assert (place.zone, place.protected) == ("project", "")


@linux_only
@pytest.mark.parametrize(
    "name", ["/proc/self/environ", "/proc/1/mem", "/proc/self/root/usr", "/proc/self/fd/0", "/dev/stdin"]
)
def test_processes_are_closed_also_through_a_link(root, open_workspace, name):
    (root / "link").symlink_to(name)
    paths = open_workspace().paths
    assert paths.locate(name).secret
    assert paths.locate("link").secret or not str(paths.locate("link").path).startswith("/proc")


def test_own_state_is_secret_but_the_users_skills_are_readable(open_workspace):
    paths, home = open_workspace().paths, Home()
    assert paths.locate(home.config_file).secret and paths.locate(home.state / "x").secret
    for skill in (home.config / "skills/a/SKILL.md", "~/.claude/skills/a/SKILL.md"):
        place = paths.locate(skill)
        assert (place.zone, place.secret, place.protected_read) == ("system", "", False)
        assert place.protected


@pytest.mark.parametrize(("start", "name"), [(".aws", "credentials"), (".config", "gh")])
def test_starting_among_credentials_does_not_expose_them(user_home, open_workspace, start, name):
    write_files(user_home, {".aws/credentials": "", ".config/gh/hosts.yml": ""})
    workspace = open_workspace(user_home / start)
    assert workspace.paths.locate(name).secret
    assert user_home / start / name in workspace.secrets.hidden()


def test_dotfiles_are_protected_for_reading(open_workspace):
    paths = open_workspace().paths
    assert paths.locate("~").protected_read and paths.locate("~/.bashrc").protected_read
    assert not paths.locate("~/notes.txt").protected
    assert paths.locate("./~").zone == "project"


@pytest.mark.parametrize("start", ["~", "/"])
def test_starting_in_the_home_folder_or_above_does_not_expose_it(user_home, open_workspace, start):
    workspace = open_workspace(Path(start).expanduser())
    assert "does not count as a project" in workspace.start()[0]
    assert workspace.paths.locate(user_home / "notes.txt").zone == "outside"
    assert workspace.stage().views == []


@linux_only
def test_tmp_is_the_sessions_own_unless_the_host_has_the_path(tmp_path, open_workspace):
    paths, name = open_workspace().paths, f"/tmp/{os.urandom(8).hex()}/x"
    place = paths.locate(name)
    assert (place.zone, paths.display(place.path)) == ("temp", name)
    assert paths.locate(tmp_path / "sibling.txt").zone == "outside"
    (paths.temp / "way-out").symlink_to(Path.home() / ".ssh")
    assert paths.locate("/tmp/way-out/config").secret


def test_settings_and_deny_rules_extend_the_tables(root, open_workspace):
    settings = Settings()
    settings.secrets.paths, settings.secrets.not_secret = ["*.vault", "ops/keys/"], [".env.test"]
    write_files(root, {".safe-agent/config.toml": '[permissions]\nprotected = ["Makefile"]\n'})
    write_files(root, {"a/b.VAULT": "", "ops/keys/k": "", ".env.test": "", "private/x": ""})
    workspace = open_workspace(settings=settings)
    assert workspace.secrets.hidden() == [root / "a/b.VAULT", root / "ops/keys"]
    workspace.paths.set_denied({f"{root}/private": "a deny rule"})
    assert root / "private" in workspace.secrets.hidden()
    assert workspace.paths.locate("PRIVATE/x").secret == "a deny rule"
    assert workspace.paths.locate("sub/Makefile").protected


def test_only_an_absent_secret_in_the_project_may_be_created(root, open_workspace):
    write_files(root, {"a/.env": ""})
    paths = open_workspace().paths
    assert paths.locate(".env").creatable and paths.locate(".env").protected
    assert not paths.locate("a/.env").creatable and not paths.locate("~/.env").creatable


def test_a_worktrees_common_directory_is_project_but_a_forged_one_is_not(repo, tmp_path, open_workspace):
    git(repo, "worktree", "add", tmp_path / "linked")
    assert open_workspace(tmp_path / "linked").paths.locate(repo / ".git/refs").zone == "project"
    for target in (tmp_path, repo / ".git/worktrees/linked"):
        write_files(tmp_path, {"forged/.git": f"gitdir: {target}\n"})
        assert open_workspace(tmp_path / "forged").paths.project_folders == (tmp_path / "forged",)
