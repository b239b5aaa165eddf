"""`/jobs`: background jobs, and the ports that are open between the sandbox and this machine."""

from functools import partial

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply, with_subcommands
from safe_agent.core.errors import UserError
from safe_agent.core.text import cut_line
from safe_agent.sandbox.ports import Direction, Forward


async def _list(runtime: Runtime, arguments: str) -> Reply:
    await runtime.sandbox.ready()
    ports, redact = runtime.sandbox.ports, runtime.redactor.redact
    lines = [ports.problems.get(port) or _describe(forward) for port, forward in ports.forwards.items()]
    jobs = runtime.sandbox.jobs.all.values()
    rows = [(str(job.number), job.status, cut_line(redact(job.command), 200)) for job in jobs]
    if not rows:
        return Reply("\n".join(["There are no background jobs.", *lines]))
    return Reply("\n".join(lines), [("Job", "State", "Command"), *rows])


async def _output(runtime: Runtime, arguments: str) -> Reply:
    job = runtime.sandbox.jobs.find(_number(arguments, "a job"))
    return Reply(runtime.redactor.redact(job.recent_output()) or "It has written nothing.")


async def _stop(runtime: Runtime, arguments: str) -> Reply:
    job = runtime.sandbox.jobs.find(_number(arguments, "a job"))
    if job.running:
        await job.execution.stop()
        runtime.conversation.notify(f"The user stopped job {job.number}.")
    return Reply(f"Job {job.number} {job.status}.")


async def _forward(direction: Direction, runtime: Runtime, arguments: str) -> Reply:
    number, _, name = arguments.partition(" ")
    forward, ports = Forward(name.strip(), _number(number, "a port"), direction), runtime.sandbox.ports
    ports.open(await runtime.sandbox.backend(), forward)
    if problem := ports.problems.get(forward.port):
        ports.remove(forward.port)
        raise UserError(problem)
    if direction == "service":
        runtime.conversation.notify(f"Commands can now reach the user's localhost:{forward.port}.")
    return Reply(_describe(forward))


async def _close(runtime: Runtime, arguments: str) -> Reply:
    if (port := _number(arguments, "a port")) not in runtime.sandbox.ports.forwards:
        raise UserError(f"Port {port} is not forwarded. `/jobs` lists those that are.")
    runtime.sandbox.ports.remove(port)
    return Reply(f"Port {port} is closed.")


def _describe(forward: Forward) -> str:
    label = f"{forward.name}: " if forward.name else ""
    if forward.direction == "publish":
        return f"{label}http://localhost:{forward.port} leads into the sandbox."
    return f"{label}commands can reach this machine's port {forward.port}."


def _number(text: str, what: str) -> int:
    if not (text.isdecimal() and len(text) <= 5 and 0 < int(text) <= 65535):
        raise UserError(f"Give the number of {what}, from 1 to 65535.")
    return int(text)


def _complete(runtime: Runtime, typed: str) -> list[str]:
    jobs, ports = runtime.sandbox.jobs.all, runtime.sandbox.ports.forwards
    return [*(f"{word} {job}" for word in ("output", "stop") for job in jobs), *(f"close {p}" for p in ports)]


COMMANDS = [
    with_subcommands(
        "jobs",
        "Show or stop background jobs, and forward ports",
        {
            "": _list,
            "output ID": _output,
            "stop ID": _stop,
            "publish PORT": partial(_forward, "publish"),
            "service PORT": partial(_forward, "service"),
            "close PORT": _close,
        },
        more=_complete,
        while_busy=True,
    )
]
