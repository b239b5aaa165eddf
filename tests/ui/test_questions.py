import asyncio

import pytest
from msgspec.structs import replace

from safe_agent.core.messages import ChangeSummary
from safe_agent.core.settings import Settings
from safe_agent.core.verdicts import Answer, Decision, FileDiff, Question, Verdict
from safe_agent.ui.dialogs import question as dialog
from tests.support import tool_call
from tests.ui.terminal import open_tui

pytestmark = pytest.mark.usefixtures("root")


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(dialog, "QUIET_SECONDS", 0.02)


def about(subject, reason="it is risky", span=None, grants=("Bash(git push:*)",), diffs=()):
    verdict = Verdict(Decision.ASK, "permission", reason, span=span)
    return Question("Allow this bash call?", subject, (verdict,), diffs, grants, "model")


async def put(tui, question):
    answer = asyncio.create_task(tui.app.scene.ask(question))
    await tui.asked()
    return answer


async def test_a_change_is_approved_from_its_diff_and_the_turn_says_how_to_undo_it(root):
    (root / "a.py").write_text("x = 1\n")
    edit = tool_call("edit", path="a.py", old_text="x = 1", new_text="x = 2")
    async with open_tui([tool_call("read", path="a.py"), edit]) as tui:
        await tui.send("go")
        await tui.asked()
        await tui.sees("- x = 1", "+ x = 2")
        assert (root / "a.py").read_text() == "x = 1\n"
        await tui.press("enter")
        await tui.sees("1 change", "/undo")
    assert (root / "a.py").read_text() == "x = 2\n"


async def test_a_denial_carries_a_note_to_the_model(root):
    async with open_tui([tool_call("write", path="a.txt", content="x")]) as tui:
        await tui.send("go")
        await tui.asked()
        await tui.press("7", "enter", *"use b.txt", "enter")
        await tui.idle()
        assert "use b.txt" in tui.model.requests[-1].messages[-1].text
    assert not (root / "a.txt").exists()


async def test_each_of_the_six_answers_is_given_with_the_rule_in_sight():
    async with open_tui() as tui:
        answers = []
        for key in "123456":
            answer = await put(tui, about("git push"))
            assert "Bash(git push:*)" in tui.text
            await tui.press(key, "enter")
            answers.append(await answer)
    assert answers == [Answer(ok, scope) for ok in (True, False) for scope in ("once", "session", "project")]


async def test_without_grants_it_is_yes_or_no_and_enter_alone_says_no():
    async with open_tui() as tui:
        answer = await put(tui, about("git push", grants=()))
        assert "Yes" in tui.text and "session" not in tui.text
        await tui.press("enter")
        assert await answer == Answer(False)


@pytest.mark.parametrize("typed_before", ["", "y", "yes ", "yes 1"])
async def test_typing_that_a_question_interrupts_approves_nothing_and_stays_in_the_draft(root, typed_before):
    go_on = asyncio.Event()

    async def reply(request):
        await go_on.wait()
        return tool_call("write", path="a.txt", content="x")

    async with open_tui([reply]) as tui:
        await tui.send("go")
        await tui.type(typed_before)
        go_on.set()
        await tui.asked()
        for key in [*"yes 1".removeprefix(typed_before), "enter"]:
            await tui.press(key)
            await tui.asked()  # however slowly they type
        assert tui.draft == "yes 1" and "tab to answer" in tui.text
        assert not (root / "a.txt").exists()
        await tui.press("tab", "enter")
        await tui.idle()
        assert tui.draft == "yes 1" and (root / "a.txt").exists()


async def test_keys_count_only_once_the_keyboard_has_been_still(monkeypatch):
    monkeypatch.setattr(dialog, "QUIET_SECONDS", 3600)
    async with open_tui() as tui:
        answer = asyncio.create_task(tui.app.scene.ask(about("git push")))
        await tui.sees("git push")
        await tui.press("enter", "up", "enter", "1", "enter", "tab", "enter")
        await tui.paste("1\n")
        await tui.still()
        assert not answer.done() and tui.draft == "11\n"
        answer.cancel()


async def test_the_risky_part_is_marked_also_after_hidden_characters():
    command = "echo '\x1b[8m\u202e[/' && git push --force"
    async with open_tui() as tui:
        answer = await put(
            tui, about(command, "[a=1, rewrites history", (command.index("git"), len(command)))
        )
        assert r"echo '\x1b[8m\u202e[/' && git push --force" in tui.text
        assert "[a=1, rewrites history" in tui.text
        assert tui.styled(lambda style: style.underline) == "git push --force"
        answer.cancel()


async def test_a_long_command_says_that_there_is_more_and_is_shown_whole_before_a_yes():
    async with open_tui() as tui:
        answer = await put(tui, about("echo start" + "\n" * 40 + "echo hidden-end"))
        assert "more lines" in tui.text and "it is risky" in tui.text and "hidden-end" not in tui.text
        assert "permission: ask" in tui.text  # the status line still fits
        await tui.press("1")
        while "hidden-end" not in tui.text:
            assert not answer.done()
            await tui.press("enter")
            await tui.still()
        await tui.press("enter")
        assert (await answer).allowed


async def test_diffs_are_browsed_file_by_file():
    diffs = tuple(FileDiff(ChangeSummary(f"{n}.py", "created"), f"@@ -0,0 +1 @@\n+inside {n}") for n in "ab")
    async with open_tui() as tui:
        answer = await put(tui, about("make", diffs=diffs))
        assert "inside a" in tui.text and "inside b" not in tui.text
        await tui.press("right")
        await tui.sees("inside b", "File 2 of 2")
        answer.cancel()


async def test_a_question_rings_and_is_withdrawn_when_it_times_out(root, monkeypatch):
    settings, rings = Settings(), []
    settings.permissions.question_timeout = 0.2
    async with open_tui([tool_call("write", path="a.txt", content="x")], settings=settings) as tui:
        monkeypatch.setattr(tui.app, "bell", lambda: rings.append(1))
        await tui.send("go")
        await tui.sees("not answered in time")
        await tui.loses("Allow once")
    assert rings == [1] and not (root / "a.txt").exists()


async def test_escape_at_a_question_stops_the_turn(root):
    async with open_tui([tool_call("write", path="a.txt", content="x")]) as tui:
        await tui.send("go")
        await tui.asked()
        await tui.press("escape")
        await tui.sees("Interrupted")
        assert len(tui.model.requests) == 1 and not (root / "a.txt").exists()


async def test_the_mode_keys_cycle_and_yolo_needs_a_yes():
    async with open_tui() as tui:
        await tui.press("shift+tab", "ctrl+shift+m")
        await tui.sees("permission: auto")
        await tui.press("shift+tab")
        await tui.asked()
        await tui.press("shift+tab")
        await tui.sees("permission: ask")
        await tui.press("shift+tab", "shift+tab", "shift+tab")
        await tui.asked()
        await tui.press("1", "enter")
        await tui.sees("permission: yolo")


@pytest.mark.parametrize(("key", "step", "allowed"), [("y", "allow once", True), ("n", "deny once", False)])
async def test_y_and_n_choose_and_the_screen_says_what_enter_will_do(key, step, allowed):
    async with open_tui() as tui:
        answer = await put(tui, about("git push"))
        await tui.press(key)
        await tui.sees(f"enter: {step}")
        assert not answer.done()
        await tui.press("enter")
        assert await answer == Answer(allowed) and tui.draft == ""


@pytest.mark.parametrize("sentence", ["3 files", "you know", "yes", "12 of them"])
async def test_a_sentence_that_starts_like_a_choice_reaches_the_draft_whole_and_chooses_nothing(sentence):
    async with open_tui() as tui:
        answer = await put(tui, about("git push"))
        await tui.send(sentence)
        await tui.asked()
        assert tui.draft == sentence and not answer.done()
        await tui.press("ctrl+u")  # without a draft, the keys are the question's again
        await tui.asked()
        await tui.press("enter")
        assert await answer == Answer(False)


async def test_a_denial_that_saves_less_than_an_allow_says_so():
    question = replace(about("git add . && git push", grants=("Bash(git:*)",)), denials=("Bash(git push:*)",))
    async with open_tui() as tui:
        answer = await put(tui, question)
        await tui.sees("2 and 3 save:  Bash(git:*)", "5 and 6 save:  Bash(git push:*)")
        answer.cancel()
