"""Every rule in force: those from files and the command line, and the answers that the user saved."""

import fnmatch
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.storage import Store
from safe_agent.core.verdicts import Decision, Scope
from safe_agent.gates.permission.path_rules import PathMatcher, compile_globs, globs
from safe_agent.gates.permission.rules import Entry, Origin, Rule, parse_rule
from safe_agent.gates.permission.sources import Sources
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.paths import PathPolicy

Test = Callable[[Rule], object]

_SESSION_KEY = "answers"
_SAVED = "saved for"
_HIDES_EVERYTHING = ("", "**", "./**", "/**", "**/*")


class _Saved(msgspec.Struct):
    rules: list[Entry] = []


class Rulebook:
    def __init__(
        self, project: Project, paths: PathPolicy, allow: Sequence[str], deny: Sequence[str]
    ) -> None:
        self._project, self._state, self._paths = project, project.state, paths
        self._allow, self._deny = allow, deny
        self._store = Store(project.folder / "permissions.json", _Saved)
        self._saved: list[Entry] = []
        self._session: object = None  # the session's answers as they were last indexed
        self._rules: list[Rule] = []
        self._restricting: dict[str, list[Rule]] = {}
        self._allowing: dict[str, list[Rule]] = {}
        self._matcher = PathMatcher()
        self.sources = Sources()

    def reload(self) -> None:
        """If a file is broken, the old restrictions stay. The old allow rules go: trust may have ended."""
        sources = Sources()
        try:
            sources.read_all(self._project, self._allow, self._deny)
            self._saved, self.sources = self._store.load().rules, sources
        except UserError:
            old = self.sources
            old.rules = [r for r in old.rules if r.decision != Decision.ALLOW or not r.origin.project]
            old.folders = []
            raise
        finally:
            self._index()

    def refresh(self) -> None:
        """Follow a switch to another session, which has its own answers."""
        if self._state.saved.get(_SESSION_KEY) is not self._session:
            self._index()

    def rules(self) -> list[Rule]:
        """The strictest first."""
        self.refresh()
        return self._rules

    def answers(self) -> list[Rule]:
        return [rule for rule in self.rules() if rule.origin.name.startswith(_SAVED)]

    def save(self, entries: Sequence[Entry], scope: Scope) -> None:
        self._rewrite(scope, lambda old: old + [entry for entry in entries if entry not in old])

    def forget(self, unwanted: Callable[[Entry], bool]) -> int:
        """Drop saved answers of both scopes, and say how many there were."""
        dropped: list[Entry] = []

        def without(old: list[Entry]) -> list[Entry]:
            dropped.extend(filter(unwanted, old))
            return [entry for entry in old if not unwanted(entry)]

        self._rewrite("session", without)
        self._rewrite("project", without)
        return len(dropped)

    def restricts(self, *kinds: str) -> bool:
        return not self._restricting.keys().isdisjoint(kinds)

    def restriction(self, kinds: Sequence[str], test: Test, cwd: str = "") -> Rule | None:
        """The strictest deny or ask rule of these kinds that passes the test."""
        rules = (rule for kind in kinds for rule in self._restricting.get(kind, ()))
        binding = (rule for rule in rules if test(rule) and self._holds(rule, cwd))
        return max(binding, key=lambda rule: rule.decision, default=None)

    def allowance(self, kinds: Sequence[str], test: Test, cwd: str = "") -> Rule | None:
        """An allow rule of these kinds that passes the test. A strict session has none."""
        if not self._allowing or self._state.strict:
            return None
        rules = (rule for kind in kinds for rule in self._allowing.get(kind, ()))
        return next((rule for rule in rules if test(rule) and self._holds(rule, cwd)), None)

    def path_restriction(self, kinds: Sequence[str], *spellings: str | Path) -> Rule | None:
        return self.restriction(
            kinds, lambda rule: not rule.pattern or any(self._matcher.matches(rule, p) for p in spellings)
        )

    def path_allowance(self, kinds: Sequence[str], real: Path, also: Test = bool) -> Rule | None:
        """A rule without a pattern covers the project alone."""

        def covers(rule: Rule) -> bool:
            return self._matcher.matches(rule, real) if rule.pattern else self._paths.zone(real) == "project"

        return self.allowance(kinds, lambda rule: covers(rule) and also(rule))

    def is_additional(self, real: Path) -> bool:
        return any(is_within(real, folder) for folder in self.sources.folders) and not self._state.strict

    def _rewrite(self, scope: Scope, change: Callable[[list[Entry]], list[Entry]]) -> None:
        if scope == "project":
            with self._store.update() as saved:
                saved.rules = change(saved.rules)
            self._saved = saved.rules
        else:
            self._state.save(_SESSION_KEY, msgspec.to_builtins(change(self._session_entries())))
        self._index()

    def _session_entries(self) -> list[Entry]:
        return msgspec.convert(self._state.saved.get(_SESSION_KEY, []), list[Entry])

    def _index(self) -> None:
        root, rules = str(self._project.root), list(self.sources.rules)
        for name, entries in (("this project", self._saved), ("this session", self._session_entries())):
            rules += [parse_rule(entry, Origin(f"{_SAVED} {name}", root)) for entry in entries]
        self._session = self._state.saved.get(_SESSION_KEY)
        self._rules = sorted(rules, key=lambda rule: -rule.decision)
        self._restricting, self._allowing, self._matcher = {}, {}, PathMatcher()
        for rule in self._rules:
            index = self._allowing if rule.decision == Decision.ALLOW else self._restricting
            for kind in rule.kinds:
                index.setdefault(kind, []).append(rule)
        hiding = (
            rule
            for rule in self._restricting.get("read", ())
            if rule.decision == Decision.DENY and rule.pattern not in _HIDES_EVERYTHING and not rule.domain
        )
        self._paths.set_denied(
            {glob: f"named by {rule}" for rule in hiding if self._holds(rule, "") for glob in globs(rule)}
        )

    def _holds(self, rule: Rule, cwd: str) -> bool:
        """A condition that cannot be decided lets a restriction apply, and an allow rule not."""
        for key, wanted in rule.entry.when.items():
            met = None
            if key == "cwd" and "\0" not in (here := cwd or str(self._project.cwd)):
                from wcmatch.glob import escape

                folder = os.path.join(escape(rule.origin.folder), os.path.expanduser(wanted))
                met = compile_globs((os.path.normpath(folder).removesuffix("/**"),)).match(here)
            elif key == "branch" and (branch := self._branch()):
                met = fnmatch.fnmatchcase(branch, wanted)
            if not (rule.decision != Decision.ALLOW if met is None else met):
                return False
        return True

    def _branch(self) -> str:
        try:
            head = (self._paths.git_dir / "HEAD").read_text(errors="replace")
        except OSError:
            return ""
        return head.partition("ref: refs/heads/")[2].strip()
