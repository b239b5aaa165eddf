"""The main agent's conversation: what the model sees next, kept in a session log."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from safe_agent.agent import compaction
from safe_agent.agent.options import LATEST
from safe_agent.agent.session import Compacted, Entry, Rewound, Said, Saved, Session, TurnBegan, logs
from safe_agent.core.errors import ModelError, UserError
from safe_agent.core.events import Activity, ConversationReplaced, MessageAdded, Notice
from safe_agent.core.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
    UserMessage,
)
from safe_agent.core.project import Project
from safe_agent.core.protocols import Emit, Model
from safe_agent.core.text import count
from safe_agent.model.spending import OverBudget
from safe_agent.scanner.redaction import Redactor

Preamble = Callable[[], tuple[str, tuple[ToolSpec, ...]]]

_COMPACT_AT = 0.8  # of the window
_UNKNOWN = "safe-agent stopped during this call, so its outcome is unknown. Check before you repeat it."


class Conversation:
    def __init__(
        self, project: Project, model: Model, redactor: Redactor, emit: Emit, preamble: Preamble
    ) -> None:
        self._state, self._cwd, self.folder = project.state, project.cwd, project.folder / "sessions"
        self._model, self._redactor, self._emit, self._preamble = model, redactor, emit, preamble
        self.session = Session.new(self.folder, self._cwd)
        self.context: list[Message] = []  # what the model sees: the transcript, or a summary and its tail
        self._in_turn = False
        self._waiting: list[UserMessage] = []
        self._unwritten = False

    @property
    def transcript(self) -> Sequence[Message]:
        return self.session.messages

    @property
    def queued(self) -> list[str]:
        """What the user typed during the turn that the model has not seen yet."""
        return [message.text for message in self._waiting if message.origin == "user"]

    def open(self, name: str = "") -> None:
        """Switch to the session whose id starts with `name`, to the latest, or to a new one."""
        if not name:
            self._adopt(Session.new(self.folder, self._cwd))
            return
        found = logs(self.folder)
        found = found[:1] if name == LATEST else [path for path in found if path.stem.startswith(name)]
        if len(found) != 1:
            which = "to continue" if name == LATEST else f"whose id starts with {name!r}"
            amount = "more than one" if found else "no"
            raise UserError(f"This project has {amount} session {which}. /resume lists them.")
        if found[0] == self.session.path:
            return
        session = Session(found[0])
        free = session.claim()  # before reading, so that no entry is added behind our back
        session.load()
        if not free:
            session = session.fork(self._cwd)
            self._emit(Notice("That session is open in another copy, so this one goes on in a fork of it."))
        self._adopt(session)

    def fork(self) -> None:
        self._adopt(self.session.fork(self._cwd))

    def close(self) -> None:
        try:
            self.session.flush()
        except OSError as error:
            problem = f"The end of session {self.session.id} could not be saved: {error.strerror}."
            self._emit(Notice(problem, "error"))
        self.session.close()

    def begin_turn(self, turn_id: str) -> None:
        self._in_turn = True
        self._write(TurnBegan(turn_id))

    def end_turn(self) -> None:
        self._in_turn = False
        self._take_in(lambda message: message.origin != "user")
        self._state.save("usage", msgspec.to_builtins(self._state.usage))

    def add(self, message: Message) -> None:
        logged = self._redacted(message)
        self._write(Said(logged))
        self.context.append(message)
        if isinstance(message, AssistantMessage) and message.usage.input_tokens:
            self._state.context_tokens = message.usage.input_tokens + message.usage.output_tokens
        else:
            self._state.context_tokens += compaction.tokens(message)
        if not isinstance(message, ToolResult):
            shown = logged if isinstance(message, UserMessage) else replace(logged, text=message.text)
            self._emit(MessageAdded(shown))  # a reply's text stays as it was streamed
            self._state.changed()

    def send(self, message: UserMessage) -> None:
        """Add the message. During a turn it waits for the next step, so no call is split from its result."""
        self._waiting.append(message)
        if not self._in_turn:
            self._take_in(lambda message: True)
        self._state.changed()

    def notify(self, text: str) -> None:
        """Tell the model about something that happened outside its own calls."""
        self.send(UserMessage(text, origin="notice"))

    def has_input(self) -> bool:
        return bool(self.queued)

    def take_queued(self) -> list[str]:
        queued, self._waiting = (
            self.queued,
            [message for message in self._waiting if message.origin != "user"],
        )
        return queued

    async def request(self) -> ModelRequest:
        if self._nearly_full():
            try:
                await self.compact()
            except OverBudget:
                raise
            except ModelError as error:
                self._emit(Notice(f"Could not compact the conversation. {error}", "warning"))
        self._take_in(lambda message: True)
        system, tools = self._preamble()
        return ModelRequest(system, tuple(self.context), tools)

    async def shrink(self) -> bool:
        """The provider has just shown that its window is smaller than the context, whatever we believed."""
        size = self._size()
        window = min(self._state.context_window or size, size)
        again = any(said == len(self.session.messages) for said, _ in self.session.compactions)
        if await self._summarise_older("", window):
            if not again:  # one reply may take several rounds
                self._emit(Notice("Compacted the conversation, which no longer fitted the model's window."))
            return True
        last = self._last_compaction()
        if last.replaces and window < last.window:  # all that can give way now is the user's quoted words
            self._write(replace(last, window=window))
            self._rebuild_context()
        return self._size() < size

    async def compact(self, focus: str = "") -> bool:
        """False if there is nothing to summarise. The log keeps every message."""
        if summarised := await self._summarise_older(focus, 0):
            self._emit(Notice(f"Compacted {count(summarised, 'message')} into a summary."))
        return bool(summarised)

    async def _summarise_older(self, focus: str, window: int) -> int:
        """Returns how many messages the summary took in."""
        messages, last = self.session.messages, self._last_compaction()
        size = self._size()
        cut = compaction.find_cut(messages, last.replaces, min(window or size, size))
        if cut <= last.replaces:
            return 0
        window = max(window or self._state.context_window or size, 1000)
        self._emit(Activity("Compacting the conversation"))
        try:
            older = messages[last.replaces : cut]
            notes = await compaction.summarise(self._model, last.summary, older, window, focus)
        finally:
            self._emit(Activity(""))
        self._write(Compacted(notes, cut, window))
        self._rebuild_context()
        return len(older)

    def rewind(self, keeps: int) -> None:
        self._write(Rewound(keeps))
        self._rebuild_context()
        self._emit(ConversationReplaced())

    def _redacted(self, message: Message) -> Message:
        """A key pasted into a prompt goes to the model but not to the disk, also if the model repeats it."""
        redact = self._redactor.redact
        if isinstance(message, UserMessage):
            return replace(message, text=redact(message.text), attached=redact(message.attached))
        if isinstance(message, AssistantMessage):
            calls = tuple(replace(call, arguments=redact(call.arguments)) for call in message.tool_calls)
            return replace(
                message, text=redact(message.text), reasoning=redact(message.reasoning), tool_calls=calls
            )
        return message

    def _size(self) -> int:
        return sum(map(compaction.tokens, self.context))

    def _nearly_full(self) -> bool:
        window = self._state.context_window
        if not window or self._state.context_tokens < window * _COMPACT_AT:
            return False
        # When the prompt and the tools are what fills a small window, a summary frees nothing.
        return len(self.context) > 2 and self._size() > window * 0.3

    def _take_in(self, wanted: Callable[[UserMessage], bool]) -> None:
        for message in [message for message in self._waiting if wanted(message)]:
            self._waiting.remove(message)
            self.add(message)

    def _last_compaction(self) -> Compacted:
        return self.session.compactions[-1][1] if self.session.compactions else Compacted("", 0)

    def _rebuild_context(self) -> None:
        messages, last = self.session.messages, self._last_compaction()
        window = min(last.window, self._state.context_window or last.window)
        summary = (
            [compaction.stand_in(last.summary, messages[: last.replaces], window)] if last.replaces else []
        )
        self.context = [*summary, *_paired(messages[last.replaces :])]
        self._state.context_tokens = self._size()
        self._state.changed()

    def _adopt(self, session: Session) -> None:
        self.close()
        had_messages = bool(self.session.messages)
        self.session, state = session, self._state
        state.saved = dict(session.saved)
        state.on_save = self._save
        state.usage = msgspec.convert(session.saved.get("usage", {}), Usage)
        for result in _paired(session.messages[_last_reply(session.messages) :]):
            if (
                isinstance(result, ToolResult)
                and result.status == "unknown"
                and result not in session.messages
            ):
                self._write(Said(result))
        self._write(None)
        self._rebuild_context()
        if session.messages or had_messages:
            self._emit(ConversationReplaced())
        if session.damaged_lines:
            skipped = count(session.damaged_lines, "unreadable line")
            self._emit(Notice(f"Skipped {skipped} in {session.path}.", "warning"))

    def _save(self, key: str, value: Any) -> None:
        def redacted(part: Any) -> Any:
            if isinstance(part, dict):
                return {name: redacted(inner) for name, inner in part.items()}
            if isinstance(part, list):
                return list(map(redacted, part))
            return self._redactor.redact(part) if isinstance(part, str) else part

        self._write(Saved(key, redacted(value)))

    def _write(self, entry: Entry | None) -> None:
        try:
            self.session.append(entry) if entry else self.session.flush()
            self._unwritten = False
        except OSError as error:
            if not self._unwritten:
                problem = f"Cannot write the session log: {error.strerror}. It catches up once that is fixed."
                self._emit(Notice(problem, "error"))
            self._unwritten = True


def _last_reply(messages: Sequence[Message]) -> int:
    replies = (
        index for index in reversed(range(len(messages))) if isinstance(messages[index], AssistantMessage)
    )
    return next(replies, len(messages))


def _paired(messages: Sequence[Message]) -> list[Message]:
    """The messages with one result for each call, as providers demand, whatever a crash left in the log."""
    paired: list[Message] = []
    unanswered: dict[str, ToolCall] = {}
    for message in [*messages, None]:
        if isinstance(message, ToolResult):
            if unanswered.pop(message.call_id, None):
                paired.append(message)
            continue
        paired += [ToolResult(call.id, call.name, _UNKNOWN, "unknown") for call in unanswered.values()]
        unanswered = (
            {call.id: call for call in message.tool_calls} if isinstance(message, AssistantMessage) else {}
        )
        if message:
            paired.append(message)
    return paired
