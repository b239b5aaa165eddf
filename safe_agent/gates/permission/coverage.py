"""How far allow rules cover a command line."""

import glob
import os
from collections.abc import Callable, Iterator
from itertools import islice

from safe_agent.core.effects import RunCommand
from safe_agent.core.messages import Record
from safe_agent.gates.permission.grants import exact_pattern, host_pattern, prefix_pattern
from safe_agent.gates.permission.path_rules import path_pattern
from safe_agent.gates.permission.rulebook import Rulebook
from safe_agent.gates.permission.rules import Rule, grants_command, literals
from safe_agent.shell.analysis import analyse, is_plain_line
from safe_agent.shell.parts import Danger, Part, Table, is_known, split_wild
from safe_agent.workspace.paths import PathPolicy

_MOST_GRANTS = 6
_MOST_MATCHES = 200
# With these, a command that a host rule names would run another program.
_RUNS_ANOTHER = "--(exe?c?|receive.*|upload.*|config.*|rsh.*|editor.*)|ext::.*"
# What may stand beside a command that a host rule names, in the shapes that read only what they name.
_FILTERS = Table(
    [
        ("cd", "^.+ !-.*", True),
        ("pwd echo true sleep timeout cat head tail cut tr uniq", "", True),
        ("wc sort", "!--.*", True),
        ("grep", "!-[rRdf]|--[rdf].*|--exclude-f.*", True),
        ("jq", "!-[fL]|--.*|(?i:.*(env|import|include).*)", True),
        ("git", "^status|log|branch|rev-parse", True),
    ]
)


class Cover(Record):
    rule: Rule | None = None  # set if all is covered
    grants: tuple[str, ...] = ()  # otherwise, what would cover it, if anything narrow does


def expand(pattern: str) -> list[str]:
    """What a glob matches now, one folder deep and within reason."""
    if not is_known(pattern) or "/" in split_wild(pattern)[1]:
        return []
    return list(islice(glob.iglob(pattern), _MOST_MATCHES))


def _with_wrappers(part: Part | None) -> Iterator[Part]:
    while part:
        yield part
        part = part.parent


class Coverage:
    def __init__(self, run: RunCommand, rulebook: Rulebook, paths: PathPolicy) -> None:
        self.analysis = analyse(run.command, run.cwd)
        self._run, self._rulebook, self._paths = run, rulebook, paths

    def ordinary(self, kind: str = "Bash") -> Cover:
        """For the line's ordinary changes: each part that could make any needs a rule."""
        needs: list[tuple[Rule | None, str]] = []
        for part in self.analysis.parts:
            if part.remote or ((part.wraps or part.reads_only) and not part.writes):
                continue
            redirects = kind == "Bash" and (part.wraps or part.reads_only)
            # A rule for `echo` or `cat` would otherwise cover writing anything to any file.
            spells_it = _spells_redirection if redirects and not part.wraps else bool
            rule = self._rule_for(part, (kind.lower(),), spells_it)
            if rule or not redirects:
                needs.append((rule, "" if rule else _as_rule(kind, self._pattern(part))))
                continue
            for path in part.writes:  # `echo hi > f` is about f, not about echo
                place = self._paths.locate(split_wild(path)[0] or self._run.cwd)
                if place.zone == "project" and not place.protected:
                    grant = "" if split_wild(path)[1] else path_pattern(place.path, self._paths.root)
                    needs.append(
                        (self._rulebook.path_allowance(["edit"], place.path), _as_rule("Edit", grant))
                    )
        return self._combine(needs)

    def danger(self, part: Part, danger: Danger, mine: Callable[[Part], object] | None = None) -> Cover:
        """A rule covers a danger only if its own words are that danger. `mine` tests for a user's pattern."""

        if not self.analysis.parsed:
            return Cover()
        kinds = ("bash", "host") if self._run.how == "host" else ("bash",)
        if rule := self._rule_for(part, kinds, lambda rule: self._names(rule.pattern, danger, mine)):
            return Cover(rule)
        pattern = self._pattern(part)
        return Cover(None, (f"Bash({pattern})",) if pattern and self._names(pattern, danger, mine) else ())

    def host(self) -> Cover:
        """Nothing stands behind this proof, so the line must be plain, and all else in it a known filter."""
        if not (self.analysis.provable and is_plain_line(self._run.command)):
            return Cover()
        needs: list[tuple[Rule | None, str]] = []
        for part in self.analysis.parts:
            in_script = part.parent and part.source
            if in_script or not (part.plain and part.literal) or part.has(_RUNS_ANOTHER):
                return Cover()
            if not self._is_filter(part):
                rule = self._rulebook.allowance(["host"], _granting(part), part.cwd)
                needs.append((rule, "" if part.reads_only else self._host_grant(part)))
        if not needs and self.analysis.parts:  # harmless, but nobody has said that it may run on the host
            first = self.analysis.parts[0]
            rule = self._rulebook.allowance(["host"], _granting(first), first.cwd)
            needs.append((rule, self._host_grant(first)))
        return self._combine(needs)

    def _names(self, pattern: str, danger: Danger, mine: Callable[[Part], object] | None = None) -> bool:
        named = self._parts_of(pattern)
        if mine:
            return any(map(mine, named))
        return any(other.reason == danger.reason for part in named for other in part.dangers)

    def _parts_of(self, pattern: str) -> tuple[Part, ...]:
        return analyse(" ".join(literals(pattern)), self._run.cwd).parts

    def _pattern(self, part: Part) -> str:
        """A prefix, unless that would take in a danger which the user has not just seen in full."""
        prefix = prefix_pattern(part)
        dangers = [danger for named in self._parts_of(prefix) for danger in named.dangers]
        routine = dangers == part.dangers and all(not danger.held and " " in prefix for danger in dangers)
        return prefix if routine else exact_pattern(part)

    def _host_grant(self, part: Part) -> str:
        return _as_rule("Host", host_pattern(part, self._pattern(part)))

    def _is_filter(self, part: Part) -> bool:
        """No secret is hidden on the host, so it may read nothing but named files of the project."""
        if not (part.reads_only and _FILTERS.find(part)) or any(".." in w.split("/") for w in part.words):
            return False
        contents = [*part.reads, *filter(os.path.lexists, part.guesses)]
        places = map(self._paths.locate, (part.cwd, *contents, *part.looks))
        inside = all(place.zone == "project" and not place.secret for place in places)
        return inside and all(map(os.path.isfile, contents)) and not part.writes

    def _rule_for(
        self, part: Part, kinds: tuple[str, ...], also: Callable[[Rule], bool] = bool
    ) -> Rule | None:
        line = (self._run.command.strip(),)

        def covers(rule: Rule) -> bool:
            named = literals(rule.pattern) == line or any(
                grants_command(rule, p) for p in _with_wrappers(part)
            )
            return named and also(rule)

        return self._rulebook.allowance(kinds, covers, part.cwd)

    def _combine(self, needs: list[tuple[Rule | None, str]]) -> Cover:
        if not needs or not self.analysis.parsed:
            return Cover()
        missing = tuple(dict.fromkeys(grant for rule, grant in needs if rule is None))
        if not missing:
            return Cover(needs[0][0])
        return Cover(None, missing if all(missing) and len(missing) <= _MOST_GRANTS else ())


def _spells_redirection(rule: Rule) -> bool:
    return not rule.pattern or ">" in rule.pattern


def _granting(part: Part) -> Callable[[Rule], bool]:
    return lambda rule: grants_command(rule, part)


def _as_rule(kind: str, pattern: str) -> str:
    return f"{kind}({pattern})" if pattern else ""
