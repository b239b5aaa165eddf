from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.core.front_matter import parse_document

CLEAN = "---\nname: a\nmaxBytes: 5\ntools:\n  - read\n  - ls\nmatch:\n  pathIncludes: [x]\n---\nBody\n"


def parse(text):
    return parse_document(text.encode(), "a.md")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("  -", "-"),
        CLEAN.replace("name: a", "# note\nName : 'a' # note\nempty:"),
        CLEAN.replace("maxBytes", "max_bytes").replace("pathIncludes", "Path-Includes"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    document = parse(text)
    assert document.fields == {
        "name": "a",
        "maxbytes": "5",
        "tools": ["read", "ls"],
        "match": {"pathincludes": ["x"]},
    }
    assert document.body == "Body"


@pytest.mark.parametrize(
    "value",
    ["Use when: asked", "[file] [--all]", "[file]", "*.py", "@me", '"a" or "b"', "`x`: y", "no", "C# tips"],
)
def test_a_value_that_yaml_would_refuse_or_change_stays_text(value):
    document = parse(f"---\ndescription: {value}\ntools: [read]\n---\n")
    assert document.text("description") == value
    assert document.fields["tools"] == ["read"]


def test_long_values_may_span_lines():
    assert parse("---\na: >\n  one: 1\n  two\nb: x\n  y\n---\n").fields == {"a": "one: 1 two\n", "b": "x y"}


def test_examples_pasted_into_a_description_do_not_count_as_keys():
    examples = "".join(f"<example>\nuser: {words}\n</example>\n" for words in "ab")
    text = f"---\ndescription: Use it.\n{examples}model: m\n---\n"
    assert parse(text).fields["model"] == "m"


@pytest.mark.parametrize("text", ["# Title\n---\na: b\n---", "---\nA rule, then prose."])
def test_a_file_without_front_matter_is_all_body(text):
    assert (parse(text).fields, parse(text).body) == ({}, text)


def test_aliases_are_never_expanded():
    levels = "".join(f"  l{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
    assert len(parse(f"---\nx:\n  l0: &a0 [y]\n{levels}---\n").text("x")) < 3000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nname: a\nBody", "never ends"),
        ("---\ntools: read\nTools: bash\n---\n", "set twice"),
        (f"---\na: {'[' * 99}{']' * 99}\n---\n", "nested deeper"),
        (f"---\na: {'b' * 70_000}\n---\n", "longer than"),
    ],
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(UserError, match=f"a.md.*{cause}"):
        parse(text)


PIECES = st.sampled_from(
    ["a:", "key: ", "\n", "  ", "- ", "? ", "!!x ", "&b ", "*b", "---", "\\U", *"[]{}\"'|>#,%\t\0é"]
)


@given(st.lists(PIECES, max_size=20).map("".join))
def test_any_front_matter_gives_a_document_or_a_clear_error(header):
    with suppress(UserError):
        document = parse(f"---\nname: {header}\n---\nBody")
        assert document.body.endswith("Body")
        assert "\n" not in document.text("name")
