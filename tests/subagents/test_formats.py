from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.subagents.formats import parse_profile, parse_spec
from safe_agent.subagents.spec import READ_ONLY_TOOLS

PATH = Path("auditor.md")


def spec(header, body="Audit the code."):
    return parse_spec(f"---\ndescription: Audits\n{header}\n---\n{body}\n".encode(), PATH)


@pytest.mark.parametrize(
    "written",
    [
        b"---\nname: auditor\ndescription: Audits\ntools: read, grep\n---\nAudit the code.",
        b"\xef\xbb\xbf---\r\nName: Auditor\r\ndescription: Audits\r\ntools:\r\n- Read\r\n- Grep\r\n---\r\nAudit the code.\r\n",  # noqa: E501
        b"\n---\ndescription: >\n  Audits\ntools: [grep, 'read']\n\n---\n\nAudit the code.\n\n",
        b"---\ndescription: 'Audits'\ntools: Read Grep\nmodel: inherit\ncolor: red\n---\nAudit the code.",
    ],
)
def test_a_spec_means_the_same_however_it_was_saved(written):
    assert parse_spec(written, PATH) == spec("name: auditor\ntools: [read, grep]")


def test_a_claude_code_spec_keeps_its_read_only_tools_and_names_the_rest():
    parsed = spec("tools: Read, Glob, Edit, Bash(git diff:*), Grep(src/**)\nmodel: sonnet")
    assert (parsed.tools, parsed.model) == (("read", "find"), "")
    assert "Edit, Bash(git diff:*), Grep(src/**)" in parsed.notes[0]
    assert "sonnet" in parsed.notes[1]


def test_a_title_becomes_a_name_that_can_be_typed():
    assert spec("name: C# Code Auditor").name == "c-code-auditor"


@pytest.mark.parametrize(
    ("header", "tools"),
    [("", READ_ONLY_TOOLS), ("tools: []", ()), ("disallowedTools: Grep, Write", ("read", "find", "ls"))],
)
def test_tools_default_to_all_that_only_read(header, tools):
    assert spec(header).tools == tools


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (b"Just a prompt.", "no front matter"),
        (b"---\nname: a\n---\nPrompt.", "`description`: missing"),
        (b"---\ndescription: d\n---\n", "no prompt"),
        (b"---\ndescription: d\nname: ???\n---\nPrompt.", "`name`"),
        (b"---\ndescription: d\nthinking: hard\n---\nPrompt.", "`thinking`"),
        (b"---\ndescription: d\ntools:\n  write: false\n---\nPrompt.", "`tools`"),
        (b"---\ndescription: d\nPrompt.", "never ends"),
        (b"\xff\xfe-\x00", "UTF-8"),
    ],
)
def test_a_broken_spec_is_named_with_its_cause(written, cause):
    with pytest.raises(UserError, match=f"auditor.md.*{cause}"):
        parse_spec(written, PATH)


def test_a_profile_cannot_widen_tools():
    with pytest.raises(UserError, match="cannot set `tools`"):
        parse_profile(b"---\nmodel: openai/small\ntools: bash\n---\n", PATH)


KEYS = st.sampled_from(["name", "tools", "disallowedTools", "model", "thinking", "profile", "diff"])
VALUES = st.lists(
    st.sampled_from(["Read", "Bash", "*", ",", " ", "[", "]", "(", ")", "\n- ", ": ", "/"])
).map("".join)


@given(st.dictionaries(KEYS, VALUES))
def test_no_front_matter_crashes_the_parser_or_grants_more_than_reading(fields):
    try:
        parsed = spec("\n".join(f"{key}: {value}" for key, value in fields.items()))
    except UserError as error:
        assert "auditor.md" in str(error)
    else:
        assert set(parsed.tools) <= set(READ_ONLY_TOOLS)
