import json

import pytest

from safe_agent.ui.editor.completion import best_matches
from tests.support import write_files
from tests.ui.terminal import open_tui

pytestmark = pytest.mark.usefixtures("root")


def prompts(tui):
    return [request.messages[-1].text for request in tui.model.requests]


async def test_pasted_lines_and_new_lines_make_one_draft():
    async with open_tui() as tui:
        await tui.paste("one\rtwo\r\nthree")
        await tui.press("ctrl+j", *"four\\", "enter", *"five")
        assert not tui.model.requests
        await tui.press("enter")
        await tui.idle()
        assert prompts(tui) == ["one\ntwo\nthree\nfour\nfive"]


async def test_a_large_paste_is_a_label_that_is_sent_whole_and_deleted_whole():
    log = "".join(f"line {number}\n" for number in range(500))
    async with open_tui() as tui:
        await tui.paste(log)
        await tui.paste("x" * 5000)
        await tui.sees("[paste 1: 500 lines][paste 2: 5,000 characters]")
        await tui.press("backspace", *"why?", "enter")
        await tui.idle()
        assert prompts(tui) == [f"{log}why?"]


async def test_a_burst_of_keys_keeps_its_order():
    async with open_tui() as tui:
        await tui.press(*"abx", "backspace", *"c def", "ctrl+w", "ctrl+a", *"> ")
        assert tui.draft == "> abc "


async def test_escape_codes_and_markup_in_the_draft_stay_text():
    async with open_tui() as tui:
        await tui.paste("[/ \x1b[2J \u202e [a=1,")
        await tui.sees("[/ �[2J � [a=1,")
        await tui.press("enter")
        await tui.sees(r"[/ \x1b[2J \u202e [a=1,")


async def test_history_returns_in_the_next_run_private_and_redacted(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "v9Qx27LmZp41KdTr8")
    async with open_tui() as tui:
        for line in ("first", "use v9Qx27LmZp41KdTr8"):
            await tui.send(line)
            await tui.idle()
        path = tui.runtime.project.folder / "history.json"
    assert "v9Qx27" not in path.read_text() and json.loads(path.read_text())["version"] == 1
    assert path.stat().st_mode & 0o077 == 0
    async with open_tui() as tui:
        await tui.press(*"draft", "up", "up", "up")
        assert tui.draft == "first"
        await tui.press("down", "down")
        assert tui.draft == "draft"
        await tui.press("ctrl+r")
        await tui.asked()
        await tui.send("fir")
        await tui.until(lambda: tui.draft == "first")


async def test_a_damaged_history_is_told_and_prompts_still_work(project):
    (project.folder / "history.json").write_text("{")
    async with open_tui() as tui:
        await tui.send("go")
        await tui.sees("damaged", "Done.")


async def test_commands_and_their_arguments_complete():
    async with open_tui() as tui:
        await tui.type("/qu")
        await tui.sees("/quit")
        await tui.press("ctrl+u", *"/them", "tab", *"hi", "tab")
        assert tui.draft == "/theme high-contrast "


async def test_a_file_completes_from_scattered_letters_and_is_attached(root):
    write_files(root, {"src/shopping cart.py": "TOTAL = 7\n", "src/other.py": ""})
    async with open_tui() as tui:
        await tui.press(*"see @shcrt", "enter")
        assert tui.draft == 'see @"src/shopping cart.py" '
        await tui.press("enter")
        await tui.idle()
        assert "TOTAL = 7" in tui.model.requests[0].messages[-1].attached


async def test_enter_sends_a_mention_that_is_already_whole(root):
    write_files(root, {"a.py": "", "a.pyi": ""})
    async with open_tui() as tui:
        await tui.send("see @a.py")
        await tui.idle()
        assert prompts(tui) == ["see @a.py"]


async def test_a_match_in_the_file_name_beats_one_spread_over_the_path():
    names = ["c/a/r/t.py", "cart/views.py", "src/deep/Cart.py", "src/minicart.py", "none.py"]
    assert await best_matches("cart", names) == [names[2], names[3], names[1], names[0]]
    assert await best_matches("[^]\\", ["[^]\\.txt", "b"]) == ["[^]\\.txt"]
