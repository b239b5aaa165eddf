"""Theme files: where they are and what they hold. `/theme` and the TUI both read them."""

import re
import tomllib
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.storage import Home, decode, read_limited

VERSION = 1
DEFAULT = "dark"

Colours = dict[str, str]  # by role, such as "accent"

_COLOUR = r"#[0-9a-f]{6}|default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)"


def built_in_themes() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    installed = package / "themes"
    return _files_in(installed if installed.is_dir() else package.parent / "themes")


def theme_files(home: Home) -> dict[str, Path]:
    """By name. A user's theme replaces a built-in one of the same name."""
    return built_in_themes() | _files_in(home.config / "themes")


def load_theme(home: Home, name: str) -> Colours:
    files = theme_files(home)
    if name.lower() not in files:
        raise UserError(f"There is no theme named {name!r}. Use one of: {', '.join(files)}.")
    return read_theme(files[name.lower()])


def read_theme(path: Path) -> Colours:
    """Every colour of the theme. Those that the file leaves out come from its built-in `base`."""
    written = _table(path)
    bases = built_in_themes()
    base = written.pop("base", DEFAULT)
    if base not in bases:
        raise UserError(f"{path}: `base` must be one of: {', '.join(bases)}.")
    colours = written if path == bases[base] else _table(bases[base])
    for role, colour in written.items():
        if role not in colours:
            raise UserError(f"{path}: there is no colour named `{role}`. Use: {', '.join(colours)}.")
        if not re.fullmatch(_COLOUR, colour):
            raise UserError(f'{path}: `{role}` must be like "#1a2b3c", "red", "bright_red" or "default".')
    return colours | written


def _table(path: Path) -> dict[str, str]:
    try:
        table = tomllib.loads(decode(read_limited(path), path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: {error}.") from error
    written = {key.lower(): str(value).strip().lower() for key, value in table.items()}
    if written.pop("version", str(VERSION)) != str(VERSION):
        raise UserError(f"{path} is not a version {VERSION} theme. Upgrade safe-agent to use it.")
    return written


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))}
