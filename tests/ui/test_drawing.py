import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from safe_agent.core.text import visible
from safe_agent.core.themes import built_in_themes, read_theme
from safe_agent.core.verdicts import Question
from safe_agent.ui.draw.code import diff_lines
from safe_agent.ui.draw.markdown import Document
from safe_agent.ui.draw.painter import Painter
from safe_agent.ui.draw.question import facts_lines

PAINT = Painter(read_theme(built_in_themes()["dark"]))
PIECES = [
    "# Title",
    "words *and* `code`",
    "- one",
    "  - inner",
    "1. first",
    "",
    "",
    "```py",
    "x = 1",
    "```",
    "> quote",
]
AWKWARD = st.lists(
    st.sampled_from([*"ab \t\n\r[/]=\\漢😀\x1b\x9b\u202e\u200b\u0301\xa0", "word" * 9]), max_size=80
)


def plain(lines):
    return "\n".join(line.text.rstrip() for line in lines)


@settings(max_examples=150)
@given(AWKWARD.map("".join), st.integers(10, 80))
def test_every_character_of_a_command_is_on_screen(command, width):
    lines = facts_lines(PAINT, width, Question("?", command, caller="model"))
    shown = "".join(line.crop(0, width).text for line in lines).replace("↳", "")
    assert "".join(shown.split()) == "".join(visible(command).split())


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("\n".join), st.integers(1, 9))
def test_a_streamed_reply_ends_up_like_one_that_came_whole(text, step):
    streamed = Document(PAINT, 40)
    for end in range(0, len(text), step):
        streamed.lines(text[:end], growing=True)
    assert plain(streamed.lines(text)) == plain(Document(PAINT, 40).lines(text))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("[docs](https://example.org/a)", "docs (https://example.org/a)"),
        ("![logo](https://example.org/a.png)", "logo (https://example.org/a.png)"),
        ("<https://example.org>", "https://example.org"),
        ("<!-- note --> List<T>", "<!-- note --> List<T>"),
        ("[x]: https://example.org", "[x]: https://example.org"),
        ("a &#x202e; \x1b[31m [/b]", r"a \u202e \x1b[31m [/b]"),
    ],
)
def test_markdown_hides_nothing_and_links_nothing(source, shown):
    lines = Document(PAINT, 80).lines(source)
    assert plain(lines) == shown
    assert not any(part.style and part.style.link for line in lines for part in line)


def test_code_is_highlighted():
    (line,) = Document(PAINT, 80).lines("```python\nreturn x\n```")
    assert [part.text for part in line if part.style == PAINT.console.get_style("keyword")] == ["return"]


def test_a_removed_line_that_looks_like_a_header_is_shown():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +7,2 @@\n keep\n--- comment\n+++ added\n"
    assert plain(diff_lines(PAINT, 40, diff)) == "   7   keep\n   8 - -- comment\n   8 + ++ added"


def test_carriage_returns_show_only_where_line_ends_differ():
    assert plain(diff_lines(PAINT, 40, "@@ -1 +1 @@\n-a\r\n+b\r\n", numbered=False)) == "- a\n+ b"
    assert plain(diff_lines(PAINT, 40, "@@ -1 +1 @@\n-a\n+a\r\n", numbered=False)) == "- a\n+ a\\r"


@pytest.mark.parametrize(
    "block",
    [
        "some **bold** words " * 500,
        "a plain line\n" * 800,
        "| a | b |\n|---|---|\n" + "| one | two |\n" * 600,
        "- top\n" + "  - inner item\n" * 600,
    ],
    ids=["paragraph", "lines", "table", "nested"],
)
def test_a_huge_block_streams_a_piece_at_a_time_and_ends_up_exact(block, monkeypatch):
    streamed, drawn = Document(PAINT, 60), []
    draw = streamed._draw
    monkeypatch.setattr(streamed, "_draw", lambda source: drawn.append(len(source)) or draw(source))
    for end in range(0, len(block), 500):
        streamed.lines(block[:end], growing=True)
    whole = plain(Document(PAINT, 60).lines(block))
    assert plain(streamed.lines(block, growing=True)).split() == whole.split()
    assert max(drawn) < len(block) / 3
    text = f"{block}\n\n# End\nof it"
    assert plain(streamed.lines(text)) == plain(Document(PAINT, 60).lines(text))


def test_a_small_change_is_marked_within_its_line_and_a_rewritten_line_is_not():
    diff = "@@ -1,2 +1,2 @@\n-f(seq, 1, n)\n-old words\n+f(seq, 20, n)\n+something else"
    parts = (part for line in diff_lines(PAINT, 40, diff) for part in line)
    assert [part.text for part in parts if part.style and part.style.reverse] == ["1", "20"]
