"""The path policy as data.

A row is a shell pattern for the end of a path, in lower case. One that ends in `/` covers a whole folder.
"""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase, translate
from functools import cache, cached_property


class Table:
    def __init__(self, patterns_by_reason: Mapping[str, str]) -> None:
        self._rows = [
            (pattern.rstrip("/").split("/"), pattern.endswith("/"), reason)
            for reason, patterns in patterns_by_reason.items()
            for pattern in patterns.split()
        ]

    @cached_property
    def names(self) -> re.Pattern[str]:
        """Matches the last name of any row, which rules out most names in one step."""
        return re.compile("|".join(translate(pattern[-1]) for pattern, _, _ in self._rows))

    def reason(self, parts: Sequence[str]) -> str:
        """Why the path with these case-folded parts is covered, or nothing."""
        for end, name in enumerate(parts, 1):
            if self.names.match(name):
                for pattern, folder, reason in self._rows:
                    fits = len(pattern) <= end and (folder or end == len(parts))
                    if fits and all(map(fnmatchcase, parts[end - len(pattern) : end], pattern)):
                        return reason
        return ""


SECRET_FOLDERS = Table(
    {
        "SSH keys": ".ssh/",
        "GnuPG keys": ".gnupg/",
        "cloud credentials": ".aws/ .azure/ .oci/ .config/gcloud/ .config/doctl/ .config/rclone/",
        "Kubernetes credentials": ".kube/",
        "forge credentials": ".config/gh/ .config/glab-cli/",
        "a password store": ".password-store/ .local/share/keyrings/ library/keychains/ .config/op/",
        "decryption keys": ".config/sops/",
    }
)

SECRET_FILES = Table(
    {
        "an environment file": ".env .env.* .envrc .envrc.* .env~ .dev.vars",
        "a private key": "id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key *.p12 *.pfx *.ppk *.jks "
        "*.keystore *.kdbx",
        "cloud credentials": ".s3cfg .boto .vault-token .terraformrc credentials.tfrc.json "
        "application_default_credentials.json",
        "Kubernetes credentials": "kubeconfig *.kubeconfig",
        "Docker credentials": ".docker/config.json .dockercfg containers/auth.json",
        "git credentials": ".git-credentials git/credentials .netrc _netrc .config/hub",
        "package registry credentials": ".pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials "
        "pypoetry/auth.toml uv/credentials/credentials.toml composer/auth.json .composer/auth.json "
        "huggingface/token",
        "database credentials": ".pgpass .pg_service.conf .my.cnf .mylogin.cnf",
        "another agent's credentials": ".claude/.credentials.json .claude.json .codex/auth.json "
        ".pi/agent/auth.json .gemini/oauth_creds.json",
    }
)

NOT_SECRET = Table(
    {
        "a template": "*.example *.sample *.template *.dist",
        "a public key": "*.pub",
        "source code": "*.py *.ts *.go *.rs *.md",
    }
)

# In a project these names are as often harmless, so the content decides: (names, what a secret one holds).
SECRET_BY_CONTENT = (
    (Table({"a private key": "*.pem *.crt *.cer *.asc *.p8"}), rb"PRIVATE KEY"),
    (Table({"a private key": "*.key"}), rb"PRIVATE KEY|\A(?!\s*-----BEGIN |PK\x03\x04)"),
    (
        Table({"npm credentials": ".npmrc .yarnrc.yml"}),
        rb"""(?i)(_auth|_authToken|_password|npmAuthToken|npmAuthIdent)["']?\s*[=:]\s*["']?[^\s"'$]""",
    ),
    (
        Table({"cloud credentials": "credentials.json client_secret*.json *service*account*.json"}),
        rb'"(private_key|client_secret|refresh_token)"\s*:',
    ),
)

# Credentials in the home folder whose values are redacted, and which no link can give another name.
HOME_SECRETS = (
    ".ssh/id_*",
    ".aws/credentials",
    ".config/gh/hosts.yml",
    ".docker/config.json",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
)

SYSTEM_SECRETS = ("/etc/ssl/private", "/etc/shadow", "/etc/gshadow", "/run/secrets")

# All else in /proc and /dev can show a process's environment, memory, open files or a raw disk.
HARMLESS_KERNEL_FILES = frozenset(
    [f"/proc/{name}" for name in ("cpuinfo", "meminfo", "version", "loadavg", "uptime", "filesystems")]
    + [f"/dev/{name}" for name in ("null", "zero", "random", "urandom")]
)

PROTECTED = Table(
    {
        "it steers the agent": ".safe-agent/ .agents/ .pi/ .claude/ .codex/ .cursor/ .gemini/ .runbooks/ "
        ".episodic-memory/ agents.md agents.override.md claude.md claude.local.md gemini.md .cursorrules "
        ".github/copilot-instructions.md",
        "it starts MCP servers": ".mcp.json .vscode/mcp.json",
        "an editor runs what it says": ".vscode/tasks.json .vscode/launch.json .vscode/settings.json "
        "*.code-workspace .idea/runconfigurations/ .idea/workspace.xml .idea/watchertasks.xml .zed/ "
        ".devcontainer/ .devcontainer.json .exrc .nvim.lua .dir-locals.el",
        "CI runs it": ".github/workflows/ .github/actions/ .gitlab-ci.yml .circleci/ .buildkite/ jenkinsfile "
        "azure-pipelines.yml bitbucket-pipelines.yml .travis.yml .drone.yml .woodpecker/ .woodpecker.yml "
        ".forgejo/workflows/ .gitea/workflows/",
        "git runs it as a hook": ".husky/ .githooks/ .pre-commit-config.yaml lefthook.yml .lefthook.yml",
        "it tells git what to fetch or run": ".gitmodules .gitconfig",
        "a shell runs it": ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .direnv/",
    }
)

PROTECTED_AS_LINKS = Table({"it stands in for a protected folder": ".github .vscode .idea .forgejo .gitea"})

# Inside a git directory, only what is listed here is plain state. Anything else is protected.
GIT_STATE = Table(
    {
        "git state": "head *_head index sharedindex.* packed-refs shallow description auto_merge *_editmsg "
        "*_msg merge_mode merge_rr merge_autostash bisect_* gc.log gc.pid gitdir locked refs/ logs/ objects/ "
        "reftable/ branches/ rebase-merge/ rebase-apply/ sequencer/ rr-cache/ lfs/ info/exclude info/refs "
        "info/sparse-checkout *.sample"
    }
)

GIT_SETTINGS = ("hooks", "config", "config.worktree", "commondir", "info/attributes")

HARMLESS_GIT_KEYS = (
    "user.name",
    "user.email",
    "branch.*.merge",
    "branch.*.rebase",
    "branch.*.description",
    "remote.*.fetch",
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.autocrlf",
    "core.eol",
    "core.quotepath",
    "init.defaultbranch",
    "pull.rebase",
    "pull.ff",
    "push.default",
    "push.autosetupremote",
    "merge.conflictstyle",
    "rebase.autostash",
    "rebase.autosquash",
    "rerere.enabled",
    "advice.*",
    "color.*",
)

# Published packages. Their sample keys and CI files are not the user's, so the tables above skip them.
DEPENDENCIES = frozenset({"node_modules", "site-packages"})

# Folders that a tool makes and can make again.
GENERATED = DEPENDENCIES | {
    *(".venv", ".tox", ".nox", ".eggs", "htmlcov", ".next", ".nuxt", ".svelte-kit", ".turbo"),
    *(".parcel-cache", ".gradle", ".dart_tool", ".zig-cache", "zig-out", ".stack-work", "dist-newstyle"),
}
GENERATED_SUFFIX = ".egg-info"

# People also keep their own work under these names, so in a repository git must ignore the folder too.
OFTEN_GENERATED = frozenset({"build", "_build", ".build", "dist", "target", "out", "obj", "venv", "coverage"})

# Without git, these everyday words count only beside a build file.
EVERYDAY = frozenset({"target", "out", "obj", "coverage"})
BUILD_FILES = Table(
    {
        "a build file": "makefile cmakelists.txt meson.build package.json cargo.toml go.mod pyproject.toml "
        "setup.py pom.xml build.gradle* build.sbt *.csproj *.fsproj"
    }
)

# What tools write in passing. It stays in a private layer and never lands.
CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".import_linter_cache"}
    | {".coverage", ".eslintcache", ".stylelintcache", ".nyc_output"}
)
NODE_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest"})  # directly inside node_modules

# In the home folder. The model loads skills through `read`.
SKILL_FOLDERS = (".agents/skills", ".claude/skills", ".pi/agent/skills")


def is_cache(parent_name: str, name: str) -> bool:
    return name in CACHES or (parent_name == "node_modules" and name in NODE_CACHES)


def is_generated_name(name: str) -> bool:
    return name in GENERATED or name in OFTEN_GENERATED or name.endswith(GENERATED_SUFFIX)


@cache
def notable_names() -> re.Pattern[str]:
    """Matches every case-folded name that a table above could call secret or protected."""
    by_content = (table for table, _ in SECRET_BY_CONTENT)
    every = (SECRET_FOLDERS, SECRET_FILES, PROTECTED, PROTECTED_AS_LINKS, *by_content)
    return re.compile("|".join(table.names.pattern for table in every))
