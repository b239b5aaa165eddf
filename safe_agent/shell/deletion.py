"""Commands whose danger depends on what they are aimed at."""

import os
import re

from safe_agent.shell.code import DELETES_MANY, DELETES_TREE, EMPTIES
from safe_agent.shell.find import found, starts
from safe_agent.shell.parts import UNKNOWN, UNSET, Danger, Part, Table, is_known, split_wild

DELETES_UNTRACKED = "deletes untracked files"
DELETES_BRANCH = "deletes a branch that may be unmerged"
DISCARDS = "discards uncommitted changes"
_MOST_NAMED = 25  # files in one `rm` before that is bulk deletion
_EMPTY_FOLDERS = r"([^-!(]\S* )*(-type d -empty|-empty -type d) -delete"

# Programs, shape, reason, and an example. Their targets are the paths that they write.
DESTROYERS = (
    ("rm", "-[rR]|--r.*", DELETES_TREE, "rm -r src"),
    ("rimraf del-cli trash trash-put", "", DELETES_TREE, "npx rimraf src"),
    ("find", "-delete", DELETES_MANY, "find . -name '*.py' -delete"),
    ("shred srm wipe", "", "destroys files beyond recovery", "shred -u notes.txt"),
    ("truncate", r"!(-s|--size=)?\+.*", EMPTIES, "truncate -s 0 data.db"),
    ("dd", "of=.*", EMPTIES, "dd if=/dev/zero of=data.db"),
    ("cp install ln", "^/dev/(null|zero|u?random)", EMPTIES, "cp /dev/null data.db"),
    ("mv", "^^/dev/null", DELETES_TREE, "mv src /dev/null"),
    ("sed", r"-i|--in-place (1,\$|/\.\*?/|/\^/)?d|s/\.\*//g?", EMPTIES, "sed -i d notes.txt"),
    ("perl", "-i -n -e !.*print.*|-p", EMPTIES, "perl -i -ne '' notes.txt"),
    ("rsync", "--del.* !--dry-run|-[a-z]*n[a-z]*", DELETES_MANY, "rsync -a --delete empty/ src/"),
)
_DESTROYERS = Table((programs, shape, reason) for programs, shape, reason, _ in DESTROYERS)


def is_forced_rm(part: Part) -> bool:
    return part.name == "rm" and part.has("-f|--f.*")


def note_deletion(part: Part, operands: list[str]) -> None:
    """`operands` are the part's path operands, as spelled."""
    if part.name == "find" and "-delete" in part.args:
        if re.fullmatch(_EMPTY_FOLDERS, " ".join(part.args)):
            part.writes += filter(None, map(part.path, starts(part)))
            return
        operands = found(part)
        part.writes += filter(None, map(part.path, operands))
        part.removes += [part.path(word) for word in operands if not split_wild(word)[1] or word[-2:] == "/*"]
    reason = _DESTROYERS.find(part) or _by_operands(part, operands)
    if part.name == "mv":
        operands = operands[:-1]
        part.removes += map(part.path, operands)
    elif part.name in ("cp", "install", "ln", "rsync"):
        operands = operands[-1:]
    else:  # `"$OUT"/*` is `/*` when OUT was never set
        whole = [
            word for word in operands if reason == DELETES_TREE or (part.name == "rm" and word[-4:] == ".git")
        ]
        part.removes += [part.path(word.replace(UNSET, "")) for word in whole]
    targets = tuple(part.path(word) or UNKNOWN for word in operands)
    if part.name == "rm" and reason == DELETES_TREE and not (part.remote or _by_operands(part, operands)):
        # `-r` adds nothing for a file, as in `rm -r node_modules package-lock.json`.
        trees = tuple(path for path in targets if not (is_known(path) and os.path.isfile(path)))
        reason, targets = reason if trees or not targets else "", trees
    if reason and targets != ("/dev/null",):
        remote = part.remote or (part.name == "rsync" and ":" in "".join(operands))
        part.dangers.append(Danger(reason, not remote, () if remote else targets))


def _by_operands(part: Part, operands: list[str]) -> str:
    if part.name in ("rm", "unlink"):
        many = len(operands) > _MOST_NAMED or any(split_wild(word)[1] for word in operands)
        repeated = part.parent and part.parent.name in ("xargs", "parallel", "find", "fd")
        return DELETES_MANY if many or repeated else ""
    if part.name == "tee" and "/dev/null" in part.reads and not part.has("-a|--append"):
        return EMPTIES
    if part.name == "mv" and f"{''.join(operands[-1:])}/".startswith("/tmp/"):  # which does not last
        many = any(split_wild(word)[1] or os.path.isdir(part.path(word)) for word in operands[:-1])
        return DELETES_TREE if many else ""
    if part.name == "git" and part.has("^checkout !-[bBt]|--(orphan|track|ours|theirs)"):
        names_a_path = any(os.path.lexists(part.path(word)) for word in part.operands[1:])
        return DISCARDS if names_a_path and "--" not in part.args else ""
    return ""
