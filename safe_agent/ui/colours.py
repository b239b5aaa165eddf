"""Putting the theme that the settings name into effect."""

import os

from textual.theme import Theme

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.themes import DEFAULT, Colours, built_in_themes, load_theme, read_theme


def chosen_colours(project: Project) -> tuple[Colours, str]:
    """The colours, and what is wrong with the theme if they are the default ones in its place."""
    if os.environ.get("NO_COLOR"):
        return dict.fromkeys(read_theme(built_in_themes()[DEFAULT]), "default"), ""
    try:
        return load_theme(project.home, project.settings.ui.theme), ""
    except UserError as error:
        return read_theme(built_in_themes()[DEFAULT]), str(error)


def textual_theme(name: str, colours: Colours) -> Theme:
    """For the little that Textual draws itself: the background and the editor."""
    css = {role: colour if colour.startswith("#") else f"ansi_{colour}" for role, colour in colours.items()}
    variables = {
        "muted": css["muted"],
        "muted-style": "dim" if colours["muted"] == "default" else "none",
        "ansi-background": css["background"],
        "ansi-foreground": css["foreground"],
    }
    foreground, background = css["foreground"], css["background"]
    return Theme(
        name, css["accent"], foreground=foreground, background=background, variables=variables, ansi=True
    )
