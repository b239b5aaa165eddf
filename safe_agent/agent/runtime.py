"""The parts of a running agent, wired together. Front ends and commands hold one of these."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Protocol

from safe_agent.agent.approvals import Approvals
from safe_agent.agent.conversation import Conversation
from safe_agent.agent.dispatcher import Dispatcher, Tools
from safe_agent.agent.options import Options
from safe_agent.agent.passage import Passage
from safe_agent.agent.prompt import system_prompt
from safe_agent.agent.turns import Turns
from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice, StateChanged
from safe_agent.core.messages import ToolResult, ToolSpec
from safe_agent.core.project import Project
from safe_agent.core.protocols import Frontend, Model
from safe_agent.core.text import shorten
from safe_agent.gates.audit import Audit, AuditRecord
from safe_agent.gates.hooks import HookGate
from safe_agent.gates.permission.gate import PermissionGate
from safe_agent.gates.pipeline import Pipeline
from safe_agent.gates.runbooks.gate import RunbookGate
from safe_agent.gates.search import SearchGate
from safe_agent.gates.shield.gate import ShieldGate
from safe_agent.model.client import ModelClient
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.scanner.redaction import Redactor
from safe_agent.subagents.agents import Agents
from safe_agent.subagents.tool import RunSubagent
from safe_agent.tools.base import Tool
from safe_agent.tools.bash import Bash
from safe_agent.tools.edit import Edit
from safe_agent.tools.files import Files
from safe_agent.tools.job import Job
from safe_agent.tools.mcp.servers import McpServers
from safe_agent.tools.read import Read
from safe_agent.tools.search import Find, Grep, Ls
from safe_agent.tools.todo import Todo
from safe_agent.tools.web_search import SecureWebSearch
from safe_agent.tools.write import Write
from safe_agent.workspace.workspace import Workspace


class Reloadable(Protocol):
    async def reload(self) -> list[str]:
        """Read files again, and return warnings for the user."""


class Runtime:
    """Building one starts no process, asks nothing and emits nothing, so any thread may do it."""

    def __init__(
        self, project: Project, frontend: Frontend, options: Options, scripted: Model | None = None
    ) -> None:
        self.project, self.state, self.options = project, project.state, options
        self.emit = emit = frontend.emit
        self.client = ModelClient(project)
        self.model: Model = scripted or self.client
        self.workspace = workspace = Workspace(project)
        self.sandbox = Sandbox(project, workspace)
        self.redactor = redactor = Redactor(workspace.secrets.files, os.environ)

        self.permission = PermissionGate(project, workspace, options.allow, options.deny)
        self.shield = ShieldGate(project, workspace, self.model, emit, redactor)
        self.runbooks = RunbookGate(
            project, workspace, self.shield, lambda: self.conversation.context, redactor
        )
        self.hooks = HookGate(project, self.sandbox)
        pipeline = Pipeline(
            [self.permission, self.hooks, self.shield, SearchGate(project, redactor), self.runbooks]
        )
        timeout = project.settings.permissions.question_timeout
        self.approvals = Approvals(frontend, timeout, self.permission.remember)
        self.audit = Audit(project.folder)
        self.dispatcher = Dispatcher(
            self.tools, pipeline, self.approvals, workspace, redactor, emit, self._record
        )

        self.agents = Agents(project, workspace, self.model, redactor, self.tools, self.dispatcher.run)
        self.mcp = McpServers(project, self.sandbox, emit)
        files = Files(workspace)
        built_in: Sequence[Tool[Any]] = (
            Read(files),
            Write(files, redactor),
            Edit(files, redactor),
            Grep(files, self.permission.restricts_read),
            Find(files),
            Ls(files),
            Bash(project, workspace, self.sandbox),
            Job(self.sandbox),
            Todo(self.state),
            SecureWebSearch(project, self.model, redactor, self.permission.domain_rule),
            RunSubagent(self.agents),
        )
        self._naming_secrets: asyncio.Task[None] | None = None
        self._built_in = {tool.name: tool for tool in built_in}
        self.conversation = Conversation(project, self.model, redactor, emit, self._preamble)
        self.turns = Turns(
            options,
            self.conversation,
            self.model,
            self.dispatcher,
            workspace,
            emit,
            self._prepare_turn,
        )

    def tools(self) -> Tools:
        return self._built_in | self.mcp.tools()

    async def start(self) -> None:
        """Begin the slow work in the background, and open the session that the options name."""
        self.state.changed = lambda: self.emit(StateChanged())
        if self.model is self.client:
            self.client.start()
        self.conversation.open(self.options.session)
        for text in self.workspace.start():
            self.emit(Notice(text, "warning"))
        self.sandbox.start()
        self._naming_secrets = asyncio.create_task(self._name_committed_secrets())
        await self.reload()

    async def load_gates(self) -> None:
        """Enough to judge a call. It starts nothing."""
        mode = self.state.mode
        await self._load(self.permission, self.hooks, self.shield)
        if self.options.mode:
            self.state.mode = mode

    async def reload(self) -> None:
        """Read the rules and resources again, as after a change of trust."""
        await self.load_gates()
        await self._load(self.runbooks, self.agents, self.mcp)

    async def close(self) -> None:
        if self._naming_secrets:
            await asyncio.wait([self._naming_secrets], timeout=0.2)  # a quick run should name them too
            self._naming_secrets.cancel()
        try:
            for part in (self.shield, self.mcp, self.client, self.sandbox):
                await part.close()
        finally:
            self.workspace.close()
            self.conversation.close()

    async def _name_committed_secrets(self) -> None:
        with suppress(UserError, OSError):  # the first call meets the same failure, and reports it
            for text in await self.workspace.committed_secrets():
                self.emit(Notice(text, "warning"))

    async def _load(self, *parts: Reloadable) -> None:
        for part in parts:
            for text in await part.reload():
                self.emit(Notice(text, "warning"))

    async def _prepare_turn(self) -> None:
        self.runbooks.start_turn()
        await self.mcp.before_turn()

    def _preamble(self) -> tuple[str, tuple[ToolSpec, ...]]:
        sections = [*self.shield.prompt_sections(), self.runbooks.prompt_section(list(self.tools()))]
        prompt = system_prompt(self.project, self.shield.system_prompt(), sections)
        return prompt, tuple(tool.spec for tool in self.tools().values())

    def _record(self, passage: Passage, result: ToolResult) -> None:
        plan = passage.plan
        record = AuditRecord(
            version=Audit.VERSION,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            session=self.conversation.session.id,
            call_id=plan.call.id,
            caller=plan.caller,
            tool=plan.call.name,
            title=shorten(self.redactor.redact(plan.title), 2000),
            mode=self.state.mode,
            status=result.status,
            decisions=tuple(passage.decisions),
            landed=tuple(f"{change.kind} {change.path}" for change in result.changes),
        )
        try:
            self.audit.write(record)
        except OSError as error:
            self.emit(Notice(f"Cannot write {self.audit.path}: {error.strerror}.", "error"))
