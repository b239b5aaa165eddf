"""What one command does, according to the tables."""

import os
import re
from pathlib import Path

from safe_agent.core.project import find_root
from safe_agent.shell import code
from safe_agent.shell.code import DOWNLOADED, EMPTIES, HIDDEN, UNNAMED
from safe_agent.shell.dangers import RAW_DEVICE, dangerous_kind
from safe_agent.shell.deletion import note_deletion
from safe_agent.shell.find import found
from safe_agent.shell.harmless import changes_nothing
from safe_agent.shell.operands import is_file, note_paths
from safe_agent.shell.parts import (
    FETCHED,
    UNKNOWN,
    Danger,
    Part,
    Table,
    is_known,
    names,
    split_options,
    split_wild,
)
from safe_agent.shell.words import unescape

DOWNLOADERS = names("curl wget http https xh fetch aria2c nc ncat socat")

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_VERSIONED = re.compile(
    r"(python|pypy|pip|perl|ruby|php|lua|sqlite)[\d.]*|g(rm|sed|find|awk)|[mn](awk)|(mkfs)\..*"
)
_DEVICE = re.compile(r"/dev/(?!shm/|pts/).+|/proc/(sys/.+|sysrq-trigger)|/sys/.+")
_MARKERS = names("__init__.py py.typed .gitkeep .keep .nojekyll")  # files that are made to be empty
_GIT_GLOBALS = "-C -c --git-dir --work-tree --namespace --config-env"
_GIT_HARMLESS_GLOBALS = ("-C", "-P", "--no-pager", "--no-optional-locks", "--literal-pathspecs", "--version")
_GIT_RUNS_LATER = r"^config ^^(?i:alias\..*|core\.(hookspath|fsmonitor|sshcommand|pager|editor)) ^^^.+"
_CHANGING = Table(
    [
        (
            "git",
            "^add|commit|merge|rebase|cherry-pick|revert|reset|restore|checkout|switch|pull !--dry-run",
            1,
        ),
        ("git", "^am|mv|rm|init|clone !--dry-run|-n", 1),
        ("git", "^stash !^^list|show", 1),
    ]
)
# These print settings for the shell, which is why people pass them to `eval`.
_SETTINGS = Table(
    [
        ("pyenv rbenv nodenv goenv fnm mise direnv brew conda micromamba opam starship zoxide", "", 1),
        ("ssh-agent dircolors", "", 1),
        ("go minikube docker-machine poetry", "^env|docker-env", 1),
    ]
)


def describe(part: Part, files: dict[str, str], home: str) -> str:
    """Fill in what the part does. Gives what it prints, and adds to `files` what it downloads."""
    if not part.words:
        part.reads_only = True
        return ""
    _identify(part)
    if split_wild(part.name)[1] and part.name != "[":
        part.dangers.append(DOWNLOADED if FETCHED in part.name else UNNAMED)
        return UNKNOWN
    if part.name == "cd" and not part.operands:
        part.set_arguments([UNKNOWN if "-" in part.args else home])
    operands = note_paths(part)
    part.reads_only = changes_nothing(part)
    if not part.reads_only:
        part.changes = bool(_CHANGING.find(part))
        _note_dangers(part, operands, files, home)
    if part.name in DOWNLOADERS:
        saved = [part.path(word.rpartition("/")[2]) for word in part.operands if "://" in word]
        files.update(dict.fromkeys([*part.writes, *saved], FETCHED))
        return FETCHED
    if part.name == "tee":
        files.update(dict.fromkeys(part.writes, part.stdin or ""))
    return _output(part, files)


def note_redirection(part: Part, path: str, replacement: str | None) -> None:
    """`replacement` is what takes the place of the file's content, unless that is kept."""
    if not is_file(path):
        return
    if _DEVICE.fullmatch(path):
        part.reads_only = False
        part.dangers.append(RAW_DEVICE)
        return
    part.writes.append(path)
    if replacement is None:
        return
    blank = not replacement and part.name in ("", ":", "true", "echo", "printf", "cat")
    noise = part.name == "yes" or (part.name == "cat" and part.has("/dev/(zero|u?random)"))
    marker = os.path.basename(path) in _MARKERS and is_known(path) and not os.path.lexists(path)
    if (blank and not marker) or noise or "*" in path:
        part.dangers.append(Danger(EMPTIES, True, (path,)))


def hidden_code(script: str) -> list[Danger]:
    """The danger of handing a shell a script that is wholly unknown."""
    if script.lstrip().startswith(FETCHED):
        return [DOWNLOADED]
    return [] if is_known(script.lstrip()[:1]) else [HIDDEN]


def _identify(part: Part) -> None:
    folder, _, name = part.words[0].rpartition("/")
    part.plain &= folder in _SYSTEM_FOLDERS
    if versioned := _VERSIONED.fullmatch(name):
        name = "".join(versioned.groups("")).replace("pypy", "python")
    part.name, args = name.partition("@")[0] or name, part.words[1:]  # `npx rimraf@5`
    if name == "git" and args and args[0].startswith("-") and args != ["--version"]:
        options, args = split_options(args, _GIT_GLOBALS, stop=True)
        for option, value in options:
            part.plain &= option in _GIT_HARMLESS_GLOBALS
            if option == "-C":
                part.cwd = os.path.normpath(part.path(value) or UNKNOWN)
                part.looks.append(part.cwd)
            elif option == "-c" and value.lower().startswith("alias."):
                part.dangers.append(HIDDEN)
    part.set_arguments(args)


def _note_dangers(part: Part, operands: list[str], files: dict[str, str], home: str) -> None:
    note_deletion(part, operands)
    if danger := dangerous_kind(part):
        part.dangers.append(danger)
    if part.name == "git" and part.has(_GIT_RUNS_LATER) and is_known(part.cwd):
        own = f"{find_root(Path(part.cwd))}/.git/config"
        part.writes.append(f"{home}/.gitconfig" if "--global" in part.args else own)
    if any(map(_DEVICE.fullmatch, part.writes)):
        part.writes = [path for path in part.writes if not _DEVICE.fullmatch(path)]
        part.dangers = [RAW_DEVICE]
    if part.name in code.INTERPRETERS and (program := code.program_text(part, files)):
        part.dangers += code.program_dangers(part, program, home)
    if part.name in code.DATABASES:
        part.dangers += code.query_dangers(part)


def _output(part: Part, files: dict[str, str]) -> str:
    name, args = part.name, part.args
    if name == "echo":
        text = " ".join(arg for arg in args if arg not in ("-n", "-e", "-ne"))
        return (unescape(text) if part.has("-e") else text) + "\n" * bool(text)
    if name == "printf" and args:
        values = iter(args[1:])
        return re.sub("%[sb]", lambda _: next(values, ""), unescape(args[0])) + "\n".join(["", *values])
    if name in ("cat", "tee") and not part.operands[: name == "cat"]:
        return UNKNOWN if part.stdin is None else part.stdin
    if name == "cat":
        return "".join(files.get(path, UNKNOWN * (path != "/dev/null")) for path in part.reads[:20])
    if name in ("which", "command") and len(part.operands) == 1:
        return part.operands[0]
    if name == "find" and not part.has("-exec.*|-printf"):
        return "\n".join(found(part))
    if args == ["rev-parse", "--show-toplevel"] and is_known(part.cwd):
        return str(find_root(Path(part.cwd)))
    if FETCHED in (part.stdin or ""):
        return FETCHED
    if name in (":", "true", "cd", "set"):
        return ""
    if _SETTINGS.find(part):
        return f"#{UNKNOWN}"  # unknown as a word, and a comment as a script
    return {"pwd": part.cwd, "mktemp": "/tmp/tmp.XXXXXXXX"}.get(name, UNKNOWN)
