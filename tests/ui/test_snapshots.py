"""The main screens at 80x24: each file holds the text, then a letter for the style of every cell.

After a deliberate change, run with PYTEST_UPDATE_SNAPSHOTS=1 and read the diff.
"""

import asyncio
import os
import string
from pathlib import Path

import pytest

from safe_agent.core import events
from safe_agent.core.messages import AssistantMessage, ChangeSummary, ToolResult, Usage, UserMessage
from safe_agent.core.verdicts import Decision, FileDiff, Question, Verdict
from tests.support import tool_call
from tests.ui.terminal import open_tui

CHANGE = ChangeSummary("cart.py", "modified", "+1 -1")
DIFF = "@@ -4,3 +4,3 @@\n def total(prices):\n-    return sum(prices[1:])\n+    return sum(prices)\n \n"
REPLY = (
    "The slice skipped the **first** price:\n\n```python\nreturn sum(prices)  # all\n```\n\n- `pytest` passes"
)


@pytest.fixture(autouse=True)
def shop(user_home, monkeypatch):
    (user_home / "shop").mkdir()
    monkeypatch.chdir(user_home / "shop")
    monkeypatch.setattr("safe_agent.ui.transcript.notes.__version__", "1.0")


async def check(tui, name):
    state = tui.runtime.state
    state.containment, state.model, state.usage = "bubblewrap", "local/model", Usage(cost_usd=0.04)
    state.context_tokens, state.context_window = 12_000, 100_000
    await tui.still()
    letters, rows = {}, []
    for strip in tui.strips:
        styles = (str(part.style.clear_meta_and_links()) for part in strip for _ in part.text)
        rows.append(
            "".join(letters.setdefault(style, string.ascii_letters[len(letters)]) for style in styles)
        )
    legend = [f"{letter}: {style}" for style, letter in letters.items()]
    shot = "\n\n".join([tui.text, "\n".join(rows), "\n".join(legend)]) + "\n"
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    if os.environ.get("PYTEST_UPDATE_SNAPSHOTS"):
        path.write_text(shot, encoding="utf-8")
    assert shot == path.read_text(encoding="utf-8")


def called(call, title, text, status="ok", changes=()):
    result = ToolResult(call.id, call.name, text, status, changes=changes)
    return events.ToolStarted(call, title, "model"), events.ToolFinished(result, "model")


async def test_a_finished_turn():
    edit = tool_call("edit", path="cart.py", old_text="sum(prices[1:])", new_text="sum(prices)")
    async with open_tui() as tui:
        for event in (
            events.MessageAdded(UserMessage("Fix the total")),
            *called(tool_call("read"), ".env", "Denied: .env is secret.", "denied"),
            *called(edit, "cart.py", "Edited.", changes=(CHANGE,)),
            *called(tool_call("bash"), "pytest -q", "3 passed"),
            events.MessageAdded(AssistantMessage(REPLY)),
            events.TurnEnded("done", (CHANGE,)),
        ):
            tui.app.scene.emit(event)
        await check(tui, "turn")


async def test_a_question_about_a_command_and_its_changes():
    reasons = (
        Verdict(Decision.ASK, "permission", "git clean deletes untracked files", span=(8, 21)),
        Verdict(Decision.ASK, "permission", "git does not hold notes.txt"),
    )
    diffs = (FileDiff(CHANGE, DIFF), FileDiff(ChangeSummary("notes.txt", "deleted", "-1")))
    question = Question(
        "Keep these changes?", "make && git clean -fd", reasons, diffs, ("Bash(git clean:*)",), "model"
    )
    async with open_tui() as tui:
        answer = asyncio.create_task(tui.app.scene.ask(question))
        await tui.asked()
        await check(tui, "question")
        answer.cancel()


async def test_tasks_strictness_and_a_draft_in_the_light_theme():
    async with open_tui() as tui:
        await tui.send("/theme light")
        await tui.idle()
        statuses = {"Find the bug": "done", "Fix it": "in_progress", "Run the tests": "pending"}
        tui.runtime.state.save(
            "todos", [{"text": text, "status": status} for text, status in statuses.items()]
        )
        tui.runtime.state.save("tainted", "a web page gave orders")
        await tui.press(*"two", "ctrl+j", *"lines")
        await check(tui, "tasks")


async def test_a_picker():
    async with open_tui() as tui:
        await tui.send("/theme")
        await tui.asked()
        await tui.press("down")
        await check(tui, "picker")
