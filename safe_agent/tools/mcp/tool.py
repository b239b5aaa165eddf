"""One tool of an MCP server, as the dispatcher sees it."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec

from safe_agent.core.effects import CallMcp, Effect
from safe_agent.core.errors import UserError
from safe_agent.core.messages import ToolSpec
from safe_agent.core.storage import sha256
from safe_agent.tools.base import Outcome, Running, Tool

Json = dict[str, Any]
Call = Callable[[ToolSpec, Json, Callable[[str], None]], Awaitable[Outcome]]

_LONGEST_NAME = 64  # that every provider takes


class McpTool(Tool[Json]):
    def __init__(self, server: str, offered: ToolSpec, call: Call) -> None:
        self._offered, self._call = offered, call
        prefix = f"mcp__{server}__"
        name, room = re.sub(r"[^A-Za-z0-9_-]", "_", offered.name), _LONGEST_NAME - len(prefix)
        if name != offered.name or len(name) > room:  # so that no tool can take another's name and grants
            name = f"{name[: room - 9]}_{sha256(offered.name.encode())[:8]}"
        self._effect = CallMcp(server, name)
        self.name, self.description = prefix + name, offered.description
        self.spec = ToolSpec(
            self.name, self.description, {"type": "object", "properties": {}} | offered.parameters
        )

    def parse(self, text: str) -> Json:
        """The server checks the arguments against its schema."""
        try:
            return msgspec.json.decode(text.strip() or "{}", type=Json)
        except (msgspec.DecodeError, RecursionError) as error:
            raise UserError(f"Bad arguments for {self.name}: {error}.") from error

    def title(self, arguments: Json) -> str:
        return f"{self._effect.server}: {self._effect.tool} {msgspec.json.encode(arguments).decode()}"

    def plan(self, arguments: Json) -> Sequence[Effect]:
        return [self._effect]

    async def run(self, arguments: Json, running: Running) -> Outcome:
        return await self._call(self._offered, arguments, running.progress)
