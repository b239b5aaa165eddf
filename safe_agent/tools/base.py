"""What every tool is: arguments, a plan that touches nothing, and a run that leaves the project untouched."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

import msgspec

from safe_agent.core.effects import Effect, Plan
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Image, Record, ToolSpec

if TYPE_CHECKING:
    from safe_agent.workspace.changes import ChangeSet

A = TypeVar("A")

OUTPUT_LIMIT = 30_000  # characters; a tool that cuts its output says how to get the rest


class Arguments(Record, forbid_unknown_fields=True):
    """Describe a field with `Annotated[str, Meta(description=...)]`, only where its name is not enough."""


class Outcome(Record):
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    changes: ChangeSet | None = None  # the dispatcher reviews it, then lands or discards it


class Running(Protocol):
    """What the dispatcher offers to a call in progress."""

    plan: Plan

    def progress(self, text: str) -> None:
        """Show live output. It is redacted a line at a time, so end a status with a line feed."""

    async def request(self, effect: Effect) -> str:
        """Put an effect that could not be foreseen to the gates. Returns why not, or nothing if allowed.

        It may wait for the user, and it stays usable after the call has ended (for background jobs).
        """


class Tool(ABC, Generic[A]):
    name: str
    description: str
    arguments: type[A]
    parallel = False  # whether calls may run side by side: true for tools that change nothing

    @abstractmethod
    def title(self, arguments: A) -> str:
        """What people see of the call: the command, the path, the question."""

    @abstractmethod
    def plan(self, arguments: A) -> Sequence[Effect]:
        """State the effects. Raises `UserError` for arguments that cannot work."""

    @abstractmethod
    async def run(self, arguments: A, running: Running) -> Outcome:
        """Raises `UserError` for a failure that the model should read. Cleans up when cancelled."""

    def parse(self, text: str) -> A:
        try:
            given = msgspec.json.decode(text.strip() or "{}")
            if isinstance(given, dict):  # models write null for an argument that they mean to leave out
                given = {key: value for key, value in given.items() if value is not None}
            return msgspec.convert(given, self.arguments, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            expected = ", ".join(self.spec.parameters.get("properties", ()))
            raise UserError(f"Bad arguments for {self.name}({expected}): {error}.") from error

    @cached_property
    def spec(self) -> ToolSpec:
        (schema,), components = msgspec.json.schema_components([self.arguments], ref_template="{name}")
        return ToolSpec(self.name, self.description, _inline(schema, components))


def _inline(schema: dict[str, Any], components: dict[str, Any]) -> dict[str, Any]:
    """A schema without references, titles or empty defaults, which cost tokens and trip some providers."""
    if "$ref" in schema:
        schema = {key: value for key, value in components[schema["$ref"]].items() if key != "description"}
    plain = {key: value for key, value in schema.items() if key not in ("title", "additionalProperties")}
    for key in ("default", "required"):
        if not plain.get(key, True):
            del plain[key]
    if "enum" in plain:
        plain.setdefault("type", "string")
    if "items" in plain:
        plain["items"] = _inline(plain["items"], components)
    if "properties" in plain:
        plain["properties"] = {
            name: _inline(field, components) for name, field in plain["properties"].items()
        }
    return plain
