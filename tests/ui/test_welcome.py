import pytest

from safe_agent.core.settings import load_settings
from tests.loopback_model import LoopbackModel
from tests.ui.terminal import open_tui

pytestmark = pytest.mark.usefixtures("root")


async def test_a_newcomer_gets_to_a_working_local_model_and_the_waiting_prompt_runs():
    with LoopbackModel(lambda request: "Pong") as server:
        async with open_tui(None, wait=False) as tui:
            tui.app.session.send("ping")
            await tui.sees("Choose a model", "Ollama", "Anthropic")
            await tui.send("studio")
            await tui.sees("Address of LM Studio")
            await tui.press("ctrl+u", *server.flags()[-1], "enter")
            await tui.sees("Which model?")
            await tui.press("enter")
            await tui.sees("is saved as your model", "Pong")
            assert load_settings(tui.runtime.project.home.config_file).model.name.startswith("lm_studio/")


async def test_a_key_is_never_on_screen_and_escape_goes_back():
    async with open_tui(None, wait=False) as tui:
        await tui.sees("Choose a model")
        await tui.send("anthropic")
        await tui.sees("Key for Anthropic")
        await tui.paste("not-a-real-key")
        await tui.sees("•" * 14)
        assert "not-a-real-key" not in tui.text
        await tui.press("escape")
        await tui.sees("Choose a model")
        await tui.press("escape")
        await tui.sees("ANTHROPIC_API_KEY")
        await tui.idle()
        await tui.send("hello")
        await tui.sees("There is no model to send this to", "› hello")
        await tui.press("ctrl+u", *"/setup", "enter")
        await tui.sees("Choose a model")


@pytest.mark.skipif("sys.platform != 'linux'")
async def test_a_missing_sandbox_is_told_with_its_fix_and_can_be_checked_again(monkeypatch, tmp_path):
    with monkeypatch.context() as without_programs:
        without_programs.setenv("PATH", str(tmp_path / "nothing"))
        async with open_tui(wait=False) as tui:
            await tui.sees("The sandbox does not work here", "bubblewrap", "sandbox: none")
            without_programs.undo()
            await tui.send("again")
            await tui.sees("sandbox: bubblewrap")
