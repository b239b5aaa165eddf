"""The user's own gates: commands that get each call as JSON, and may ask or deny but never allow."""

import asyncio
import fnmatch
import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from safe_agent.core.effects import Plan
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.programs import trusted_path
from safe_agent.core.project import Project
from safe_agent.core.project_settings import own_settings
from safe_agent.core.settings.permissions import Hook
from safe_agent.core.storage import encode
from safe_agent.core.text import one_line
from safe_agent.core.verdicts import Decision, Verdict
from safe_agent.gates.permission.rules import KINDS
from safe_agent.gates.pipeline import Gate
from safe_agent.sandbox.sandbox import Sandbox

_VERSION = 1
_MOST_OUTPUT = 64_000
_LONGEST_REASON = 500
_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|^AWS_", re.IGNORECASE)


class _Answer(Record, forbid_unknown_fields=True):
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""


class HookGate(Gate):
    name = "hook"

    def __init__(self, project: Project, sandbox: Sandbox) -> None:
        self._project, self._sandbox = project, sandbox
        self._projects_hooks: list[Hook] = []

    async def reload(self) -> list[str]:
        self._projects_hooks = own_settings(self._project).hooks
        return []

    async def check(self, plan: Plan) -> Sequence[Verdict]:
        verdicts = []
        for hooks, contained in ((self._project.settings.hooks, False), (self._projects_hooks, True)):
            for hook in hooks:
                if _watches(hook, plan.call.name) and (verdict := await self._consult(hook, contained, plan)):
                    verdicts.append(verdict)
        return verdicts

    async def _consult(self, hook: Hook, contained: bool, plan: Plan) -> Verdict | None:
        name = f"hook {' '.join(hook.command)}"[:100]
        try:
            output = await self._run(hook, contained, self._describe(plan))
            if not output.strip():
                return None
            answer = msgspec.json.decode(output, type=_Answer)
        except TimeoutError:
            problem = f"gave no answer within {hook.timeout:g} s"
        except msgspec.DecodeError as error:
            problem = f'printed something other than {{"decision": "ask" or "deny", "reason": ...}} ({error})'
        except (OSError, UserError) as error:
            problem = f"failed: {error}"
        else:
            if answer.decision == "allow":  # no objection, which overrules nobody
                return None
            reason = one_line(answer.reason, _LONGEST_REASON) or f"the {name} objects"
            return Verdict(Decision[answer.decision.upper()], self.name, reason, name)
        return Verdict(Decision.DENY, self.name, f"the {name} {problem}", name)

    def _describe(self, plan: Plan) -> bytes:
        call = {
            "version": _VERSION,
            "tool": plan.call.name,
            "arguments": plan.arguments,
            "effects": [
                {"kind": type(each).__name__, **msgspec.structs.asdict(each)} for each in plan.effects
            ],
            "caller": plan.caller,
            "mode": self._project.state.mode,
            "root": self._project.root,
            "cwd": self._project.cwd,
        }
        return encode(msgspec.to_builtins(call, enc_hook=str)) + b"\n"

    async def _run(self, hook: Hook, contained: bool, call: bytes) -> bytes:
        if contained:
            launch = await self._sandbox.contain(hook.command)
            return await _exchange(launch.argv, launch.env, launch.cwd, call, hook.timeout)
        # Neither PATH nor the working folder leads into the project, where the agent could plant a program.
        env = {name: value for name, value in os.environ.items() if not _CREDENTIAL.search(name)}
        env["PATH"] = trusted_path(self._project.root)
        argv = [os.path.expanduser(word) for word in hook.command]
        config = self._project.home.config
        return await _exchange(argv, env, config if config.is_dir() else Path("/"), call, hook.timeout)


def _watches(hook: Hook, tool: str) -> bool:
    names = [name.strip().lower() for name in hook.tools] or ["*"]
    return any(fnmatch.fnmatchcase(tool.lower(), name) or KINDS.get(name) == tool for name in names)


async def _exchange(
    argv: Sequence[str], env: Mapping[str, str], cwd: Path, call: bytes, seconds: float
) -> bytes:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True
    )
    assert process.stdin and process.stdout and process.stderr

    def kill() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    async def read(stream: asyncio.StreamReader) -> bytes:
        data = b""
        while chunk := await stream.read(_MOST_OUTPUT):  # to its end even so, which frees the pipe
            data = (data + chunk)[:_MOST_OUTPUT]
            if len(data) == _MOST_OUTPUT:
                kill()
        return data

    try:
        async with asyncio.timeout(seconds):
            process.stdin.write(call)
            process.stdin.close()
            output, errors = await asyncio.gather(read(process.stdout), read(process.stderr))
            status = await process.wait()
    except BaseException:
        kill()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
        raise
    if _MOST_OUTPUT in (len(output), len(errors)):
        raise UserError(f"it printed more than {_MOST_OUTPUT:,} bytes")
    if status:
        said = " ".join(errors.decode(errors="replace").split())[-_LONGEST_REASON:]
        raise UserError(f"exit status {status}. {said}".strip())
    return output
