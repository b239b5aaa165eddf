"""Which arguments of a program are paths, and what it does to them."""

import os
import re
from typing import Literal

from safe_agent.core.messages import Record
from safe_agent.shell.find import starts
from safe_agent.shell.parts import Part, Table, is_known, split_options

_NOT_A_FILE = re.compile(r"/dev/(null|zero|u?random|std(in|out|err)|tty|fd/\d+)|/proc/self/fd/\d+")


class Use(Record):
    # copy: reads all but the last, which it writes. text: no operand is a path. guess: some may be.
    role: Literal["read", "look", "write", "copy", "text", "guess"]
    valued: str = ""  # options whose value is no path
    read: str = ""  # options whose value is read
    written: str = ""  # options whose value is written
    leading: str = ""  # its first operand is a pattern or mode, unless one of these options gives that
    here: bool = False  # with no operand it takes the current folder
    clusters: bool = True  # `-count` is five letters, and not one option


_GREP = "-e --regexp -A -B -C -m -d -D --include --exclude --exclude-dir --max-count --context"
_RG = f"{_GREP} -g --glob --iglob -t --type -T --type-not -r --replace -j -M -E --max-depth --sort"
_PATTERN = "-e --regexp --expression -f --file --files"
_CURL = (
    "-H --header -X --request -d --data --data-raw --data-binary -F --form -u --user -w --write-out -A -e -m"
)

USES = Table(
    [
        ("echo printf true false : sleep seq expr basename dirname date tr yes which type", "", Use("text")),
        ("kill pkill pgrep read exit return set export alias trap shift wait ps gh ssh", "", Use("text")),
        ("command hash whoami id uname hostname printenv pwd popd df", "", Use("text")),
        (
            "cat tac nl wc rev strings od hexdump base64 diff cmp comm join less more bat",
            "",
            Use("read", "-I"),
        ),
        ("md5sum sha1sum sha256sum shasum cksum zcat file source .", "", Use("read", "-a")),
        ("head tail cut paste column fold uniq xxd", "", Use("read", "-n -c -d -f -s -w -l")),
        ("sort", "", Use("read", "-k -t -S", written="-o --output")),
        ("grep egrep fgrep", "-[rR]|--recursive", Use("read", _GREP, "-f --file", "", _PATTERN, True)),
        ("grep egrep fgrep zgrep", "", Use("read", _GREP, "-f --file", leading=_PATTERN)),
        ("rg ag ack", "", Use("read", _RG, "-f --file", leading=_PATTERN, here=True)),
        ("sed", "-i|--in-place", Use("write", "-e --expression", "-f --file", leading=_PATTERN)),
        ("sed awk", "", Use("read", "-e --expression -F -v", "-f --file", leading=_PATTERN)),
        ("perl ruby", "-i -[eE]", Use("write", "-e -E")),
        ("jq yq", "", Use("guess", "--indent", "-f --from-file", leading="-f --from-file")),
        ("ls tree du", "", Use("look", "-I -L -P -d --ignore --exclude", here=True)),
        ("stat realpath readlink cd pushd", "", Use("look", "-c --format")),
        ("rm rmdir unlink mkdir touch tee mkfifo trash trash-put", "", Use("write", "-m --mode -t")),
        ("shred truncate srm wipe rimraf del-cli", "", Use("write", "-n -s --size")),
        ("chmod chown chgrp", "", Use("write", leading="--reference -x -w")),
        ("mv", "", Use("write", "-S", written="-t --target-directory")),
        ("cp install", "", Use("copy", "-m -o -g -S", written="-t --target-directory")),
        ("rsync scp", "", Use("copy", "-e --exclude --include --filter -f -P -i -o")),
        ("ln", "", Use("copy", "-S", written="-t --target-directory")),
        ("curl", "", Use("text", _CURL, "-T --upload-file -K --config", "-o --output")),
        ("wget", "", Use("text", "--header", "-i --post-file", "-O --output-document -P")),
        ("tar", "-x|--extract|x[a-zA-Z]*", Use("guess", "--exclude", "-f --file", "-C --directory")),
        ("tar", "-c|--create", Use("guess", "--exclude", written="-f --file")),
        ("unzip", "", Use("guess", written="-d")),
        ("go gcc cc g++ clang rustc", "", Use("guess", "-run", written="-o", clusters=False)),
        ("git", "^diff --no-index", Use("read", leading="-")),
    ]
)


def is_file(path: str) -> bool:
    return bool(path) and not _NOT_A_FILE.fullmatch(path)


def note_paths(part: Part) -> list[str]:
    """Fill in the part's paths. Gives its operands that are paths, as spelled."""
    if part.name in ("find", "fd", "fdfind"):
        part.looks += map(part.path, starts(part))
        return []
    if part.name == "dd":
        part.reads += [part.path(arg[3:]) for arg in part.args if arg.startswith("if=")]
        return _write(part, [arg[3:] for arg in part.args if arg.startswith("of=")])
    use = USES.find(part)
    if use is None:
        words = (arg.rpartition("=")[2] for arg in part.args)
        _guess(part, [word for word in words if not word.startswith("-")])
        return []
    valued = f"{use.valued} {use.read} {use.written}"
    args = [arg for arg in part.args if use.clusters or not arg.startswith("-") or arg in valued.split()]
    options, operands = split_options(args, valued)
    given = {name for name, _ in options}
    if use.leading and given.isdisjoint(use.leading.split()):
        operands = operands[2:] if operands[:1] == [""] else operands[1:]  # BSD's `sed -i ''`
    operands = [word for word in operands if word != "-"] or ["."] * (use.here and part.stdin is None)
    part.reads += [part.path(value) for name, value in options if name in use.read.split()]
    written = [value for name, value in options if name in use.written.split() and value != "-"]
    if part.name == "curl":  # `-d @file` and `-F name=@file` upload it
        sent = (re.match(r"(?:\w+=)?@([^;]+)", value) for _, value in options)
        part.reads += [part.path(match[1]) for match in sent if match and match[1] != "-"]
    if use.role == "copy":
        local = [word if not re.match(r"[\w@.-]+:", word) else "" for word in operands]
        sources, written = (local, written) if written else (local[:-1], local[-1:])
        if part.name == "ln":
            start = _link_folder(part, written, several=len(sources) > 1 or len(sources) == len(local))
            part.looks += [part.path(os.path.join(start, source)) for source in sources]
        else:
            part.reads += map(part.path, sources)
    elif use.role == "write":
        written = operands + written
    elif use.role == "guess":
        _guess(part, operands)
    elif use.role != "text":
        (part.reads if use.role == "read" else part.looks).extend(map(part.path, operands))
    _write(part, written)
    return operands


def _link_folder(part: Part, named: list[str], several: bool) -> str:
    """Where `ln` takes its targets to start: a symbolic link's is relative to the link."""
    if not named or not part.has("-s|--symbolic !-r|--relative"):
        return ""
    is_folder = several or (is_known(named[0]) and os.path.isdir(part.path(named[0])))
    return named[0] if is_folder else os.path.dirname(named[0])


def _write(part: Part, words: list[str]) -> list[str]:
    part.writes += filter(is_file, map(part.path, words))
    return words


def _guess(part: Part, words: list[str]) -> None:
    if part.name == "git":  # inside the project it takes names, as in `git check-ignore .env`
        words = [word for word in words if word.startswith(("/", "../"))]
    part.guesses += [part.path(word) for word in words if word != "/" and len(word) < 1000]
