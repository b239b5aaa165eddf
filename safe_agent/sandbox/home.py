"""The home folder that commands get: private package caches, and settings without their credentials."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program
from safe_agent.core.project import Project
from safe_agent.core.storage import decode, private_folder, read_limited, write_atomically
from safe_agent.sandbox.environment import has_login

# Writable, and kept for the project's next session. Never the user's own, which other projects run from.
_CACHES = (
    *(".cache", "Library/Caches", ".npm", ".yarn", ".local/share/pnpm", ".bun/install"),
    *(".cargo/registry", ".cargo/git", "go/pkg", ".m2", ".gradle", ".gem", ".nuget"),
    *(".local/share/uv/python", ".local/share/virtualenvs"),
)

# Copied with only the keys below, so that a mirror or a CA file still applies and no token comes along.
_SETTINGS = (
    *(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".npmrc", ".cargo/config.toml", ".config/go/env"),
)
_HARMLESS_KEY = (
    r"(?i)(extra[-_])?index([-_]url)?|find[-_]links|trusted[-_]host|timeout|(@[\w.-]+:)?registry|url|name"
    r"|default|explicit|replace-with|cert|cafile|cainfo|native-tls|save-exact|ignore-scripts|legacy-peer-deps"
    r"|python-preference|exclude-newer|min-release-age|jobs|linker|rustflags|GOPROXY|GOPRIVATE|GOFLAGS"
)
_CA_LINE = r"""(?im)^\s*(?:cert|cafile|cainfo)\s*=\s*["']?(/[^"'\n]+)"""

# The keys of the user's git config that commands get. Helpers, headers, URLs and signing stay out.
_GIT_KEYS = (
    r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|safecrlf|quotepath|whitespace|excludesfile)"
    r"|pull\.(rebase|ff)|merge\.(ff|conflictstyle)|rebase\.(autostash|autosquash|updaterefs)"
    r"|diff\.(algorithm|renames)|filter\.lfs\.(clean|smudge|process|required)|safe\.directory|http\.sslcainfo)$"
)
_GIT_FILE_KEYS = ("core.excludesfile", "http.sslcainfo")
# Repacking would rewrite the object store in the middle of somebody's change set.
_GIT_DEFAULTS = "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsmonitor = false\n"


class PrivateHome:
    """Building one reads and writes files, and runs git."""

    def __init__(self, project: Project) -> None:
        self.folder = project.home.cache / "sandbox" / project.folder.name
        self.caches = private_folder(self.folder / "caches")
        self.settings = private_folder(self.folder / "settings")
        self.links: dict[str, Path] = {}  # from the home folder into one of those two
        self.named_files: list[Path] = []  # that the settings point to, such as a CA file
        for name in _CACHES:
            self.links[name] = self.caches / _flat(name)
            with suppress(FileExistsError):
                self.links[name].mkdir()
        for name in _SETTINGS:
            with suppress(UserError, ValueError):  # missing or broken: the tool does without
                self._copy(name, decode(read_limited(Path.home() / name), name))
        self._store(".gitconfig", self._git_config(project))

    def _copy(self, name: str, text: str) -> None:
        kept = _harmless_toml(text) if name.endswith(".toml") else _harmless_lines(text)
        self.named_files += (Path(path.strip()) for path in re.findall(_CA_LINE, kept))
        self._store(name, kept)

    def _store(self, name: str, text: str) -> None:
        self.links[name] = path = self.settings / _flat(name)
        data = os.fsencode(text)
        if not path.exists() or path.read_bytes() != data:
            write_atomically(path, data)

    def _git_config(self, project: Project) -> str:
        if not (git := find_program("git", project.root)):
            return _GIT_DEFAULTS
        # In the project, so that an identity from `includeIf` is the right one.
        asked = [git, "config", "--global", "--includes", "--null", "--get-regexp", _GIT_KEYS]
        found = subprocess.run(asked, cwd=project.root, stdin=subprocess.DEVNULL, capture_output=True).stdout
        text = _GIT_DEFAULTS
        for entry in filter(None, os.fsdecode(found).split("\0")):
            key, has_value, value = entry.partition("\n")
            if key in _GIT_FILE_KEYS:
                self.named_files.append(Path(os.path.expanduser(value)))
            section, _, name = key.rpartition(".")
            quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            text += f'[{section}]\n{name} = "{quoted if has_value else "true"}"\n'
        return text


def _harmless_lines(text: str) -> str:
    """Of an INI-like file. An indented line without a key goes on with the value above it."""
    kept, keeping = [], False
    for line in text.splitlines():
        if key := re.match(r"\s*([^\s=]+?)\s*(=|: )", line):
            keeping = bool(re.fullmatch(_HARMLESS_KEY, key[1]))
        is_value = key or re.match(r"\s+[^\s#;]", line)
        if re.fullmatch(r"\[\w+\]\s*", line) or (keeping and is_value):
            keeping = keeping and not has_login(line)
            kept += [line] if keeping or not is_value else []
    return "".join(f"{line}\n" for line in kept)


def _harmless_toml(text: str) -> str:
    import tomllib

    import tomli_w

    def prune(table: dict[str, Any]) -> dict[str, Any]:
        kept: dict[str, Any] = {}
        for key, value in table.items():
            if isinstance(value, dict):
                kept[key] = prune(value) if key != "env" else {}
            elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
                kept[key] = [prune(item) for item in value if not has_login(str(item))]
            elif re.fullmatch(_HARMLESS_KEY, key) and not has_login(str(value)):
                kept[key] = value
        return {key: value for key, value in kept.items() if value not in ({}, [])}

    return tomli_w.dumps(prune(tomllib.loads(text)))


def _flat(name: str) -> str:
    return name.lstrip(".").replace("/", "-")
