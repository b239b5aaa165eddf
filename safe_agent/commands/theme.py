"""`/theme`: choose the TUI's colours."""

from safe_agent.agent.runtime import Runtime
from safe_agent.commands.base import Choice, Command, Reply
from safe_agent.core.settings import save_settings
from safe_agent.core.themes import load_theme, theme_files


async def _theme(runtime: Runtime, name: str) -> Reply:
    home, settings = runtime.project.home, runtime.project.settings.ui
    if not name:
        choices = [
            Choice(name, f"/theme {name}", "current" if name == settings.theme else "")
            for name in theme_files(home)
        ]
        return Reply("Choose a theme", choices=choices)
    name = name.lower()
    load_theme(home, name)  # a broken theme is never saved
    save_settings(home.config_file, "ui", theme=name)
    settings.theme = name
    runtime.state.changed()
    return Reply(f"The theme is now {name}.")


def _names(runtime: Runtime, typed: str) -> list[str]:
    return list(theme_files(runtime.project.home))


COMMANDS = [Command("theme", "[NAME]", "Choose the colours", _theme, _names, while_busy=True)]
