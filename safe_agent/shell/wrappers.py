"""Programs that run other programs, and what they would run."""

import re
from collections.abc import Mapping

from safe_agent.core.messages import Record
from safe_agent.shell.code import INTERPRETERS, program_text, shell_commands
from safe_agent.shell.find import executed, found
from safe_agent.shell.operands import USES
from safe_agent.shell.parts import UNKNOWN, Part, Table, is_known, names, split_options
from safe_agent.shell.variables import is_inert_variable


class Inner(Record):
    words: list[str] = []  # a command; or, beside a script, its `$0`, `$1` and so on
    script: str | None = None
    cwd: str = ""
    remote: bool = False
    stdin: bool = True  # whether it inherits the wrapper's input
    literal: bool = True


class Wrapper(Record):
    valued: str = ""  # its own options that take a value
    skip: int = 0  # operands before the command, such as a duration or a host
    after: str = ""  # the subcommand that does the running
    script: str = ""  # options whose value is a script
    chdir: str = ""  # options whose value is the folder to run in
    joined: bool = False  # the words are joined and handed to a shell
    remote: bool = False
    harmless: bool = False  # it changes nothing by itself


_SHELLS = names("sh bash zsh dash ksh ash fish csh tcsh mksh")
_SSH = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_CONTAINER = (
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --platform "
    "--mount --entrypoint -c --container -n --namespace --context"
)
_UV = "--with --python -p --project --directory --group --extra --package --env-file --from --index"

WRAPPERS = Table(
    [
        ("env", "", Wrapper("-u --unset", script="-S --split-string", chdir="-C --chdir", harmless=True)),
        ("timeout gtimeout", "", Wrapper("-s --signal -k --kill-after", skip=1, harmless=True)),
        ("command", "!-[vV]", Wrapper(harmless=True)),
        ("time", "!-o|--o.*", Wrapper("-f --format", harmless=True)),
        ("builtin nice stdbuf", "", Wrapper("-n --adjustment -i -o -e", harmless=True)),
        ("time exec nohup setsid busybox toybox coproc caffeinate", "", Wrapper("-a -o -f")),
        ("! then do else unbuffer chronic fakeroot torsocks proxychains xvfb-run", "", Wrapper()),
        ("ionice strace ltrace valgrind unshare nsenter", "", Wrapper("-c -n -e -o -p -t")),
        ("taskset chrt chroot faketime gosu su-exec", "", Wrapper(skip=1)),
        ("flock", "", Wrapper("-w -E", skip=1, script="-c --command")),
        ("sudo doas pkexec run0", "", Wrapper("-u --user -g --group -h -p -C -r -t -T -U", chdir="-D")),
        ("su runuser script sg nix-shell", "", Wrapper("-u -s -g", skip=99, script="-c --command --run")),
        ("watch entr", "", Wrapper("-n --interval", joined=True)),
        ("tmux", "^new|new-session|new-window|send-keys", Wrapper("-s -n -t -c", skip=1, joined=True)),
        ("eval", "", Wrapper(joined=True, harmless=True)),
        ("cross-env dotenv", "", Wrapper("-e")),
        ("npx bunx pnpx uvx", "", Wrapper(f"{_UV} -p --package", script="-c --call")),
        ("uv poetry pipenv pdm hatch rye pipx pixi", "^run", Wrapper(_UV, after="run")),
        ("conda mamba micromamba", "^run", Wrapper("-n --name -p --prefix", after="run")),
        ("npm pnpm yarn bundle mise asdf rbenv pyenv", "^exec", Wrapper(after="exec", script="-c")),
        ("pnpm yarn", "^dlx", Wrapper(after="dlx")),
        ("direnv", "^exec", Wrapper(after="exec", skip=1)),
        ("git", "^submodule foreach", Wrapper(after="foreach", joined=True)),
        ("git", "^bisect ^^run", Wrapper(after="run")),
        ("git", "^rebase", Wrapper(after="rebase", skip=99, script="-x --exec")),
        ("ssh", "", Wrapper(_SSH, skip=1, joined=True, remote=True)),
        ("docker podman nerdctl docker-compose", "exec", Wrapper(_CONTAINER, 1, "exec", remote=True)),
        ("docker podman nerdctl docker-compose", "run", Wrapper(_CONTAINER, 1, "run", remote=True)),
        ("kubectl oc", "exec", Wrapper(_CONTAINER, 1, "exec", remote=True)),
        ("heroku", "^run", Wrapper("-a --app", after="run", joined=True, remote=True)),
        ("adb", "shell", Wrapper(after="shell", joined=True, remote=True)),
        ("ansible", "", Wrapper("-m -i -u", skip=99, script="-a --args", remote=True)),
    ]
)


def inner_commands(part: Part, files: Mapping[str, str]) -> list[Inner]:
    """What the part runs. This also settles whether the part itself only wraps, and is harmless."""
    name = part.name
    if wrapper := WRAPPERS.find(part):
        return _unwrap(part, wrapper)
    if name in _SHELLS or name in ("source", "."):
        return _shell(part, files)
    if name in ("xargs", "parallel"):
        return _xargs(part)
    if name in ("find", "fd", "fdfind"):
        return [Inner(words, stdin=False, literal=False) for words in executed(part, found(part))]
    if name in INTERPRETERS:
        return _interpreted(part, files)
    if name in ("trap", "alias"):
        return [Inner(script=text.partition("=")[2] if name == "alias" else text) for text in part.args[:1]]
    if name in ("at", "batch") and part.stdin:
        return [Inner(script=part.stdin, stdin=False)]
    if part.words and "/" in part.words[0] and (text := files.get(part.path(part.words[0]))):
        return [Inner(part.words, text)] if re.match(r"(?!#!)|#!.*sh\b", text) else []
    return _unlisted(part)


def _unlisted(part: Part) -> list[Inner]:
    """No table holds every wrapper, but `rm -r` among an unknown program's arguments means one thing."""
    if part.reads_only or part.name in USES.programs or "rm" not in part.args[:-1]:
        return []
    words = part.args[part.args.index("rm") :]
    return [Inner(words)] if re.fullmatch("-f?[rR]f?", words[1]) else []


def _unwrap(part: Part, wrapper: Wrapper) -> list[Inner]:
    args = part.args[part.args.index(wrapper.after) + 1 :] if wrapper.after in part.args else part.args
    valued = f"{wrapper.valued} {wrapper.script} {wrapper.chdir}"
    options, words = split_options(args, valued, stop=True)
    for _ in range(min(wrapper.skip, len(words))):
        more, words = split_options(words[1:], valued, stop=True)
        options += more
    if wrapper.after and not wrapper.joined and "--" in words:
        words = words[words.index("--") + 1 :] if wrapper.remote or "@" in words[0] else words
    start = 0
    while not wrapper.joined and start < len(words) and re.match(r"\w+=|-$", words[start]):
        part.plain &= is_inert_variable(words[start].partition("=")[0], exported=True)
        start += 1
    words = words[start:]
    cwd = next((part.path(value) or UNKNOWN for name, value in options if name in wrapper.chdir.split()), "")
    scripts = [value for name, value in options if name in wrapper.script.split()]
    if wrapper.joined and (words or part.stdin):
        scripts.append(" ".join(words) or part.stdin or "")
    inners = [Inner(script=script, cwd=cwd, remote=wrapper.remote) for script in scripts]
    if words and not wrapper.joined:
        inners.append(Inner(words, cwd=cwd, remote=wrapper.remote))
    if inners and not wrapper.remote and part.name != "git":
        _only_wraps(part, wrapper.harmless and not (wrapper.script and scripts))
        part.looks += filter(None, [cwd])
    return inners


def _only_wraps(part: Part, harmless: bool) -> None:
    part.wraps, part.reads_only, part.guesses = True, harmless and part.plain and part.literal, []


def _shell(part: Part, files: Mapping[str, str]) -> list[Inner]:
    options, words = split_options(part.args, "-o -O --rcfile --init-file", stop=True)
    flags = {name for name, _ in options}
    if "-n" in flags or "--version" in flags:
        return []
    if "-c" in flags and words:
        _only_wraps(part, part.name in ("sh", "bash") and flags <= {"-c", "-e", "-u", "-x", "-o"})
        return [Inner(words[1:], words[0])]
    if "-s" in flags or not words or words[0] in ("-", "/dev/stdin"):
        return [] if part.stdin is None else [Inner([part.name, *words], part.stdin, stdin=False)]
    text = files.get(part.path(words[0]))
    return [] if text is None else [Inner(words, text)]


def _xargs(part: Part) -> list[Inner]:
    options, words = split_options(part.args, "-I -J -n -P -L -s -d -E -a -j --max-args --arg-file", True)
    given = part.stdin if part.stdin is not None and is_known(part.stdin) else UNKNOWN
    if ":::" in words:
        words, given = words[: words.index(":::")], " ".join(words[words.index(":::") + 1 :])
    if not words:
        return []
    _only_wraps(part, part.name == "xargs" and not part.has("--pro.*"))
    items = given.split() or [UNKNOWN]
    if part.name == "parallel" and " " in words[0]:
        words = words[0].split() + words[1:]
    mark = next((value for name, value in options if name in ("-I", "-J") and value), "{}")
    if not any(mark in word for word in words):
        return [Inner(words + items, stdin=False, literal=False)]
    item = items[0] if len(items) == 1 and len(given) < 1000 else UNKNOWN
    return [Inner([word.replace(mark, item) for word in words], stdin=False, literal=False)]


def _interpreted(part: Part, files: Mapping[str, str]) -> list[Inner]:
    if part.name == "python" and "-m" in part.args[:3]:
        _only_wraps(part, harmless=False)
        return [Inner(part.args[part.args.index("-m") + 1 :])]
    scripts = shell_commands(part.name, program_text(part, files))
    return [Inner(script=script, stdin=False) for script in scripts]
