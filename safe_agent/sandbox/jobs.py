"""The session's background jobs."""

import asyncio
import re
import time
from collections.abc import Callable

from safe_agent.core.errors import UserError
from safe_agent.sandbox.execution import Execution
from safe_agent.sandbox.hints import READ_ONLY

_MOST_RUNNING = 16
_KEPT_ENDED = 32
_WATCH_EVERY = 0.25  # seconds


class BackgroundJob:
    def __init__(self, number: int, command: str, execution: Execution, writes_live: bool) -> None:
        self.number, self.command, self.execution, self.writes_live = number, command, execution, writes_live
        self.started = time.monotonic()
        self.stopped_because = self._last_taken = ""

    @property
    def running(self) -> bool:
        return not self.execution.ended.done()

    @property
    def failed(self) -> bool:
        return not self.running and self.execution.ended.result() != 0

    @property
    def status(self) -> str:
        if self.running:
            return f"has run for {time.monotonic() - self.started:,.0f} s"
        code = self.execution.ended.result()
        return f"was stopped{self.stopped_because}" if code is None else f"ended with exit code {code}"

    def take_output(self) -> str:
        """What it has written since this was last called."""
        taken, self.execution.output = self.execution.output, self.execution.output.successor()
        text = taken.text()
        self._last_taken = text or self._last_taken
        return text

    def recent_output(self) -> str:
        """For the user, without taking it from the model."""
        return f"{self._last_taken}\n{self.execution.output.text()}".strip()


class Jobs:
    def __init__(self) -> None:
        self.all: dict[int, BackgroundJob] = {}
        self.need_writes: set[str] = set()  # commands that failed on the read-only project
        self._watchers: set[asyncio.Task[None]] = set()

    def make_room(self) -> None:
        if sum(job.running for job in self.all.values()) >= _MOST_RUNNING:
            raise UserError(f"{_MOST_RUNNING} jobs are running already. Stop one first.")
        for number in [number for number, job in self.all.items() if not job.running][:-_KEPT_ENDED]:
            del self.all[number]

    def add(self, command: str, execution: Execution, writes_live: bool) -> BackgroundJob:
        job = BackgroundJob(max(self.all, default=0) + 1, command, execution, writes_live)
        self.all[job.number] = job
        return job

    def find(self, number: int) -> BackgroundJob:
        if number not in self.all:
            known = f"The jobs are {', '.join(map(str, self.all))}." if self.all else "None was started."
            raise UserError(f"There is no job {number}. {known}")
        return self.all[number]

    def note_refused_write(self, job: BackgroundJob, output: str) -> bool:
        """Whether it ran into the read-only project. If so, its next start asks for write access."""
        refused = not job.writes_live and bool(re.search(READ_ONLY, output))
        if refused:
            self.need_writes.add(job.command)
        return refused

    def guard(self, job: BackgroundJob, objection: Callable[[], str]) -> None:
        """Stop the job as soon as `objection` gives a reason. It is asked once more at the job's end."""

        async def watch() -> None:
            try:
                pause = _WATCH_EVERY
                while not await job.execution.wait(pause):
                    began = time.monotonic()
                    if reason := await asyncio.to_thread(objection):
                        job.stopped_because = f", because {reason}"
                        return
                    pause = max(_WATCH_EVERY, 5 * (time.monotonic() - began))  # an unwatched index rescans
            finally:
                await job.execution.stop()
                await asyncio.to_thread(objection)

        self._watchers.add(task := asyncio.create_task(watch()))
        task.add_done_callback(self._watchers.discard)

    async def close(self) -> None:
        await asyncio.gather(*(job.execution.stop() for job in self.all.values()))
        await asyncio.gather(*self._watchers, return_exceptions=True)
