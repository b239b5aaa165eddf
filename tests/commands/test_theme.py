import pytest

from safe_agent.commands.registry import submit
from safe_agent.core.settings import load_settings
from safe_agent.core.themes import built_in_themes, load_theme, read_theme
from tests.support import write_files


def test_every_built_in_theme_sets_every_colour_itself():
    themes = built_in_themes()
    assert set(themes) == {"dark", "light", "high-contrast", "terminal"}
    for path in themes.values():
        assert all(f"\n{role} = " in path.read_text() for role in read_theme(path))


async def test_a_user_theme_is_offered_saved_and_filled_in_from_its_base(start_runtime):
    runtime = await start_runtime()
    home = runtime.project.home
    write_files(home.config, {"themes/Sea.toml": '\ufeffbase = "Light"\r\n\r\nAccent = "#00AAFF"\r\n'})
    assert "/theme sea" in [choice.line for choice in (await submit(runtime, "/theme")).choices]
    await submit(runtime, "/theme sea")
    assert load_settings(home.config_file).ui.theme == "sea"
    assert load_theme(home, "sea") == load_theme(home, "light") | {"accent": "#00aaff"}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('accent = "teal; }"', "`accent` must be"),
        ('acent = "red"', "no colour named `acent`"),
        ('base = "sea"', "`base` must be"),
        ("version = 2", "Upgrade"),
        ("accent = #fff", "line 1"),
    ],
)
async def test_a_broken_theme_is_explained_and_not_saved(start_runtime, text, told):
    runtime = await start_runtime()
    home = runtime.project.home
    write_files(home.config, {"themes/sea.toml": text})
    reply = await submit(runtime, "/theme sea")
    assert reply.failed and told in reply.text and "sea.toml" in reply.text
    assert load_settings(home.config_file).ui.theme == "dark"
