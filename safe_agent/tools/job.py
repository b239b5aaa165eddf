"""Reading and stopping background jobs."""

from collections.abc import Sequence
from typing import Literal

from safe_agent.core.effects import Effect
from safe_agent.core.text import cut_line
from safe_agent.sandbox.sandbox import Sandbox
from safe_agent.tools.base import Arguments, Outcome, Running, Tool

_WAIT_SECONDS = 60


class JobArguments(Arguments):
    id: int = 0
    action: Literal["output", "wait", "stop", "list"] = "output"


class Job(Tool[JobArguments]):
    name = "job"
    description = f"Get a background job's new output, wait up to {_WAIT_SECONDS} s for its end, or stop it."
    arguments = JobArguments
    parallel = True

    def __init__(self, sandbox: Sandbox) -> None:
        self._jobs = sandbox.jobs

    def title(self, arguments: JobArguments) -> str:
        return f"{arguments.action} {arguments.id}" if arguments.id else "list"

    def plan(self, arguments: JobArguments) -> Sequence[Effect]:
        return ()

    async def run(self, arguments: JobArguments, running: Running) -> Outcome:
        if arguments.action == "list" or (arguments.action == "output" and not arguments.id):
            jobs = self._jobs.all.values()
            lines = (f"Job {job.number} {job.status}: {cut_line(job.command, 200)}" for job in jobs)
            return Outcome("\n".join(lines) or "There are no jobs.")
        job = self._jobs.find(arguments.id)
        if arguments.action == "wait":
            await job.execution.wait(_WAIT_SECONDS)
        elif arguments.action == "stop":
            await job.execution.stop()
        output = job.take_output()
        notes = [f"Job {job.number} {job.status}", *job.execution.egress.failures]
        if self._jobs.note_refused_write(job, output):
            notes.append("Jobs see the project read-only. Start it again to ask the user for write access.")
        return Outcome("\n".join([output or "(no new output)", *(f"[{note}]" for note in notes)]))
