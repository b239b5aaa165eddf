import asyncio
import threading

import pytest

from safe_agent.core.errors import ModelError
from safe_agent.core.events import TextDelta, ToolFinished, ToolOutput, ToolStarted
from safe_agent.core.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from tests.support import tool_call, write_files
from tests.ui.terminal import open_tui

pytestmark = pytest.mark.usefixtures("root")


def after(event, reply):
    async def wait(request):
        await event.wait()
        return reply

    return wait


async def test_input_sent_before_the_runtime_exists_waits_and_is_not_lost():
    hold = threading.Event()
    async with open_tui(wait=False, hold=hold) as tui:
        await tui.send("/theme light")
        await tui.send("hello")
        await tui.sees("queued: hello")
        hold.set()
        await tui.sees("The theme is now light", "Done.")
        assert tui.model.requests[0].messages[0].text == "hello"


async def test_typing_during_a_turn_steers_its_next_step():
    go_on = asyncio.Event()
    async with open_tui([after(go_on, tool_call("ls"))]) as tui:
        await tui.send("go")
        await tui.until(lambda: tui.model.requests)
        await tui.send("use tabs")
        await tui.sees("queued: use tabs")
        go_on.set()
        await tui.idle()
        assert tui.model.requests[1].messages[-1].text == "use tabs" and "queued" not in tui.text


@pytest.mark.parametrize("ending", ["escape", "failure"])
async def test_queued_input_returns_to_the_draft_when_the_turn_is_cut_short(ending):
    fail = asyncio.Event()
    async with open_tui([after(fail, ModelError("The key is wrong."))]) as tui:
        await tui.send("go")
        await tui.until(lambda: tui.model.requests)
        await tui.send("later")
        await tui.sees("queued: later")
        await tui.type("half")
        await tui.press("escape") if ending == "escape" else fail.set()
        await tui.sees("Interrupted" if ending == "escape" else "The key is wrong.")
        await tui.idle()
        assert tui.draft == "later\nhalf"
        await tui.press("enter")
        await tui.sees("Done.")


async def test_the_position_holds_while_text_streams_in_below():
    async with open_tui() as tui:
        emit = tui.app.scene.emit
        emit(TextDelta("".join(f"- item {number}\n" for number in range(100))))
        await tui.sees("item 99")
        await tui.press("pageup")
        await tui.sees("more below")
        before = tui.text
        emit(TextDelta("".join(f"- later {number}\n" for number in range(100))))
        await tui.still()
        assert tui.text == before
        await tui.press("end")
        await tui.sees("later 99")


async def test_a_long_session_resumes_by_drawing_only_its_tail_and_scrolls_to_its_start(start_runtime):
    runtime = await start_runtime()
    for number in range(500):
        call = tool_call("read", path=f"file{number}.py")
        runtime.conversation.add(UserMessage(f"prompt {number}"))
        runtime.conversation.add(AssistantMessage(tool_calls=(call,)))
        runtime.conversation.add(ToolResult(call.id, "read", "text"))
        runtime.conversation.add(AssistantMessage(f"reply {number}"))
    await runtime.close()
    async with open_tui(session="latest") as tui:
        await tui.sees("prompt 499", "read file499.py", "reply 499")
        await tui.press("ctrl+home")
        await tui.sees("prompt 0")
        assert sum(bool(entry._lines) for entry in tui.app.scene.feed.entries) < 24


async def test_a_picker_searches_and_runs_the_choice():
    async with open_tui() as tui:
        for line in ("about cats", "/new", "about dogs", "/new"):
            await tui.send(line)
            await tui.idle()
        assert "about" not in tui.text
        await tui.send("/resume")
        await tui.sees("about cats", "about dogs")
        await tui.send("cat")
        await tui.sees("Resumed", "about cats")
        assert "dogs" not in tui.text


async def test_output_is_folded_until_it_is_expanded_by_key_or_click(root):
    write_files(root, {"a.txt": "first\nsecond\n"})
    async with open_tui([tool_call("read", path="a.txt")]) as tui:
        await tui.send("go")
        await tui.idle()
        assert "read a.txt" in tui.text and "second" not in tui.text
        await tui.press("ctrl+o")
        await tui.sees("second")
        row = next(number for number, line in enumerate(tui.text.split("\n")) if "read a.txt" in line)
        await tui.pilot.click(offset=(4, row))
        await tui.loses("second")


async def test_parallel_children_each_show_what_they_are_doing():
    async with open_tui() as tui:
        emit = tui.app.scene.emit
        for name in "ab":
            emit(ToolStarted(ToolCall(name, "run_subagent", "{}"), f"scout: task {name}", "model"))
        for name in "ba":
            emit(ToolStarted(ToolCall(f"{name}/1", "read", "{}"), f"{name}.py", "agent:scout"))
        emit(ToolOutput("a", "Thinking (reply 2)\n"))
        await tui.sees("Thinking (reply 2)")
        places = [tui.text.index(text) for text in ("task a", "read a.py", "reply 2", "task b", "read b.py")]
        assert places == sorted(places)
        emit(ToolFinished(ToolResult("a/1", "read", "x"), "agent:scout"))
        emit(ToolFinished(ToolResult("a", "run_subagent", "found it"), "model"))
        await tui.loses("read a.py")
        assert "task a  1 call" in tui.text and "read b.py" in tui.text


async def test_the_task_list_and_the_strict_state_are_in_sight():
    items = [{"text": "Find it", "status": "done"}, {"text": "Fix [/it", "status": "in_progress"}]
    go_on = asyncio.Event()
    async with open_tui([tool_call("todo", items=items), after(go_on, "Paused.")]) as tui:
        await tui.send("go")
        await tui.sees("Tasks 1 of 2 done", "✓ Find it", "▸ Fix [/it")
        go_on.set()
        await tui.sees("Tasks 1 of 2 done · next: Fix [/it")
        tui.runtime.state.save("tainted", "a page gave orders")
        await tui.sees("strict: a page gave orders (/prompt-shield clear)")


async def test_a_long_diff_opens_in_a_browser_that_typing_closes():
    writes = [tool_call("write", path=f"{name}.txt", content=f"in {name}\n" * 30) for name in "ab"]
    async with open_tui([writes], mode="auto") as tui:
        await tui.send("go")
        await tui.sees("2 changes")
        await tui.send("/diff")
        await tui.sees("File 1 of 2", "+ in a")
        await tui.press("right")
        await tui.sees("File 2 of 2", "+ in b")
        await tui.type("next")
        await tui.sees("› next")


async def test_help_lists_the_keys_and_the_commands_of_the_tui():
    async with open_tui() as tui:
        await tui.send("/help")
        await tui.sees("› /help", "/copy", "more below")
        await tui.press("end")
        await tui.sees("ctrl+j")


async def test_the_last_reply_and_a_selection_are_copied():
    async with open_tui(["Use **this** now"]) as tui:
        await tui.send("go")
        await tui.idle()
        await tui.send("/copy")
        await tui.until(lambda: tui.app.clipboard == "Use **this** now")
        row = tui.text.split("\n").index("  Use this now")
        await tui.pilot.mouse_down(offset=(6, row))
        await tui.pilot.hover(offset=(9, row))
        await tui.pilot.mouse_up(offset=(9, row))
        await tui.until(lambda: tui.app.clipboard == "this")


async def test_an_untrusted_project_is_asked_about_before_the_first_prompt(root):
    write_files(root, {".safe-agent/SYSTEM.md": "Answer in rhyme."})
    async with open_tui(wait=False) as tui:
        await tui.asked()
        await tui.sees("Trust this project?", "Answer in rhyme.")
        await tui.press("1", "enter")
        await tui.idle()
        assert tui.runtime.project.trust.trusted


async def test_a_runbook_that_holds_a_call_is_no_failure_but_a_failed_command_still_is(root):
    runbook = "---\ninjection: %s\nmatch:\n  commandIncludes: [%s]\n---\nTake care."
    books = {"first": runbook % ("before", "echo"), "after": runbook % ("tool_result", "false")}
    write_files(root, {f".runbooks/{name}.md": text for name, text in books.items()})
    replies = [tool_call("bash", command="echo hi"), tool_call("bash", command="false")]
    async with open_tui(replies, wait=False) as tui:
        await tui.asked()
        await tui.press("y", "enter")  # trust
        await tui.idle()
        await tui.send("go")
        await tui.sees("◦ $ echo hi", "first reads the runbook first", "✗ $ false")


async def test_an_attachment_follows_its_prompt_and_rewind_hands_the_prompt_back(root):
    (root / "a.txt").write_text("x")
    async with open_tui(["Seen."]) as tui:
        await tui.send("see @a.txt now")
        await tui.sees("Seen.")
        await tui.idle()
        assert tui.text.index("› see @a.txt") < tui.text.index("read a.txt")
        await tui.send("/rewind 1")
        await tui.sees("Rewound")
        assert tui.draft == "see @a.txt now"


async def test_the_status_line_counts_jobs_while_they_run():
    async with open_tui([tool_call("bash", command="sleep 60", background=True)]) as tui:
        await tui.send("go")
        await tui.sees("1 job")
        await tui.runtime.sandbox.jobs.find(1).execution.stop()
        await tui.loses("1 job")


async def test_the_model_picker_leads_to_the_set_up():
    async with open_tui() as tui:
        await tui.send("/model")
        await tui.asked()
        await tui.send("set up")
        await tui.sees("Choose a model", "hosted, needs a key")
