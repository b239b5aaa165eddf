"""What the user sets in motion: a prompt for the model, or a command of their own."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from safe_agent.agent.conversation import Conversation
from safe_agent.agent.dispatcher import Dispatcher
from safe_agent.agent.loop import run_turn
from safe_agent.agent.options import Options
from safe_agent.core.effects import USER
from safe_agent.core.errors import UserError
from safe_agent.core.events import Notice, TurnEnded, TurnStarted, TurnStatus
from safe_agent.core.messages import ChangeSummary, Image, Message, ToolCall, ToolResult, UserMessage
from safe_agent.core.protocols import Emit, Model
from safe_agent.model.spending import OverBudget
from safe_agent.workspace.workspace import Workspace

_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
_MOST_MENTIONS = 50


class Turns:
    def __init__(
        self,
        options: Options,
        conversation: Conversation,
        model: Model,
        dispatcher: Dispatcher,
        workspace: Workspace,
        emit: Emit,
        prepare: Callable[[], Awaitable[None]],
    ) -> None:
        self._options, self._conversation, self._model = options, conversation, model
        self._dispatcher, self._workspace, self._emit, self._prepare = dispatcher, workspace, emit, prepare
        self._changes: dict[str, ChangeSummary] = {}
        self.pause = asyncio.Lock()  # held while the conversation is rewritten; what is typed meanwhile waits
        self._running = False

    @property
    def busy(self) -> bool:
        return self._running or self.pause.locked()

    async def prompt(self, text: str, images: Sequence[Image] = (), piped: str = "") -> None:
        """Run a turn to its end, or steer the one that is running."""
        async with self.pause:
            message = await self._compose(text, images, piped) if self._running else None
        if message and self._running:
            self._conversation.send(message)
            return

        async def work() -> TurnStatus:
            self._conversation.add(message or await self._compose(text, images, piped))
            return await self._let_model_work()

        await self._turn(text or piped, work)

    async def shell(self, command: str, tell_model: bool) -> None:
        """Run the user's own command, the same way as the model's."""

        async def run() -> TurnStatus:
            result = await self.call("bash", private=not tell_model, command=command)
            if tell_model:
                self._conversation.notify(f"The user ran `{command}`:\n{result.text}")
            return "done"

        async def work() -> TurnStatus:
            await run()
            return await self._let_model_work() if self._conversation.has_input() else "done"

        async with self.pause:
            pass
        await (run() if self._running else self._turn(f"!{command}", work))

    async def call(self, tool: str, *, private: bool = False, **arguments: object) -> ToolResult:
        """A tool call in the user's name."""
        call = ToolCall(f"user_{os.urandom(4).hex()}", tool, msgspec.json.encode(arguments).decode())
        return await self._dispatcher.run(call, USER, deliver=self._note_changes, private=private)

    async def _turn(self, label: str, work: Callable[[], Awaitable[TurnStatus]]) -> None:
        self._running, self._changes = True, {}
        status: TurnStatus = "error"
        self._emit(TurnStarted())
        try:
            turn_id = os.urandom(6).hex()
            self._conversation.begin_turn(turn_id)
            self._workspace.history.begin_turn(
                turn_id, self._dispatcher.redact(label[:1000]).split("\n")[0][:80]
            )
            status = await work()
        except OverBudget as error:
            status = "limit"
            self._emit(Notice(str(error), "warning"))
        except (UserError, OSError) as error:
            self._emit(Notice(self._dispatcher.redact(str(error)), "error"))
        except asyncio.CancelledError:
            status = "interrupted"
            raise
        finally:
            self._running = False
            self._conversation.end_turn()
            self._emit(TurnEnded(status, tuple(self._changes.values())))

    async def _let_model_work(self) -> TurnStatus:
        await self._prepare()
        return await run_turn(self._conversation, self._model, self._dispatch, self._emit, self._limit)

    async def _dispatch(self, calls: Sequence[ToolCall], add: Callable[[Message], None]) -> None:
        def deliver(result: ToolResult) -> None:
            self._note_changes(result)
            add(result)

        await self._dispatcher.run_all(calls, deliver)

    def _note_changes(self, result: ToolResult) -> None:
        for change in result.changes:
            earlier = self._changes.get(change.path)
            if earlier is None:
                self._changes[change.path] = change
            elif (earlier.kind, change.kind) == ("created", "deleted"):
                del self._changes[change.path]
            else:  # the counts of single steps say nothing about the whole turn
                lasting = "modified" if earlier.kind == "deleted" else earlier.kind
                kind = "deleted" if change.kind == "deleted" else lasting
                note = "" if change.note.startswith(("+", "-")) else change.note
                self._changes[change.path] = ChangeSummary(change.path, kind, note)

    def _limit(self, replies: int) -> str:
        if 0 < self._options.max_turns <= replies:
            return f"Stopped at the limit of {replies} model replies (--max-turns)."
        return ""

    async def _compose(self, text: str, images: Sequence[Image], piped: str) -> UserMessage:
        """Attach each `@path` that exists. Piped text is never searched for them: it may be anyone's."""
        parts, pictures = [], list(images)
        for name in self._mentions(text):
            is_folder = self._workspace.paths.locate(name).path.is_dir()
            result = await self.call("ls" if is_folder else "read", path=name)
            parts.append(f'<file path="{name}">\n{result.text}\n</file>')
            pictures += result.images
        if text and piped:
            parts.append(piped)
        return UserMessage(text or piped, "\n\n".join(parts), tuple(pictures))

    def _mentions(self, text: str) -> list[str]:
        def exists(name: str) -> bool:
            return bool(name) and "\0" not in name and os.path.exists(self._workspace.paths.locate(name).path)

        words = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text))
        spellings = ((word, word.rstrip(".,;:!?)")) for word in words if len(word) < 1000)
        found = (next(filter(exists, pair), "") for pair in spellings)
        return list(dict.fromkeys(filter(None, found)))[:_MOST_MENTIONS]
