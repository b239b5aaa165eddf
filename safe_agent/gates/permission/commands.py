"""Judging a command line before it runs."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePath

from safe_agent.core.effects import RunCommand
from safe_agent.core.state import State
from safe_agent.core.verdicts import Verdict
from safe_agent.gates.permission import table
from safe_agent.gates.permission.coverage import Coverage, expand
from safe_agent.gates.permission.rulebook import Rulebook
from safe_agent.gates.permission.rules import binds_command, matches_text
from safe_agent.gates.permission.table import by_row, by_rule, refusal
from safe_agent.shell.analysis import LONGEST
from safe_agent.shell.code import DELETES_MANY, DELETES_TREE, EMPTIES
from safe_agent.shell.deletion import DELETES_BRANCH, DELETES_UNTRACKED, is_forced_rm
from safe_agent.shell.parts import Danger, Part, is_known, split_wild
from safe_agent.workspace.changes import ChangeSet, Facts
from safe_agent.workspace.entries import is_within
from safe_agent.workspace.workspace import Workspace

_USERS_PATTERN = Danger("is on your list of dangerous commands", held=False)
# These wait to see what they hit. A branch whose commits are on no other counts as lost work.
_JUDGED_BY_OUTCOME = (DELETES_TREE, DELETES_MANY, DELETES_UNTRACKED, EMPTIES, DELETES_BRANCH)
_BY_PRODUCT = re.compile(r".*\.(py[co]|py\[(co|oc)\]|o)")
_TOO_COMPLEX = (
    f"the command is too long (over {LONGEST:,} characters) or too involved to be judged. "
    "Split it up, or put it in a script with the write tool"
)


class CommandJudge:
    def __init__(self, run: RunCommand, state: State, rulebook: Rulebook, workspace: Workspace) -> None:
        self.run, self.coverage = run, Coverage(run, rulebook, workspace.paths)
        self.analysis = self.coverage.analysis
        self._state, self._rulebook = state, rulebook
        self._workspace, self._paths = workspace, workspace.paths

    def check(self) -> Iterator[Verdict]:
        if self.analysis.too_complex:
            yield refusal(_TOO_COMPLEX, "limit")
            return
        yield from self._restrictions()
        for part in self.analysis.parts:
            yield from self._hard_blocks(part)
            yield from self._secrets_by_glob(part)
        yield from self._dangers()
        yield self._way_of_running()

    def review(self, changes: ChangeSet, facts: Facts) -> Iterator[Verdict]:
        """The dangers that waited to see what they would hit, and did hit something that matters."""
        for part in self.analysis.parts:
            for danger in filter(self._awaits_review, part.dangers):
                starts = [split_wild(target)[0] or "/" for target in danger.targets or ["/"]]
                folders = [self._paths.locate(start).path for start in starts]
                hit = self._hit(danger, changes, facts)
                if any(is_within(path, folder) for path in hit for folder in folders):
                    yield self._danger(part, danger, reviewing=True)

    def _hit(self, danger: Danger, changes: ChangeSet, facts: Facts) -> Iterator[Path]:
        for change in changes.changes:
            if change.before is None or change.role in ("generated", "quiet") or change.only_folders:
                continue
            if danger.reason == DELETES_UNTRACKED:
                matters = change.kind == "deleted" and change.role not in ("git", "object")
            elif danger.reason == EMPTIES:
                matters = change.before.size > 0 and not self._workspace.made_by_agent(change.path)
            else:
                deletes = change.kind == "deleted" and not facts.deletes_only_disposable
                bulk = danger.reason != DELETES_BRANCH
                matters = bulk and deletes and not self._workspace.made_by_agent(change.path)
            if matters:
                yield change.path

    def _restrictions(self) -> Iterator[Verdict]:
        kinds = ("bash", self.run.how)
        if not self._rulebook.restricts(*kinds):
            return
        line = self.run.command.strip()
        if rule := self._rulebook.restriction(
            kinds,
            lambda r: (not r.pattern or set("|&;<>") & set(r.pattern)) and matches_text(r.pattern, line),
        ):
            yield by_rule(rule, "this command")
        for part in self.analysis.parts:
            if rule := self._rulebook.restriction(kinds, partial(binds_command, part=part), part.cwd):
                yield by_rule(rule, "this command", self._span(part) if rule.pattern else None)

    def _hard_blocks(self, part: Part) -> Iterator[Verdict]:
        reasons = [f"it {danger.reason}" for danger in part.dangers if danger.blocked]
        if not part.remote:
            reasons += [f"it would delete {what}" for what in map(self._vital, part.removes) if what]
        if self._state.mode == "yolo" and is_forced_rm(part):
            reasons.append("`rm` with a force flag is refused in yolo mode. Run it again without -f")
        for reason in reasons[:1]:
            unset = ". A variable in it is not set, so it counts as empty" * (
                not is_known("".join(part.words))
            )
            yield refusal(reason + unset * ("delete" in reason), span=self._span(part))

    def _vital(self, target: str) -> str:
        """What must never be deleted, and lies in the target."""
        if not target or not is_known(target):
            return ""
        paths = self._paths
        start, rest = split_wild(target)
        if rest or target.endswith(("/", "/.", "..")):
            real = os.path.realpath(start)
        else:  # a link itself goes, not what it leads to
            real = os.path.join(os.path.realpath(os.path.dirname(start)), os.path.basename(start))
        everything = bool(rest) and not rest.strip("*/.")
        vital = [(paths.home, "the home folder"), (paths.root, "the whole project")]
        for folder in (paths.root / ".git", *paths.git_dirs):
            vital += [
                (each, "git's history (.git)") for each in (folder, folder / "objects", folder / "refs")
            ]
        for path, name in vital:
            if not is_within(path, real):
                continue
            first = path.relative_to(real).parts[:1]
            if not rest or (everything and not first and path != paths.root):
                return name
            pattern = rest.removeprefix("**/").rstrip("/")
            hidden = first and first[0].startswith(".") and not pattern.startswith(".")
            if first and not hidden and "/" not in pattern and PurePath(first[0]).match(pattern or "*"):
                return name
        return ""

    def _secrets_by_glob(self, part: Part) -> Iterator[Verdict]:
        """The sandbox leaves secrets out of a glob. Without it, or where the glob aims at them, say no."""
        for pattern in part.reads:
            if split_wild(pattern)[1] and not part.remote:
                contained = self.run.how != "host" and self._state.containment != "off"
                if contained and not os.path.basename(pattern).startswith((".", "id_")):
                    continue
                for place in map(self._paths.locate, expand(pattern)):
                    if place.secret and not place.exposed:
                        shown = self._paths.display(place.path)
                        yield refusal(f"{shown} is secret ({place.secret})", "secret path")
                        return

    def _dangers(self) -> Iterator[Verdict]:
        for part in self.analysis.parts:
            for danger in part.dangers:
                if not danger.blocked and not self._is_harmless(part, danger):
                    yield self._danger(part, danger)
        for rule in self._rulebook.sources.dangerous:
            for part in self.analysis.parts:
                if binds_command(rule, part):
                    cover = self.coverage.danger(part, _USERS_PATTERN, partial(binds_command, rule))
                    reason, span = f"{_label(part)} {_USERS_PATTERN.reason}", self._span(part)
                    yield by_row(self._state, table.DANGEROUS, reason, cover.rule, cover.grants, span=span)

    def _danger(self, part: Part, danger: Danger, reviewing: bool = False) -> Verdict:
        cover = self.coverage.danger(part, danger)
        waits = danger.held and self.run.how == "staged" and not part.remote and not reviewing
        return by_row(
            self._state,
            table.DANGEROUS,
            f"{_label(part)} {danger.reason}",
            cover.rule,
            cover.grants,
            span=self._span(part),
            deferred=waits,
            routine=waits and self._awaits_review(danger),
        )

    def _awaits_review(self, danger: Danger) -> bool:
        return danger.held and self.run.how == "staged" and danger.reason in _JUDGED_BY_OUTCOME

    def _is_harmless(self, part: Part, danger: Danger) -> bool:
        if part.remote or not danger.held:
            return False
        if part.name == "git" and part.plain and is_known(part.cwd):  # a scratch repository
            return self._paths.locate(part.cwd).zone == "temp"
        return bool(danger.targets) and all(map(self._disposable, danger.targets))

    def _disposable(self, target: str) -> bool:
        """Whether it lies in the temp folder, can be built again, or is the agent's own."""
        start, rest = split_wild(target)
        if not start or ".." in rest:
            return False
        place = self._paths.locate(start)
        if place.zone != "project":
            return place.zone == "temp" and (self.run.how != "host" or len(Path(start).parts) > 2)
        if self._paths.regenerable(place.path / rest.replace("*", "x")) or _BY_PRODUCT.fullmatch(
            os.path.basename(target)
        ):
            return True
        matches = expand(target) if rest else [place.path]
        return bool(matches) and all(self._workspace.made_by_agent(Path(path)) for path in matches)

    def _way_of_running(self) -> Verdict:
        run, state = self.run, self._state
        if run.how == "host":
            cover = self.coverage.host()
            reason = "it runs on this machine outside the sandbox, uncontained and with your credentials"
            return by_row(state, table.HOST, reason, cover.rule, cover.grants)
        if run.writes_live:
            cover = self.coverage.ordinary("Background")
            reason = "the job writes straight into the project, unreviewed, and that cannot be undone"
            return by_row(state, table.NO_UNDO, reason, cover.rule, cover.grants)
        if self.analysis.read_only:
            return by_row(state, table.CONTAINED, "it changes nothing")
        if run.how == "background":
            return by_row(state, table.CONTAINED, "the job sees the project read-only")
        return by_row(state, table.CONTAINED, "whatever it changes is reviewed before it is kept")

    def _span(self, part: Part) -> tuple[int, int]:
        if self.run.command.isascii():
            return part.span
        data = self.run.command.encode(errors="replace")
        start, end = (len(data[:offset].decode(errors="ignore")) for offset in part.span)
        return start, end


def _label(part: Part) -> str:
    """`git reset`, `rm`: enough to find it in the line."""
    words = [part.name, *part.args[: part.name in ("git", "gh", "npm", "docker")]]
    return f"`{' '.join(words)[:40]}`" if part.name and is_known("".join(words)) else "the command"
