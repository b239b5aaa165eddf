"""`safe-agent check`: the gates' verdict on a call that is never run."""

import asyncio
import sys
from argparse import Namespace
from typing import Any

import msgspec

from safe_agent.agent.runtime import Runtime
from safe_agent.cli.assembly import builder, open_project
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ToolCall
from safe_agent.core.storage import encode
from safe_agent.core.text import visible
from safe_agent.core.verdicts import Decision, Verdict, deciding, strictest
from safe_agent.ui.print_mode import Printer

# Required arguments that no gate reads before the run, so that {"tool":"edit","path":...} is enough.
_FILLERS = {"content": "", "old_text": "old", "new_text": "new", "pattern": "."}


def run(arguments: Namespace) -> int:
    if arguments.jsonl == (arguments.command is not None):
        arguments.error("give either a COMMAND or --jsonl")
    return asyncio.run(_check(arguments))


async def _check(arguments: Namespace) -> int:
    runtime = builder(open_project(arguments), arguments)(Printer("text"))
    try:
        await runtime.load_gates()
        if arguments.jsonl:
            await _check_lines(runtime)
        else:
            verdicts = await _judge(runtime, {"command": arguments.command})
            lines = (f"  {verdict.reason} [{verdict.rule or verdict.gate}]" for verdict in verdicts)
            print(visible("\n".join([str(strictest(verdicts)), *lines])))
    finally:
        await runtime.close()
    return 0


async def _check_lines(runtime: Runtime) -> None:
    for number, line in enumerate(sys.stdin.buffer, 1):
        if not line.strip():
            continue
        try:
            verdicts = await _judge(
                runtime, msgspec.json.decode(line.decode("utf-8-sig"), type=dict[str, Any])
            )
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            verdicts = [Verdict(Decision.DENY, "input", f"line {number} is not a JSON object: {error}")]
        answer = {
            "decision": str(strictest(verdicts)),
            "reason": "; ".join(dict.fromkeys(verdict.reason for verdict in verdicts)),
            "rule": "; ".join(dict.fromkeys(verdict.rule for verdict in verdicts if verdict.rule)),
        }
        sys.stdout.buffer.write(encode(answer) + b"\n")
        sys.stdout.buffer.flush()


async def _judge(runtime: Runtime, row: dict[str, Any]) -> list[Verdict]:
    name = str(row.get("tool", "bash")).lower()
    tool = runtime.tools().get(name)
    known = tool.spec.parameters["properties"] if tool else ()
    given = {key: value for key, value in (_FILLERS | row).items() if key in known}
    try:
        plan = runtime.dispatcher.plan(ToolCall("check", name, msgspec.json.encode(given).decode()))
    except (UserError, OSError) as error:
        return [Verdict(Decision.DENY, "input", str(error))]
    verdicts = deciding(await runtime.dispatcher.pipeline.check(plan))
    return verdicts or [Verdict(Decision.ALLOW, "permission", "no gate objects")]
