"""Commands whose danger depends on what they are aimed at."""

import os

from safe_agent.shell.code import DELETES_MANY, DELETES_TREE
from safe_agent.shell.find import found
from safe_agent.shell.parts import UNKNOWN, UNSET, Danger, Part, Table, split_wild

EMPTIES = "empties or overwrites a file"
_MOST_NAMED = 25  # files in one `rm` before that is bulk deletion

# Programs, shape, reason, and an example. Their targets are the paths that they write.
DESTROYERS = (
    ("rm trash", "-[rR]|--r.*", DELETES_TREE, "rm -r src"),
    ("rimraf del-cli", "", DELETES_TREE, "npx rimraf src"),
    ("shred srm wipe", "", "destroys files beyond recovery", "shred -u notes.txt"),
    ("truncate", r"!(-s|--size=)?\+.*", EMPTIES, "truncate -s 0 data.db"),
    ("dd", "of=.*", EMPTIES, "dd if=/dev/zero of=data.db"),
    ("cp install", "^/dev/(null|zero|u?random)", EMPTIES, "cp /dev/null data.db"),
    ("mv", "^^/dev/null", DELETES_TREE, "mv src /dev/null"),
    ("sed", r"-i|--in-place (1,\$|/\.\*?/|/\^/)?d|s/\.\*//g?", EMPTIES, "sed -i d notes.txt"),
    ("rsync", "--del.* !--dry-run|-[a-z]*n[a-z]*", DELETES_MANY, "rsync -a --delete empty/ src/"),
)
_DESTROYERS = Table((programs, shape, reason) for programs, shape, reason, _ in DESTROYERS)


def is_forced_rm(part: Part) -> bool:
    return part.name == "rm" and part.has("-f|--f.*")


def note_deletion(part: Part, operands: list[str]) -> None:
    """`operands` are the part's path operands, as spelled."""
    reason = _DESTROYERS.find(part)
    if part.name == "find" and "-delete" in part.args:
        reason, operands = DELETES_MANY, found(part)
        part.writes += filter(None, map(part.path, operands))
        part.removes += [part.path(word) for word in operands if not split_wild(word)[1] or word[-2:] == "/*"]
    elif part.name == "rsync":
        operands = operands[-1:]
    elif part.name == "git" and part.has("^checkout !--|-[bB]|--orphan|--track|-t|--ours|--theirs"):
        if any(os.path.lexists(part.path(word)) for word in part.operands[1:]):  # a path, not a branch
            part.dangers.append(Danger("discards uncommitted changes", held=True))
    elif part.name in ("rm", "unlink") and not reason:
        many = len(operands) > _MOST_NAMED or any(split_wild(word)[1] for word in operands)
        reason = DELETES_MANY if many else None
    if reason == DELETES_TREE or part.name in ("mv", "rm"):
        for word in operands[:-1] if part.name == "mv" else operands:
            if UNSET in word and part.name != "mv":  # `"$OUT"/*` is `/*` when OUT was never set
                word = word.replace(UNSET, "")
            if reason == DELETES_TREE or part.name == "mv" or word.endswith(".git"):
                part.removes.append(part.path(word))
    if reason:
        if part.name in ("cp", "install"):
            operands = operands[-1:]
        remote = part.remote or any(":" in word for word in operands if part.name == "rsync")
        targets = tuple(part.path(word) or UNKNOWN for word in operands)
        if targets != ("/dev/null",):
            part.dangers.append(Danger(reason, not remote, () if remote else targets))
