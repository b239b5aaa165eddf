"""`--print`: one line in, one result out. Stdout carries only the result; all else goes to stderr."""

import asyncio
import os
import select
import signal
import sys
from collections.abc import Callable, Sequence

import msgspec

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Reply
from safe_agent.commands.registry import submit
from safe_agent.commands.trust import offer_trust
from safe_agent.core.errors import UserError
from safe_agent.core.events import (
    Event,
    MessageAdded,
    Notice,
    StateChanged,
    ToolFinished,
    ToolStarted,
    TurnEnded,
)
from safe_agent.core.messages import AssistantMessage, ChangeSummary, Usage
from safe_agent.core.protocols import Frontend
from safe_agent.core.storage import encode
from safe_agent.core.text import visible
from safe_agent.core.verdicts import Answer, Question

EXIT_CODES = {"done": 0, "error": 1, "denied": 3, "limit": 4, "interrupted": 130}
_PIPE_LIMIT = 16 << 20


class Denial(msgspec.Struct):
    tool: str
    title: str
    reason: str


class Result(msgspec.Struct, tag="result"):
    status: str = "done"
    text: str = ""
    session_id: str = ""
    denials: list[Denial] = []
    changes: Sequence[ChangeSummary] = ()
    usage: dict[str, int] = {}
    cost_usd: float = 0.0
    error: str = ""


class Printer:
    """A front end with nobody to ask."""

    def __init__(self, output_format: str) -> None:
        self.result = Result()
        self._format = output_format
        self._titles: dict[str, str] = {}

    def emit(self, event: Event) -> None:
        if self._format == "stream-json" and not isinstance(event, StateChanged):
            _print_json(event)
        match event:
            case MessageAdded(AssistantMessage(text=text)):
                self.result.text = text
            case ToolStarted(call, title):
                self._titles[call.id] = title
            case ToolFinished(result, caller):
                title = self._titles.pop(result.call_id)
                if result.status == "denied":
                    reason = result.text.partition("\n")[0]
                    self.result.denials.append(Denial(result.name, title, reason))
                    warn(f"{result.name} {' '.join(title[:200].split())}: {reason}")
                elif caller == "user" and result.name == "bash":
                    self.result.text = result.text
                    self.result.status = "done" if result.status == "ok" else "error"
            case Notice(text, level):
                self.result.error = text if level == "error" else self.result.error
                warn(text)
            case TurnEnded(status, changes):
                self.result.status = self.result.status if status == "done" else status
                self.result.changes = changes

    async def ask(self, question: Question) -> Answer:
        return Answer(False, by="nobody")

    def show(self, reply: Reply) -> None:
        if reply.failed:
            self.result.status = "error"
            self.emit(Notice(as_text(reply), "error"))
        else:
            self.result.text = as_text(reply)

    def fail(self, problem: str) -> int:
        self.show(Reply(problem, failed=True))
        return self.finish(Usage())

    def finish(self, usage: Usage) -> int:
        result = self.result
        if result.status == "done" and result.denials:
            result.status = "denied"
        result.usage = msgspec.structs.asdict(usage)
        result.cost_usd = result.usage.pop("cost_usd")
        if self._format != "text":
            _print_json(result)
        elif result.text:
            print(visible(result.text) if sys.stdout.isatty() else result.text, flush=True)
        return EXIT_CODES[result.status]


def run_print(build: Callable[[Frontend], Runtime], printer: Printer, line: str, piped: str = "") -> int:
    return asyncio.run(_run(build, printer, line, piped))


async def _run(build: Callable[[Frontend], Runtime], printer: Printer, line: str, piped: str) -> int:
    try:
        runtime = build(printer)
    except UserError as error:
        return printer.fail(str(error))

    async def work() -> None:
        await runtime.start()
        await offer_trust(runtime)
        if reply := await submit(runtime, line, piped=piped):
            printer.show(reply)

    task = asyncio.ensure_future(work())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        await task
    except asyncio.CancelledError:
        printer.result.status = "interrupted"
    except UserError as error:
        printer.show(Reply(str(error), failed=True))
    finally:
        await runtime.close()
    session = runtime.conversation.session
    printer.result.session_id = session.id if session.messages else ""
    return printer.finish(runtime.state.usage)


def read_piped() -> str:
    """Everything on standard input, however slowly it comes."""
    if sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], 2)[0]:
        warn("Waiting for piped input to end. If there is none, add </dev/null.")
    data = sys.stdin.buffer.read(_PIPE_LIMIT + 1)
    if len(data) > _PIPE_LIMIT:
        raise UserError(
            f"Piped input is limited to {_PIPE_LIMIT >> 20} MiB. Save it to a file and name that."
        )
    return data.decode("utf-8-sig", "replace").strip()


def as_text(reply: Reply) -> str:
    rows = [*reply.rows] or [(choice.line, choice.detail, choice.label) for choice in reply.choices]
    widths = [max(map(len, column)) for column in zip(*rows, strict=False)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    diffs = (
        f"{diff.change.kind} {diff.change.path} {diff.change.note}\n{diff.text}".rstrip()
        for diff in reply.diffs
    )
    return "\n".join(filter(None, [reply.text, *table, reply.markdown, *diffs]))


def question_as_text(question: Question) -> str:
    lines = [question.title, question.subject, *(f"- {verdict.reason}" for verdict in question.reasons)]
    return as_text(Reply("\n".join(filter(None, lines)), diffs=question.diffs))


def warn(text: str) -> None:
    print(f"safe-agent: {visible(text)}", file=sys.stderr, flush=True)


def _print_json(record: object) -> None:
    try:
        sys.stdout.buffer.write(encode(record) + b"\n")
        sys.stdout.buffer.flush()
    except OSError:  # the reader has gone or the disk is full, which is an interruption like any other
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        signal.raise_signal(signal.SIGINT)
