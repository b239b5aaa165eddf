"""The proof that a command changes nothing. What is not listed here is not proved."""

import re

from safe_agent.shell.parts import Part, Table, names, split_options

# No argument makes these write a file or run a program.
ALWAYS = names(
    ": true false echo pwd cd ls cat tac head tail wc nl rev cut paste tr fold column comm join "
    "cmp diff grep egrep fgrep jq od hexdump strings stat du df realpath readlink basename "
    "dirname which type whoami id uname nproc seq sleep expr md5sum sha1sum sha256sum shasum "
    "cksum ps pgrep uptime free exit"
)

_GIT_RUNS = "!--ou.*|--ext.*|--textc.*|--filters|--open.*|-O|--help"
_GIT_VIEWS = (
    "status|log|show|diff|blame|annotate|grep|shortlog|describe|whatchanged|cherry|range-diff|rev-parse"
    "|rev-list|ls-files|ls-tree|cat-file|merge-base|name-rev|show-ref|show-branch|for-each-ref|diff-tree"
    "|diff-index|diff-files|check-ignore|check-attr|count-objects|version"
)
_GIT_LISTS = "-l|--list|--contains|--no-contains|--merged|--no-merged|--points-at"
# Later in the line, these would be the value of a setting or of another option.
_GIT_QUERY = re.compile("list|show|-l|--list|--get.*")
_GIT_EDITS = "!-[dDmMcCfu]|--(de|mo|cop|fo(?!rmat)|set|uns|ed).*"

# Programs, the shape in which they change nothing, and an example of it.
PROVIDED = (
    ("find", "!-(delete|fprint.*|fls)", "find . -name '*.py'"),  # what `-exec` runs is a part of its own
    ("rg", "!--pre.*|--hostname.*|-z|--search-zip", "rg -n todo"),
    ("sort", "!-o|--o.*|--co.*", "sort -u names"),
    ("uniq", "!^^.+ !--?", "uniq -c names"),
    ("tree", "!-[oR]", "tree -L 2"),
    ("file", "!-C|--co.*", "file a.out"),
    ("base64", "!-o|--o.*", "base64 logo.png"),
    ("date", r"^(\+.*)? !-s|--s.*", "date +%s"),
    ("printf test", "!-v", "printf '%s' a"),
    ("command", "-[vV]", "command -v git"),
    ("env hostname printenv", "!.+", "hostname"),
    ("set", "!-[akH]|allexport|keyword|hist.*", "set -euo pipefail"),
    ("git", f"^{_GIT_VIEWS} {_GIT_RUNS}", "git log --oneline"),
    ("git", f"^branch|tag !^^.+ {_GIT_EDITS}", "git branch -vv"),
    ("git", f"^branch|tag {_GIT_LISTS} {_GIT_EDITS} !--(fo|so).*|-[Fas]", "git tag --list 'v*'"),
    ("git", f"^stash|worktree|notes ^^list|show {_GIT_RUNS}", "git stash list"),
    ("git", "^remote ^^(get-url)?", "git remote -v"),
    ("git", f"^reflog !expire|delete|drop|write {_GIT_RUNS}", "git reflog -5"),
    ("git", "^config --get(-all|-regexp)?|-l|--list !-e|--(ed|un|ad|re).*", "git config --get user.name"),
    ("git", "!^.+ --version", "git --version"),
)
_PROVIDED = Table((programs, shape, True) for programs, shape, _ in PROVIDED)

# A delimiter inside brackets does not end a pattern, so such a script is left unproved.
_TEXT = r"(?:\\.|\[\^?+[^][\\\n{0}]++\]|[^[\\\n{0}])*+{0}"
_ADDRESS = rf"(?:\d++|\$|/{_TEXT.format('/')})"
_SUBSTITUTION = "|".join(f"s{mark}{_TEXT.format(mark) * 2}[gpI0-9]*+" for mark in ("/", r"\|", "#"))
_SED = rf"(?:\s*+(?:{_ADDRESS}(?:,\+?{_ADDRESS})?)?!?(?:[pdq=]|{_SUBSTITUTION})\s*+(?:;|$))++"


def changes_nothing(part: Part) -> bool:
    if not part.plain:
        return False
    if part.name in ALWAYS:
        return True
    if not part.literal:  # an expansion could supply the very option that writes
        return False
    if part.name == "printf" and re.search(r"%[^a-zA-Z%]*+[hjlLtz]*+n", "".join(part.args[:2])):
        return False  # `%n` sets a variable
    if (
        part.name == "git"
        and part.has("^stash|worktree|notes|config")
        and not _GIT_QUERY.fullmatch("".join(part.args[1:2]))
    ):
        return False
    if part.name == "sed":
        options, operands = split_options(part.args, "-e")
        scripts = [value for name, value in options if name == "-e"] or operands[:1]
        harmless = all(name in ("-n", "-E", "-r", "-e") for name, _ in options)
        return harmless and all(re.fullmatch(_SED, script) for script in scripts)
    if part.name == "awk":
        options, operands = split_options(part.args, "-F -v")
        program = "".join(operands[:1])
        acts = re.search(r"system|getline|[|@]|\\\n", program) or ">" in program.partition("print")[2]
        return not acts and all(name in ("-F", "-v") for name, _ in options)
    return bool(_PROVIDED.find(part))
