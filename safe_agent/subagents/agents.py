"""The child agents of a session: which exist, whether one may run, and running it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from safe_agent.core.effects import USER
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ModelRequest, ToolCall, ToolResult, UserMessage
from safe_agent.core.project import Project
from safe_agent.core.project_settings import own_settings
from safe_agent.core.protocols import Model
from safe_agent.core.settings.agents import overlaid
from safe_agent.core.text import shorten
from safe_agent.scanner.redaction import Redactor
from safe_agent.subagents.built_in import BUILT_IN, GROUND_RULES
from safe_agent.subagents.registry import TEMPORARY, Registry
from safe_agent.subagents.spec import READ_ONLY_TOOLS, Profile, Spec
from safe_agent.subagents.supervisor import Supervisor
from safe_agent.tools.base import Running, Tool
from safe_agent.workspace.workspace import Workspace

# The dispatcher's `run`: the call, its caller, and the tools that this caller has.
RunCall = Callable[[ToolCall, str, Sequence[str]], Awaitable[ToolResult]]

DIFF_LIMIT = 40_000  # characters


class Agents:
    def __init__(
        self,
        project: Project,
        workspace: Workspace,
        model: Model,
        redactor: Redactor,
        tools: Callable[[], Mapping[str, Tool[Any]]],
        run_call: RunCall,
    ) -> None:
        self._project, self._workspace, self._model, self._redact = project, workspace, model, redactor.redact
        self._tools, self._run_call = tools, run_call
        self.settings = project.settings.agents
        self.specs = Registry(project, workspace, Spec)
        self.profiles = Registry(project, workspace, Profile)
        self.offered = dict(BUILT_IN)  # what the model is told of; only `reload` changes it
        self.temporary: Spec | None = None
        self._slots = asyncio.Semaphore(self.settings.max_parallel)

    async def reload(self) -> list[str]:
        with suppress(UserError):  # the permission gate reports a broken project file
            self.settings = overlaid(self._project.settings.agents, own_settings(self._project).agents)
        self._slots = asyncio.Semaphore(self.settings.max_parallel)
        self.offered = dict(BUILT_IN)
        try:
            pins = self.specs.by_name()
        except UserError as error:
            return [str(error)]
        self.offered |= {name: pin.content for name, pin in pins.items() if not self.specs.problem(pin)}
        return []

    def resolve(self, name: str, caller: str = USER) -> Spec:
        """The agent as it would run now, with its profile applied. Raises `UserError` if it must not run."""
        name = name.strip().lower()
        if name in BUILT_IN:
            spec = BUILT_IN[name]
        elif name == TEMPORARY and self.temporary and caller == USER:
            spec = self.temporary
        elif pin := self.specs.verified(name):
            spec = self._at_home(pin.content) if pin.scope == "project" else pin.content
        else:
            raise UserError(
                f"No agent named {name!r} is registered. Use one of: {', '.join(self.offered)}. "
                "/agents register adds others."
            )
        if chosen := self.settings.profiles.get(name, "").lower():  # the user's choice outranks the file's
            profile = self._profile(chosen, name)
            model, thinking = profile.model or spec.model, profile.thinking or spec.thinking
            return replace(spec, profile=chosen, model=model, thinking=thinking)
        if spec.profile:
            profile = self._profile(spec.profile, name)
            return replace(
                spec, model=spec.model or profile.model, thinking=spec.thinking or profile.thinking
            )
        return spec

    async def run(self, name: str, task: str, running: Running) -> str:
        """The child's answer. Only the `run_subagent` tool calls this, so every run passes the gates."""
        if self._slots.locked():
            running.progress("Waiting for another agent to finish\n")
        async with self._slots:
            spec = self.resolve(name, running.plan.caller)
            tools = self._tools()
            names = [tool for tool in spec.tools if tool in READ_ONLY_TOOLS and tool in tools]
            rules = GROUND_RULES.format(turns=self.settings.max_turns, cwd=self._project.cwd)
            blank = ModelRequest(
                system=self._redact(f"{spec.prompt}\n\n{rules}"),
                messages=(),
                tools=tuple(tools[tool].spec for tool in names),
                model=spec.model,
                thinking=spec.thinking,
            )
            supervisor = Supervisor(
                self._model,
                blank,
                lambda call: self._run_call(call, f"agent:{spec.name}", names),
                self.settings,
                running,
            )
            try:
                return await supervisor.run(lambda: self._briefing(spec, task))
            except UserError as error:
                raise UserError(f"The {spec.name} agent failed: {error}") from error

    async def _briefing(self, spec: Spec, task: str) -> UserMessage:
        attached = ""
        if spec.gets_diff:
            diff = shorten(self._redact(await asyncio.to_thread(self._workspace.current_diff)), DIFF_LIMIT)
            attached = f"The uncommitted changes:\n<diff>\n{diff.strip() or 'There are none.'}\n</diff>"
        return UserMessage(self._redact(task), attached)

    def _profile(self, name: str, agent: str) -> Profile:
        if not (pin := self.profiles.verified(name)):
            raise UserError(f"The agent {agent} needs the profile {name}. Use /agents profiles register PATH")
        return pin.content

    def _at_home(self, spec: Spec) -> Spec:
        """A project may pick a model, but never send the code to another provider than the session's."""
        same = spec.model.partition("/")[0] == self._project.state.model.partition("/")[0]
        if same or not spec.model:
            return spec
        note = f"The model `{spec.model}` is not used, because a project cannot choose another provider."
        return replace(spec, model="", notes=(*spec.notes, note))
