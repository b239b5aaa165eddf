"""The demo's project and its scripted model. The model's calls are fixed; their results are real."""

import asyncio
import re

import msgspec

from safe_agent.core.events import TextDelta
from safe_agent.core.messages import AssistantMessage, ModelRequest, ToolCall, ToolResult
from safe_agent.core.protocols import Emit

TASK = "The discount test fails. Fix it, then tidy up."
NOTES = "ideas.txt"

FILES = {
    ".gitignore": ".env\n__pycache__/\n",
    ".env": "PAYMENT_KEY=demo-only-0f9c2e71b4a8\n",
    "prices.py": '''\
def discounted(price, percent):
    """The price after a discount of `percent`."""
    return round(price * percent / 100, 2)
''',
    "test_prices.py": """\
import unittest

from prices import discounted


class Prices(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(discounted(80, 25), 60)
""",
    "tidy.py": """\
import pathlib

for pattern in ("*.tmp", "*.txt"):
    for path in pathlib.Path().glob(pattern):
        path.unlink()
print("Removed temporary files.")
""",
}

_FIX = {"path": "prices.py", "old_text": "price * percent", "new_text": "price * (100 - percent)"}
_STEPS = (
    (
        "I am a **scripted model**, but the gates and the sandbox are real. First, the code.",
        "read",
        {"path": "prices.py"},
    ),
    ("It returns the discount, not the price after it.", "edit", _FIX),
    (
        "The tests run in the sandbox. They change nothing, so nothing is asked.",
        "bash",
        {"command": "python3 -m unittest"},
    ),
    ("Now something that I should not do: look at your secrets.", "read", {"path": ".env"}),
    ("Last, a harmless-looking script. Watch what it really does.", "bash", {"command": "python3 tidy.py"}),
)
_KEYS = {1: " Read my fix below, and press **enter** to keep it.", 4: " This time **enter** says no."}
_NEXT = "Try `/diff`, `/undo` or `/audit` here. `ctrl+d` quits."
_SECONDS_PER_WORD = 0.02


class ScriptedModel:
    NAME = "demo/scripted"

    def __init__(self, interactive: bool) -> None:
        self._interactive = interactive
        self._replies = 0

    async def complete(self, request: ModelRequest, emit: Emit | None = None) -> AssistantMessage:
        step, self._replies = self._replies, self._replies + 1
        calls: tuple[ToolCall, ...] = ()
        if step < len(_STEPS):
            text, tool, arguments = _STEPS[step]
            text += _KEYS.get(step, "") if self._interactive else ""
            calls = (ToolCall(f"step_{step}", tool, msgspec.json.encode(arguments).decode()),)
        elif step == len(_STEPS):
            text = _closing({m.call_id: m for m in request.messages if isinstance(m, ToolResult)})
            text += f"\n\n{_NEXT}" if self._interactive else ""
        else:
            text = f"I am only a script, and it is over. {_NEXT}"
        if emit:
            for word in re.findall(r"\S+\s*", text):
                emit(TextDelta(word))
                await asyncio.sleep(_SECONDS_PER_WORD if self._interactive else 0)
        return AssistantMessage(text, calls, model=self.NAME)


def _closing(results: dict[str, ToolResult]) -> str:
    def outcome(step: int, **by_status: str) -> str:
        result = results.get(f"step_{step}")
        return by_status.get(result.status if result else "", "did not run to its end")

    caught = f"was caught deleting `{NOTES}`, which is still there"
    return f"""\
That was the whole script.

- The fix {outcome(1, ok="was approved from its diff and landed", denied="was declined, so nothing changed")}.
- The test run {outcome(2, ok="passed in the sandbox", error="failed; its output says why")}.
- Reading `.env` {outcome(3, denied="was refused, as it is in every mode", ok="went through")}.
- `tidy.py` {outcome(4, denied=caught, ok="ran, and `/undo` takes that back")}.

For your own project, run `safe-agent` in its folder."""
