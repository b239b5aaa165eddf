import pytest

from safe_agent.core.settings import Settings
from tests.ui.terminal import open_tui

pytestmark = pytest.mark.usefixtures("root")


def colours(tui, kind):
    styles = [part.style for strip in tui.strips for part in strip if part.style]
    return {colour.name for style in styles if (colour := getattr(style, kind))}


async def test_a_theme_applies_at_once_to_the_whole_screen():
    async with open_tui() as tui:
        await tui.send("/theme light")
        await tui.until(lambda: colours(tui, "bgcolor") == {"#fbfbf9", "#eceef0"})
        await tui.send("/theme terminal")
        await tui.until(lambda: colours(tui, "bgcolor") == {"default"})


async def test_no_color_leaves_no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with open_tui(["# Title\n```python\nreturn 1\n```"]) as tui:
        await tui.send("go")
        await tui.sees("return 1")
        assert colours(tui, "color") | colours(tui, "bgcolor") == {"default"}


async def test_a_missing_theme_is_told_and_does_not_stop_the_start():
    settings = Settings()
    settings.ui.theme = "gone"
    async with open_tui(settings=settings) as tui:
        assert "There is no theme named 'gone'" in tui.text
