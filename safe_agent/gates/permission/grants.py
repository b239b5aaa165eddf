"""The narrow rules that "always" saves for a command."""

import re
from itertools import takewhile

from safe_agent.gates.permission.rules import escape
from safe_agent.shell.code import INTERPRETERS
from safe_agent.shell.parts import Part, Table, is_known, names
from safe_agent.shell.wrappers import WRAPPERS

# These do what the project's files say, and the agent can edit those.
_BUILDERS = names(
    "npm pnpm yarn bun deno cargo go make just task mise pip uv poetry pdm hatch conda bundle gem rake rails "
    "mix mvn gradle gradlew dotnet swift composer terraform tofu pulumi pre-commit docker-compose"
)
_CLIENTS = names(
    "git hg svn docker podman kubectl helm brew apt apt-get systemctl ruff twine vercel fly heroku"
)
# How many words after the program say what it will do.
_SUBCOMMANDS = {
    **dict.fromkeys(_BUILDERS | _CLIENTS, 1),
    **dict.fromkeys(names("gh glab aws"), 2),
    **dict.fromkeys(["gcloud", "az"], 3),
}
# After these, one more word is needed: `npm run test`, `git stash pop`.
_GROUPS = names("run run-script pip tool mod stash remote worktree compose volume container image")
_SCRIPTED = frozenset((*INTERPRETERS, "sh", "bash", "zsh", "source", "."))
_RUNS_THE_PROJECT = Table([("pytest tox nox jest vitest", "", True), ("docker podman", "^compose", True)])
_SUBCOMMAND = re.compile(r"[a-z][\w:-]{0,40}")
_PLAIN_WORD = re.compile(r"[\w@%+=:,./*~^-]+")
_LONGEST = 100


def prefix_pattern(part: Part) -> str:
    """`pytest:*` or `git log:*`: the command without its arguments. Nothing if its name is unknown."""
    if not part.words or not is_known(part.words[0]) or len(part.words[0]) > _LONGEST:
        return ""
    stem = [part.words[0]]
    if depth := _depth(part):
        stem += takewhile(_SUBCOMMAND.fullmatch, part.args[:depth])
    elif part.name in _SCRIPTED:
        stem += takewhile(_is_plain, part.args[:1])
    if len(stem) == 1 and (depth or part.name in _SCRIPTED):  # alone, the program could do anything
        return exact_pattern(part)
    return f"{escape(' '.join(stem))}:*"


def exact_pattern(part: Part) -> str:
    """The whole command, if it is short and holds no quoted text."""
    text = " ".join(part.words)
    return escape(text) if len(text) <= _LONGEST and all(map(_is_plain, part.words)) else ""


def host_pattern(part: Part, contained: str) -> str:
    """Narrower than its `contained` pattern, and nothing for what would run the project's code."""
    if part.name in _SCRIPTED or part.name in _BUILDERS or _RUNS_THE_PROJECT.find(part):
        return ""
    whole_subcommand = len(contained.split()) > _depth(part) > 0 and not WRAPPERS.find(part)
    return contained if whole_subcommand else exact_pattern(part)


def _depth(part: Part) -> int:
    depth = _SUBCOMMANDS.get(part.name, 0)
    return depth + bool(depth and part.args and part.args[0] in _GROUPS)


def _is_plain(word: str) -> bool:
    return len(word) <= _LONGEST and bool(_PLAIN_WORD.fullmatch(word))
