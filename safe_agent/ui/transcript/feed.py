"""Turns the session's events into the entries of the transcript."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from safe_agent.core import events
from safe_agent.core.effects import MODEL, USER
from safe_agent.core.messages import AssistantMessage, Message, ToolCall, ToolResult, UserMessage
from safe_agent.ui.transcript.calls import Call
from safe_agent.ui.transcript.entries import Drawn, Entry, Prompt, Speech
from safe_agent.ui.transcript.notes import ending_lines, notice_lines, welcome_lines


class Feed:
    def __init__(self, folder: str) -> None:
        self.entries: list[Entry] = [Drawn(partial(welcome_lines, folder))]
        self.last_reply = ""
        self.in_turn = False
        self._attachments = 0  # the latest rows, if they are the reads of a prompt that is yet to be shown
        self._speech: Speech | None = None  # the reply that is streaming
        self._running: dict[str, tuple[Call, Call]] = {}  # by id: the call, and the row that shows it

    @property
    def doing(self) -> str:
        """A word for what the agent is busy with."""
        if self._running:
            return "Running"
        return "Writing" if self._speech and self._speech.text else "Thinking"

    def add(self, entry: Entry) -> None:
        attaches = isinstance(entry, Call) and entry.caller == USER and entry.call.name != "bash"
        self._attachments = self._attachments + 1 if attaches else 0
        self.entries.append(entry)

    def take(self, event: events.Event) -> None:
        match event:
            case events.TextDelta(text):
                self._streaming().text += text
            case events.ReasoningDelta(text):
                self._streaming().reasoning += text
            case events.StreamRestarted():
                self._settle("", "")
            case events.MessageAdded(message):
                self._said(message)
            case events.ToolStarted(call, title, caller):
                self._start(Call(call, lambda: title, caller))
            case events.ToolOutput(call_id, text) if call_id in self._running:
                row, shown = self._running[call_id]
                row.add_output(text)
                shown.changed()
            case events.ToolFinished(result):
                self._finish(result)
            case events.Notice():
                self.add(Drawn(partial(notice_lines, event)))
            case events.TurnStarted():
                self.in_turn = True
            case events.TurnEnded():
                self.in_turn = False
                self._settle("", "")
                self.add(Drawn(partial(ending_lines, event)))

    def restart(self, messages: Sequence[Message], title: Callable[[ToolCall], str]) -> None:
        """Start again from a session's messages. Nothing is drawn until it comes on screen."""
        del self.entries[1:]
        self.last_reply, self._speech, self._running, self._attachments = "", None, {}, 0
        for message in messages:
            self._said(message)
            if isinstance(message, AssistantMessage):
                for call in message.tool_calls:
                    self._start(Call(call, partial(title, call), MODEL))
            elif isinstance(message, ToolResult):
                self._finish(message)
        for call_id, (row, _) in list(self._running.items()):
            self._finish(ToolResult(call_id, row.call.name, "", "unknown"))

    def _said(self, message: Message) -> None:
        if isinstance(message, UserMessage) and message.origin == "user":
            self.entries.insert(len(self.entries) - self._attachments, Prompt(message.text))
            self._attachments = 0
        elif isinstance(message, AssistantMessage):
            if message.text or message.reasoning:
                self._streaming()
            self._settle(message.text, message.reasoning)
            self.last_reply = message.text or self.last_reply

    def _streaming(self) -> Speech:
        if self._speech is None:
            self._speech = Speech()
            self._speech.streaming = True
            self.add(self._speech)
        self._speech.changed()
        return self._speech

    def _settle(self, text: str, reasoning: str) -> None:
        if self._speech:
            self._speech.settle(text, reasoning)
            self._speech = None

    def _start(self, row: Call) -> None:
        """A child agent's call has the id "PARENT/N", and is shown inside its parent's row."""
        parent, shown = self._running.get(row.call.id.rpartition("/")[0], (None, row))
        if parent:
            parent.add_child(row)
            shown.changed()
        else:
            self.add(row)
        self._running[row.call.id] = row, shown

    def _finish(self, result: ToolResult) -> None:
        if result.call_id in self._running:
            row, shown = self._running.pop(result.call_id)
            # No session holds a child's output, so keeping it here would make memory grow.
            row.finish(result if row is shown else replace(result, text=result.text[:500], images=()))
            shown.changed()
