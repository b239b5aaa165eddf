"""Rules whose pattern is a path."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from safe_agent.core.verdicts import Decision
from safe_agent.gates.permission.rules import Rule, escape
from safe_agent.workspace.entries import is_within


def path_pattern(path: Path, root: Path) -> str:
    """The pattern that names just this path, and what is in it."""
    text = f"./{path.relative_to(root)}" if is_within(path, root) else f"/{path}"
    text = "".join(f"\\{letter}" if letter in "?[]{}" else escape(letter) for letter in text)
    return f"{text.removesuffix('/.')}/**" if os.path.isdir(path) else text  # the same, but it shows


def globs(rule: Rule) -> tuple[str, ...]:
    """Absolute globs. A rule that restricts gets the widest reading, and one that allows the narrowest."""
    from wcmatch import glob

    allows, folder = rule.decision == Decision.ALLOW, rule.origin.folder
    pattern = rule.pattern.removesuffix(":*").removesuffix("/**").rstrip("/")
    if pattern == "~" or pattern.startswith("~/"):
        readings = [(str(Path.home()), pattern[2:])]
    elif rule.pattern.startswith("//"):
        readings = [("/", pattern.lstrip("/"))]
    elif rule.pattern.startswith("/"):  # from the project, as other agents have it; people also mean the root
        absolute = pattern[1:2] not in "*?[{" and not (allows and rule.origin.project)
        readings = [(folder, pattern[1:]), *[("/", pattern[1:])] * absolute]
    elif ("/" in rule.pattern.rstrip("/") and not pattern.startswith("**/")) or pattern in (".", ".."):
        readings = [(folder, pattern)]
    else:
        readings = [(folder if allows else "/", f"**/{pattern or '*'}")]
    found = []
    for start, rest in readings:
        names = rest.split("/")
        plain = next((index for index, name in enumerate(names) if set(name) & set("*?[{\\")), len(names))
        base = os.path.normpath(os.path.join(start, *names[:plain]))
        bases = [base] if allows and start == folder else [base, os.path.realpath(base)]
        found += ["/".join([glob.escape(each).rstrip("/"), *names[plain:]]) or "/**" for each in bases]
    return tuple(dict.fromkeys(found))


class PathMatcher:
    """Compiles each rule's globs once."""

    def __init__(self) -> None:
        self._compiled: dict[tuple[str, str, bool, Decision], Any] = {}

    def matches(self, rule: Rule, path: str | Path) -> bool:
        key = rule.pattern, rule.origin.folder, rule.origin.project, rule.decision
        if key not in self._compiled:
            self._compiled[key] = compile_globs(globs(rule), any_case=rule.decision != Decision.ALLOW)
        return bool(self._compiled[key].match(str(path)))


@lru_cache(maxsize=64)
def compile_globs(patterns: tuple[str, ...], any_case: bool = False) -> Any:
    """A glob that matches a folder covers all in it."""
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | (glob.IGNORECASE if any_case else glob.CASE)
    return glob.compile([*patterns, *(f"{pattern}/**" for pattern in patterns)], flags=flags)
