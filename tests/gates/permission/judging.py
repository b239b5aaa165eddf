"""Putting a call to the gate alone. Nothing runs."""

from safe_agent.core.effects import Plan
from safe_agent.core.verdicts import deciding, strictest
from tests.support import tool_call


async def verdicts(runtime, what):
    """`what` is a command, a `tool_call` or an effect."""
    call = tool_call("bash", command=what) if isinstance(what, str) else what
    is_call = hasattr(call, "arguments")
    plan = runtime.dispatcher.plan(call) if is_call else Plan(tool_call("other"), "", None, (what,))
    return deciding(await runtime.permission.check(plan))


async def decision(runtime, what):
    return str(strictest(await verdicts(runtime, what)))


async def grants(runtime, what):
    return list(dict.fromkeys(g for verdict in await verdicts(runtime, what) for g in verdict.grants))


def host(command):
    return tool_call("bash", command=command, host=True)
