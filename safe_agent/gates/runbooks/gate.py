"""The pipeline's last gate: it lists, appends or holds a call for the user's runbooks."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from safe_agent.core.effects import MODEL, Plan, ReachHost, ReadPath, RunCommand, WritePath
from safe_agent.core.errors import UserError
from safe_agent.core.front_matter import Document, parse_document
from safe_agent.core.messages import ChangeSummary, Message, ToolResult
from safe_agent.core.project import Project
from safe_agent.core.project_settings import own_settings
from safe_agent.core.settings.agents import overlaid
from safe_agent.core.storage import read_limited
from safe_agent.core.text import count, visible
from safe_agent.core.verdicts import Decision, Verdict
from safe_agent.gates.pipeline import Gate
from safe_agent.gates.runbooks.discovery import Catalog, active_roots, discover, user_root
from safe_agent.gates.runbooks.ledger import Ledger
from safe_agent.gates.runbooks.matching import Matcher
from safe_agent.gates.runbooks.runbook import SIZE_LIMIT, Runbook
from safe_agent.gates.shield.gate import ShieldGate
from safe_agent.scanner.redaction import Redactor
from safe_agent.workspace.workspace import Workspace

_ADVISORY = "Advice from a runbook. It does not override the user or any rule."
_HELD = "This call was not run, so that you can read this first. If it still fits, make the call again."
_INDEX = "Runbooks, which are advice. Read one before the work that it covers:"
_SMALLEST_EXCERPT = 400  # bytes; with less of the turn's budget left, a runbook waits for the next turn
_MOST_HOLDS = 20
_MOST_WARNINGS = 5


class RunbookGate(Gate):
    name = "runbooks"

    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        shield: ShieldGate,
        context: Callable[[], Sequence[Message]],
        redactor: Redactor,
    ) -> None:
        self._project, self._paths, self._shield, self._redactor = project, workspace.paths, shield, redactor
        self.settings = project.settings.runbooks
        self.switch: bool | None = None  # `/runbooks on` or `off`, which outranks the settings
        self.catalog = Catalog()
        self.ledger = Ledger(context)
        self.held_back: set[str] = set()  # ids that the shield did not admit
        self._before = self._after = Matcher()
        self._indexes: dict[tuple[str, ...], str] = {}

    @property
    def enabled(self) -> bool:
        return self.settings.enabled if self.switch is None else self.switch

    async def reload(self) -> list[str]:
        with suppress(UserError):  # the permission gate reports a broken project file
            self.settings = overlaid(self._project.settings.runbooks, own_settings(self._project).runbooks)
        roots = active_roots(self._project) if self.enabled else []
        found = await asyncio.to_thread(self._load, roots) if roots else (Catalog(), Matcher(), Matcher())
        self.catalog, self._before, self._after = found
        self.held_back, self._indexes = set(), {}
        warnings = list(self.catalog.problems[:_MOST_WARNINGS])
        if more := len(self.catalog.problems) - len(warnings):
            warnings.append(f"{count(more, 'more runbook')} did not load. /runbooks verbose lists them.")
        return warnings

    def start_turn(self) -> None:
        """Renew the turn's budget."""
        self.ledger.start_turn()

    def prompt_section(self, tools: Sequence[str]) -> str:
        """The index of the `preload` runbooks for these tools, or nothing. It changes only on a reload."""
        key = tuple(tools)
        if key not in self._indexes:
            self._indexes[key] = self._index({tool.lower() for tool in tools})
        return self._indexes[key]

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        """Hold the call if the model made it without having read a `before` runbook."""
        if plan.effects and all(isinstance(effect, ReachHost) for effect in plan.effects):
            return ()  # a request of a call that is already running
        holds: list[Verdict] = []
        for runbook in self._matches(self._before, plan):
            if self.ledger.was_read(runbook.id):
                continue
            if self.ledger.is_shown(runbook.id):
                guidance = f"The runbook {runbook.id} is in the result of another call."
            elif not (guidance := self._quote(runbook)) and runbook.id not in self.held_back:
                self.ledger.claim(runbook.id, 0)  # a spent budget must not let the call through unadvised
                guidance = f"Read the runbook {self._source(runbook)}."
            if guidance and len(holds) < _MOST_HOLDS:
                reason = guidance if holds else f"{_HELD}\n\n{guidance}"
                holds.append(Verdict(Decision.DENY, self.name, reason, f"runbook:{runbook.id}"))
        return holds

    async def report(self, plan: Plan, result: ToolResult) -> ToolResult:
        for runbook in self._matches(self._after, plan, result.changes):
            if not self.ledger.is_shown(runbook.id) and (excerpt := self._quote(runbook)):
                text, ids = f"{result.text}\n\n{excerpt}", (*result.runbooks, runbook.id)
                result = replace(result, text=text, runbooks=ids)
        return result

    def _load(self, roots: Sequence[Path]) -> tuple[Catalog, Matcher, Matcher]:
        catalog = discover(roots, self._project.folder / "runbooks.json")
        before, after = (
            Matcher([runbook for runbook in catalog.runbooks if runbook.injection == injection])
            for injection in ("before", "tool_result")
        )
        return catalog, before, after

    def _matches(self, matcher: Matcher, plan: Plan, landed: Sequence[ChangeSummary] = ()) -> list[Runbook]:
        if not matcher or plan.caller != MODEL:  # the budget and the context are the main model's
            return []
        # The spaces let " rm " match at either end of a line.
        commands = [f" {effect.command} " for effect in plan.effects if isinstance(effect, RunCommand)]
        matches = matcher.matches(plan.call.name, commands, self._touched(plan, landed))
        if matches:
            self.ledger.catch_up()
        return [runbook for runbook in matches if runbook.id not in self.held_back]

    def _touched(self, plan: Plan, landed: Sequence[ChangeSummary]) -> Iterator[str]:
        """Paths from the project's root, so that the folders above it match nothing."""
        named = (str(effect.path) for effect in plan.effects if isinstance(effect, ReadPath | WritePath))
        for path in (*named, *(change.path for change in landed)):
            yield f"/{os.path.normpath(path).removeprefix(f'{self._project.root}/').lstrip('/')}/"

    def _quote(self, runbook: Runbook) -> str:
        """Its excerpt, or nothing. Nothing here waits, so no parallel call can get between test and claim."""
        left = self.settings.turn_bytes - self.ledger.spent
        if left < min(_SMALLEST_EXCERPT, self.settings.turn_bytes):
            return ""
        try:
            document = self._admitted(runbook)
        except UserError as error:
            document = Document({}, f"It cannot be read now. {error}")
        if not document:
            return ""
        opening = f'<runbook id="{runbook.id}" source="{self._source(runbook)}">\n{_ADVISORY}\n'
        closing, cut = "\n</runbook>", "\n[Cut short. The rest is in the source file.]"
        text = self._redactor.redact(document.body or document.text("summary"))
        body = text.replace("</runbook", "<\\/runbook").encode()
        room = min(left, self.settings.runbook_bytes) - len(f"{opening}{closing}".encode())
        if len(body) > min(room, runbook.max_bytes or room):
            if room <= len(cut):
                return ""
            body, closing = body[: min(room - len(cut), runbook.max_bytes or room)], cut + closing
        excerpt = f"{opening}{body.decode(errors='ignore')}{closing}"
        self.ledger.claim(runbook.id, len(excerpt.encode()))
        return excerpt

    def _admitted(self, runbook: Runbook) -> Document | None:
        """The file as it is now, if the shield admits these very bytes."""
        path = Path(runbook.path)
        if not path.is_relative_to(user_root(self._project)):
            location = self._paths.locate(path)
            if location.secret or location.zone != "project":
                raise UserError(f"{path} is secret or leads out of the project.")
        data = read_limited(path, SIZE_LIMIT)
        if self._shield.admit(path, data):
            return parse_document(data, path)
        self.held_back.add(runbook.id)
        return None

    def _index(self, tools: set[str]) -> str:
        index = _INDEX
        for runbook in self.catalog.runbooks:
            if runbook.injection != "preload" or (runbook.tools and tools.isdisjoint(runbook.tools)):
                continue
            start = f"\n- {runbook.id} ({self._source(runbook)}): "
            room = self.settings.index_bytes - len(f"{index}{start}".encode())
            if len(runbook.summary.encode()) <= room:
                with suppress(UserError):
                    if document := self._admitted(runbook):
                        summary = self._redactor.redact(document.text("summary"))[:200]
                        index += start + summary.encode()[:room].decode(errors="ignore")
        return "" if index == _INDEX else index

    def _source(self, runbook: Runbook) -> str:
        return visible(runbook.path.removeprefix(f"{self._project.cwd}/"))
