"""Putting the gates' questions to the user, one at a time."""

import asyncio
from collections.abc import Callable

from safe_agent.core.protocols import Frontend
from safe_agent.core.verdicts import Answer, Question


class Approvals:
    def __init__(
        self, frontend: Frontend, timeout: float, remember: Callable[[Question, Answer], None]
    ) -> None:
        self._frontend, self._timeout, self._remember = frontend, timeout, remember
        self.turn_to_ask = asyncio.Lock()

    async def ask(self, question: Question) -> Answer:
        """Hold `turn_to_ask` around this."""
        try:
            async with asyncio.timeout(self._timeout or None):
                answer = await self._frontend.ask(question)
        except TimeoutError:
            return Answer(False, by="timeout")
        if answer.scope != "once":
            self._remember(question, answer)
        return answer

    async def confirm(self, question: Question) -> bool:
        """A yes or no outside any tool call."""
        async with self.turn_to_ask:
            return (await self.ask(question)).allowed
