"""How each program is pointed at the scripted model, in a scratch home and project of its own."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from tests.support import git, write_files

FILES = 50
WINDOW = 1_000_000  # tokens, so that nobody compacts


@dataclass
class Contender:
    name: str
    command: list[str]
    scripted: list[str]  # the arguments that run a prompt without the TUI
    project: Path
    environment: dict[str, str]
    shell: tuple[str, str] = ("bash", "command")  # the tool and its argument
    reads: bool = True


def safe_agent(scratch, url, name="safe-agent", **settings):
    project, environment = _place(scratch / name)
    settings |= {"model": {"name": "openai/mock", "api_base": url, "context_window": WINDOW}}
    write_files(environment["HOME"], {"safe-agent/config.toml": tomli_w.dumps(settings)})
    environment |= {"SAFE_AGENT_HOME": f"{environment['HOME']}/safe-agent", "OPENAI_API_KEY": "dummy"}
    command = [str(Path(sys.executable).with_name("safe-agent")), "--mode", "auto"]
    return Contender(name, command, ["--print"], project, environment)


def bare_litellm(scratch, url):
    project, environment = _place(scratch / "litellm")
    environment |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION"}
    script = str(Path(__file__).with_name("bare_litellm.py"))
    return Contender("litellm", [sys.executable, "-P", script, url], [], project, environment)


def pi(scratch, url):
    if not (program := shutil.which("pi")):
        return None
    project, environment = _place(scratch / "pi")
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "dummy"}
    provider["models"] = [{"id": "mock", "contextWindow": WINDOW}]
    settings = {"defaultProvider": "local", "defaultModel": "mock", "enableAnalytics": False}
    files = {
        "models.json": json.dumps({"providers": {"local": provider}}),
        "settings.json": json.dumps(settings),
    }
    write_files(f"{environment['HOME']}/.pi/agent", files)
    environment |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
    return Contender("Pi", [program], ["-p"], project, environment)


def codex(scratch, url):
    if not (program := shutil.which("codex")):
        return None
    project, environment = _place(scratch / "codex")
    provider = {"name": "local", "base_url": url, "env_key": "MOCK_API_KEY", "wire_api": "responses"}
    settings = {
        "model": "mock",
        "model_provider": "local",
        "model_context_window": WINDOW,
        "check_for_update_on_startup": False,
        "web_search": "disabled",
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"exporter": "none", "metrics_exporter": "none"},
        "features": dict.fromkeys(
            ("plugins", "remote_plugin", "apps", "daemon_updates", "in_app_updates"), False
        ),
        "model_providers": {"local": provider},
        "projects": {str(project): {"trust_level": "trusted"}},
    }
    write_files(environment["HOME"], {".codex/config.toml": tomli_w.dumps(settings)})
    environment["MOCK_API_KEY"] = "dummy"
    scripted = ["exec", "-s", "workspace-write"]
    return Contender("Codex", [program], scripted, project, environment, ("exec_command", "cmd"), reads=False)


def version(contender):
    return subprocess.run(
        [contender.command[0], "--version"],
        env=contender.environment,
        capture_output=True,
        text=True,
        check=True,
    ).stdout.strip()


def _place(folder):
    project, home, temp = folder / "project", folder / "home", folder / "tmp"
    write_files(project, {f"file{number}.txt": f"content={number}.\n" for number in range(FILES)})
    home.mkdir()
    temp.mkdir()
    git(project, "init", "-b", "main")
    git(project, "add", ".")
    git(
        project,
        "-c",
        "user.name=Benchmark",
        "-c",
        "user.email=benchmark@example.invalid",
        "commit",
        "-m",
        "Start",
    )
    environment = {"HOME": str(home), "TMPDIR": str(temp), "PATH": os.environ["PATH"]}
    return project, environment | {"LANG": "C.UTF-8", "TERM": "xterm-256color"}
