"""The manual's links lead somewhere, its settings load, and it names every command."""

import re
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from safe_agent.cli.arguments import SUBCOMMANDS, build_parser
from safe_agent.commands.registry import commands
from safe_agent.core.settings import parse_settings
from safe_agent.core.themes import read_theme
from safe_agent.ui.editor.completion import OWN_COMMANDS

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("js-default").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    found = tokens(page)
    headings = (found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [link for child in inline if (link := child.attrs.get("href") or child.attrs.get("src"))]


@every_page
def test_relative_links_lead_to_a_file_and_a_heading(page):
    def works(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if "://" not in link and not works(link)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_toml_examples_load_as_settings_or_as_a_theme(tmp_path):
    examples = [(page, token.content) for page in PAGES for token in tokens(page) if token.info == "toml"]
    assert examples
    for page, example in examples:
        if "base" in tomllib.loads(example):
            (tmp_path / "theme.toml").write_text(example, encoding="utf-8")
            read_theme(tmp_path / "theme.toml")
        else:
            parse_settings(example.encode(), page)


async def test_every_command_and_option_is_named(start_runtime):
    text = (REPOSITORY / "docs" / "commands.md").read_text(encoding="utf-8")
    slashes = [f"/{name}" for name in (*commands(await start_runtime()), *OWN_COMMANDS)]
    actions = (action for name in ("", *SUBCOMMANDS) for action in build_parser(name)._actions)
    options = [action.option_strings[-1] for action in actions if action.option_strings]
    assert {*slashes, *options, *SUBCOMMANDS} - set(re.findall(r"/?[\w-]+", text)) == set()
