"""The `todo` tool: the task list that the user sees."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from safe_agent.core.effects import Effect
from safe_agent.core.state import State
from safe_agent.tools.base import Arguments, Outcome, Running, Tool


class Item(Arguments):
    text: str
    status: Literal["pending", "in_progress", "done"]


class TodoArguments(Arguments):
    items: Annotated[list[Item], msgspec.Meta(max_length=100)]


class Todo(Tool[TodoArguments]):
    name = "todo"
    description = "Replace the task list that the user sees."
    arguments = TodoArguments

    def __init__(self, state: State) -> None:
        self._state = state

    def title(self, arguments: TodoArguments) -> str:
        return f"{sum(item.status == 'done' for item in arguments.items)} of {len(arguments.items)} done"

    def plan(self, arguments: TodoArguments) -> Sequence[Effect]:
        return ()

    async def run(self, arguments: TodoArguments, running: Running) -> Outcome:
        self._state.save("todos", msgspec.to_builtins(arguments.items))
        return Outcome(f"{self.title(arguments)}.")
