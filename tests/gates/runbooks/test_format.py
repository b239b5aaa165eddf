"""A runbook's front matter, and what it matches."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.gates.runbooks.front_matter import parse_runbook
from safe_agent.gates.runbooks.matching import Matcher
from safe_agent.gates.runbooks.runbook import Runbook

PATH = Path("deploy.md")
DEPLOY = Runbook(
    "deploy", "deploy.md", "tool_result", "", ("bash",), ("kubectl apply", "helm"), max_bytes=900
)


def parsed(header):
    return parse_runbook(f"---\n{header}\n---\nBody\n".encode(), PATH)


@pytest.mark.parametrize(
    "header",
    [
        "id: deploy\ntools: [bash]\nmaxBytes: 900\nmatch:\n  commandIncludes: [kubectl apply, helm]",
        "Tools:\n- Bash\nmax_bytes: '900'\nMatch:\n\tcommand_includes:\n\t- kubectl apply\n\t- helm",
        "tags: [ops, tool:bash]\nmaxBytes: 900\nmatch.commandIncludes: kubectl apply, helm",
        "tags:\n- tool: bash\ninjection: Tool-Result\nmaxBytes: 900\ncommandIncludes: kubectl apply, helm",
    ],
)
def test_a_runbook_means_the_same_however_it_was_written_and_saved(header):
    windows = f"\ufeff---\n{header}\n---\nBody\n".replace("\n", "\r\n").encode()
    assert parsed(header) == parse_runbook(windows, PATH) == DEPLOY


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("tools: bash\nmatch:\n  commandInclude: helm", "match.commandinclude"),
        ("tools: bash\nmatch: helm", "match"),
        ("tools: bash\npriority: high", "priority"),
        ("tools: bash\nmaxBytes: -1", "maxbytes"),
        ("injection: before", "which calls"),
        ('id: a"b\ntools: bash', "id"),
    ],
)
def test_a_broken_runbook_is_named_with_its_cause(header, cause):
    with pytest.raises(UserError, match=f"deploy.md.*{cause}"):
        parsed(header)


def test_without_injection_or_match_a_runbook_is_only_listed():
    assert parsed("tags: tool:bash").injection == "preload"


@pytest.mark.parametrize(
    ("tool", "command", "matches"),
    [
        ("bash", "cd ops && KUBECTL \\\n   apply -f x", True),
        ("bash", "kubectl get pods \udcff", False),
        ("job", "helm", False),
    ],
)
def test_a_command_matches_whatever_its_case_and_spacing(tool, command, matches):
    assert bool(Matcher([DEPLOY]).matches(tool, [command], [])) == matches


WORDS = st.text("ab.*(é", min_size=1, max_size=4)


@given(st.lists(st.lists(WORDS, min_size=1)), st.lists(WORDS).map("".join))
def test_matching_agrees_with_a_plain_search(needles, command):
    runbooks = [Runbook(str(at), "", "before", commands=tuple(own)) for at, own in enumerate(needles)]
    expected = [runbook for runbook in runbooks if any(needle in command for needle in runbook.commands)]
    assert Matcher(runbooks).matches("bash", [command], []) == expected


KEYS = st.sampled_from(["id", "tools", "tags", "injection", "priority", "match", "commandIncludes"])
PIECES = st.sampled_from(["bash", "tool:", "before", "1", ",", " ", "[", "]", "\n  - ", "\n  pathIncludes: "])


@given(st.dictionaries(KEYS, st.lists(PIECES).map("".join)))
def test_no_front_matter_crashes_the_parser(fields):
    try:
        runbook = parsed("\n".join(f"{key}: {value}" for key, value in fields.items()))
    except UserError as error:
        assert "deploy.md" in str(error)
    else:
        assert runbook is None or all(runbook.commands + runbook.paths)
