"""Judging paths: those that a call names beforehand, and those that it really changed."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from safe_agent.core.effects import USER, Plan, ReadPath, WritePath
from safe_agent.core.state import State
from safe_agent.core.text import count, first_few
from safe_agent.core.verdicts import Verdict
from safe_agent.gates.permission import table
from safe_agent.gates.permission.commands import CommandJudge
from safe_agent.gates.permission.coverage import Cover
from safe_agent.gates.permission.path_rules import globs, path_pattern
from safe_agent.gates.permission.rulebook import Rulebook
from safe_agent.gates.permission.rules import Rule
from safe_agent.gates.permission.table import GATE, YES, Row, by_row, by_rule, refusal
from safe_agent.shell.parts import is_known
from safe_agent.workspace.changes import ChangeSet, Facts, Finding
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.paths import Location, PathPolicy
from safe_agent.workspace.tables import CACHES, PROTECTED

_MOST_NAMED = 6  # paths in one question, before the rest are counted


class PathJudge:
    """For one call. Both steps give a path the same reason, so that nobody is asked about it twice."""

    def __init__(
        self, plan: Plan, command: CommandJudge | None, state: State, rulebook: Rulebook, paths: PathPolicy
    ) -> None:
        self._plan, self._command = plan, command
        self._state, self._rulebook, self._paths = state, rulebook, paths
        self._staged = command is None or command.run.how == "staged"

    def read(self, path: Path) -> Iterator[Verdict]:
        place = self._paths.locate(path)
        kinds = ("read", tool) if (tool := self._plan.call.name) in ("grep", "find", "ls") else ("read",)
        yield from self._restrictions(kinds, "reading", path, place)
        if self._is_hidden(place):
            yield self._secret(place.path, place.secret)
        elif place.zone != "outside" or (
            self._rulebook.is_additional(place.path) and not place.protected_read
        ):
            if not self._command:
                yield by_row(
                    self._state, table.READ, "it reads the project, a system folder or the temp folder"
                )
        elif place.protected_read:
            dotfile = f"{self._paths.home}/."

            def names_it(rule: Rule) -> bool:  # `Read(~/**)` does not
                return all(glob.replace("\\", "").startswith(dotfile) for glob in globs(rule)[-1:])

            rule = self._rulebook.path_allowance(kinds, place.path, names_it)
            rule = rule or self._rulebook.path_allowance(["protected"], place.path)
            grants = self._grants("Read", [place.path] if str(place.path).startswith(dotfile) else [])
            reason = f"it reads {place.path}, and the home folder and its dotfiles are protected"
            yield by_row(self._state, table.READ_PROTECTED, reason, rule, grants)
        elif self._outside_reads.isdisjoint(place.path.parents):  # or its folder is asked about
            rule = self._rulebook.path_allowance(kinds, place.path)
            grants = self._grants("Read", [place.path])
            reason = f"it reads {place.path}, outside the project"
            yield by_row(self._state, table.READ_OUTSIDE, reason, rule, grants)

    def writes(self, paths: Sequence[Path]) -> Iterator[Verdict]:
        """What can wait is marked routine, so that the review alone asks, and about what really happened."""
        ordinary = []
        for path in paths:
            place = self._paths.locate(path)
            if place.zone == "temp":
                continue
            yield from self._restrictions(("edit",), "changing", path, place)
            if self._is_hidden(place) and not place.creatable:
                yield self._secret(place.path, place.secret)
                continue
            protected = place.protected if self._command else self._paths.protected_for_tools(place)
            protected = "" if self._only_makes_room(place.path, protected) else protected
            if protected:
                yield self._protected(Finding(place.path, protected), self._staged)
            if place.zone != "project" and not self._rulebook.is_additional(place.path):
                # A command or an edit would see what is there before anybody had agreed.
                yield self._outside(place.path, self._plan.call.name == "write" or self._only_removes())
            elif not protected and not (self._command and self._is_cache(place.path)):
                ordinary.append(place.path)
        if ordinary or self._sets_out_to_change():
            yield self._ordinary(ordinary, self._sets_out_to_change(), self._staged)

    def review(self, changes: ChangeSet, facts: Facts) -> Iterator[Verdict]:
        for finding in facts.blocked[:_MOST_NAMED]:
            yield refusal(f"{self._paths.display(finding.path)}: {finding.reason}")
        for finding in facts.secret[:_MOST_NAMED]:
            yield self._secret(finding.path, finding.reason)
        yield from self._restricted_changes(changes)
        folders = {c.path for c in changes.changes if c.only_folders and c.kind == "created"}
        guarded = [each for each in facts.protected if not (each.path in folders and _by_content(each))]
        whole = [Finding(_new_repository(each.path, folders), each.reason) for each in guarded]
        yield from self._each(
            list(dict.fromkeys(whole)), table.PROTECTED, lambda f: self._protected(f, False)
        )
        yield from self._discarded(facts.lost, table.LOSES_WORK, "it loses work")
        yield from self._discarded(facts.irreversible, table.NO_UNDO, "it cannot be undone")
        additional = list(filter(self._rulebook.is_additional, facts.outside))
        outside = dict.fromkeys(self._as_named(path) for path in set(facts.outside).difference(additional))
        findings = [Finding(path, "") for path in sorted(outside)]
        yield from self._each(findings, table.WRITE_OUTSIDE, lambda f: self._outside(f.path, False))
        protected = {finding.path for finding in guarded}
        ordinary = [
            path for path in (*facts.ordinary, *facts.generated, *additional) if path not in protected
        ]
        ordinary += [self._paths.git_dir] * facts.git
        if ordinary or not (protected or outside):
            yield self._ordinary(ordinary, not ordinary, False, facts.generated)

    @cached_property
    def _outside_reads(self) -> set[Path]:
        places = (self._paths.locate(each.path) for each in self._plan.effects if isinstance(each, ReadPath))
        return {place.path for place in places if place.zone == "outside" and not place.protected_read}

    def _only_removes(self) -> bool:
        """Deleting named files shows nothing of them, so the question can wait and say what is lost."""
        analysis = self._command.analysis if self._command and self._staged else None
        if not (analysis and analysis.provable and len(analysis.parts) == 1):
            return False
        (part,) = analysis.parts
        named = part.plain and part.literal and all(map(os.path.isfile, part.writes))
        return part.name == "rm" and named and not part.dangers

    def _is_hidden(self, place: Location) -> bool:
        return bool(place.secret) and not (self._command and place.exposed)

    def _only_makes_room(self, real: Path, protected: str) -> bool:
        if not (protected and self._command and self._staged and _by_content(Finding(real, protected))):
            return False
        writers = (part for part in self._command.analysis.parts if part.writes or part.changes)
        return all(part.name == "mkdir" for part in writers)

    def _is_cache(self, path: Path) -> bool:
        return not CACHES.isdisjoint(path.parts)

    def _sets_out_to_change(self) -> bool:
        """Whether the command changes more than the paths that it names, for all that can be told."""
        if not self._command:
            return False
        how, analysis = self._command.run.how, self._command.analysis
        if how == "direct":
            return not (analysis.provable and all(part.reads_only for part in analysis.parts))
        inside = (part for part in analysis.parts if part.changes and is_known(part.cwd))
        return how == "staged" and any(self._paths.zone(Path(part.cwd)) == "project" for part in inside)

    def _restrictions(
        self, kinds: Sequence[str], verb: str, path: Path, place: Location
    ) -> Iterator[Verdict]:
        if self._rulebook.restricts(*kinds):
            rule = self._rulebook.path_restriction(kinds, os.path.normpath(path), place.path)
            if rule:
                yield by_rule(rule, f"{verb} {self._paths.display(place.path)}")

    def _restricted_changes(self, changes: ChangeSet) -> Iterator[Verdict]:
        if not self._rulebook.restricts("edit"):
            return
        seen: dict[str, int] = {}
        for change in changes.changes:
            judged = change.role not in ("quiet", "object") and self._paths.zone(change.path) != "temp"
            if judged and (rule := self._rulebook.path_restriction(["edit"], change.path)):
                seen[str(rule)] = seen.get(str(rule), 0) + 1
                made_room = change.only_folders and change.kind == "created" and rule.decision == table.ASK
                if seen[str(rule)] <= _MOST_NAMED and not (made_room and not self._command):
                    yield by_rule(rule, f"changing {self._paths.display(change.path)}")

    def _secret(self, path: Path, what: str) -> Verdict:
        return refusal(f"{self._paths.display(path)} is secret ({what})", "secret path")

    def _protected(self, finding: Finding, waits: bool) -> Verdict:
        path, shown = finding.path, self._paths.display(finding.path)
        if restriction := self._rulebook.path_restriction(["protected"], path):
            return by_rule(restriction, f"changing {shown}")
        rule, grants = self._rulebook.path_allowance(["protected"], path), self._grants("Protected", [path])
        reason = f"{shown} is protected: {finding.reason}"
        return by_row(self._state, table.PROTECTED, reason, rule, grants, deferred=waits, routine=waits)

    def _outside(self, path: Path, waits: bool) -> Verdict:
        rule, grants = self._rulebook.path_allowance(["edit"], path), self._grants("Edit", [path])
        reason = f"it writes {path}, outside the project"
        return by_row(self._state, table.WRITE_OUTSIDE, reason, rule, grants, deferred=waits, routine=waits)

    def _as_named(self, changed: Path) -> Path:
        """What the call named for this change: the file, its folder, or the file it made room for."""
        effects = (effect for effect in self._plan.effects if isinstance(effect, WritePath))
        named = [self._paths.locate(effect.path).path for effect in effects]
        covering = [path for path in named if is_within(changed, path)]
        return next(iter(covering or [path for path in named if is_within(path, changed)]), changed)

    def _each(
        self, findings: Sequence[Finding], row: Row, judge: Callable[[Finding], Verdict]
    ) -> Iterator[Verdict]:
        verdicts = sorted(map(judge, findings), key=lambda verdict: -verdict.decision)
        yield from verdicts[:_MOST_NAMED]
        if more := sum(verdict.decision != YES for verdict in verdicts[_MOST_NAMED:]):
            yield by_row(self._state, row, f"the same goes for {count(more, 'more path')}")

    def _discarded(self, findings: Sequence[Finding], row: Row, what: str) -> Iterator[Verdict]:
        if not findings:
            return
        for finding in findings if self._rulebook.restricts("discard") else ():
            if restriction := self._rulebook.path_restriction(["discard"], finding.path):
                yield by_rule(restriction, f"discarding {self._paths.display(finding.path)}")
        rules = [self._rulebook.path_allowance(["discard"], finding.path) for finding in findings]
        open_ = [finding for finding, rule in zip(findings, rules, strict=True) if not rule] or findings
        names: dict[str, list[str]] = {}
        for finding in open_:
            names.setdefault(finding.reason, []).append(self._paths.display(finding.path))
        groups = [f"{first_few(paths, _MOST_NAMED)} ({reason})" for reason, paths in names.items()]
        listed = first_few(groups, _MOST_NAMED)
        paths = [finding.path for finding in open_]
        grants = [] if self._paths.root in paths else self._grants("Discard", paths)  # that would be all work
        yield by_row(self._state, row, f"{what}: {listed}", rules[0] if all(rules) else None, grants)

    def _ordinary(
        self, paths: Sequence[Path], unnamed: bool, waits: bool, generated: Sequence[Path] = ()
    ) -> Verdict:
        """Either the command's rules cover it, or path rules cover every path."""
        cover = self._command.coverage.ordinary() if self._command else Cover()
        rules = [self._rulebook.path_allowance(["edit"], path) for path in paths]
        open_ = [path for path, rule in zip(paths, rules, strict=True) if not rule]
        if unnamed:
            rules.append(self._rulebook.path_allowance(["edit"], self._paths.root))
        rule = cover.rule or (rules[0] if all(rules) else None)
        only_output = bool(generated) and set(open_) <= set(generated)
        grants = cover.grants if self._command and not only_output else self._grants("Edit", open_)
        names = [
            "git's state" if path in self._paths.git_dirs else self._paths.display(path) for path in paths
        ]
        reason = (
            f"it changes {first_few(names, _MOST_NAMED)}"
            if names
            else "it may change project files or git's state"
        )
        verdict = by_row(self._state, table.CHANGE, reason, rule, grants, deferred=waits, routine=True)
        if verdict.decision == table.ASK and self._plan.caller == USER:
            return Verdict(YES, GATE, reason, "typed by the user")
        return verdict

    def _grants(self, kind: str, paths: Sequence[Path]) -> list[str]:
        patterns = [path_pattern(path, self._paths.root) for path in paths[: _MOST_NAMED + 1]]
        return [f"{kind}({pattern})" for pattern in patterns] if len(patterns) <= _MOST_NAMED else []


def _by_content(finding: Finding) -> bool:
    """Whether it is protected for what it may hold. Empty, such a folder runs and steers nothing."""
    return finding.reason == PROTECTED.reason(str(finding.path).casefold().split("/"))


def _new_repository(path: Path, created: set[Path]) -> Path:
    """A new git directory stands for all the files in it."""
    return next((folder for folder in path.parents if folder.name == ".git" and folder in created), path)
