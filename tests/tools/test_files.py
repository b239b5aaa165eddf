import os

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from safe_agent.core.errors import UserError
from safe_agent.core.verdicts import Answer
from safe_agent.tools.edit import replace_span
from tests.support import call, write_files

SECRET = "DB_PASSWORD=canary-5b1f0e77c2\n"


@pytest.fixture
async def agent(start_runtime):
    return await start_runtime("auto")


async def test_a_long_file_is_read_in_pages_that_add_up(root, agent):
    write_files(root, {"long.txt": "".join(f"line {n}\n" for n in range(1, 2501))})
    first = await call(agent, "read", path="long.txt")
    rest = await call(agent, "read", path="long.txt", offset=2001)
    assert first.text.endswith("line 2000\n[Lines 1-2000 of 2500. Go on with offset=2001.]")
    assert rest.text.splitlines() == [f"line {n}" for n in range(2001, 2501)]


async def test_one_huge_line_is_cut_and_says_how_to_get_more(root, agent):
    write_files(root, {"min.js": "a b " * 500_000})
    result = await call(agent, "read", path="min.js")
    assert len(result.text) < 3000
    assert "limit=1" in result.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "missing"}, "does not exist"),
        ({"path": "."}, "is a folder"),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "binary"}, "binary"),
        ({"path": "text", "offset": 9}, "past the end"),
        ({"path": "text", "offset": -1}, "negative"),
        ({"path": "a\0b"}, "NUL"),
        ({"file": "text"}, "Bad arguments for read(path, offset, limit)"),
    ],
)
async def test_a_bad_read_names_its_cause(root, agent, arguments, message):
    write_files(root, {"binary": b"\0\1", "text": "one\n"})
    os.mkfifo(root / "pipe")
    result = await call(agent, "read", **arguments)
    assert result.status == "error"
    assert message in result.text


async def test_numbers_as_strings_and_nulls_are_understood(root, agent):
    write_files(root, {"text": "one\ntwo\n"})
    assert (await call(agent, "read", path="text", offset="2", limit=None)).text == "two"


async def test_an_image_is_read_as_an_image(root, agent):
    write_files(root, {"Shot.PNG": b"\x89PNG\r\n\x1a\n\0\0"})
    assert (await call(agent, "read", path="Shot.PNG")).images[0].media_type == "image/png"


async def test_no_file_tool_shows_a_secret(root, start_runtime):
    write_files(root, {".env": SECRET, ".env.example": "DB_PASSWORD=change-me\n"})
    (root / "innocent.txt").symlink_to(".env")
    agent = await start_runtime("yolo")
    direct = [await call(agent, "read", path=name) for name in (".env", "innocent.txt", "x/../.env")]
    direct.append(await call(agent, "grep", pattern="DB", path=".env"))
    direct.append(await call(agent, "edit", path=".env", old_text="DB", new_text="X"))
    assert {result.status for result in direct} == {"denied"}
    for glob in ("", ".env*", "*"):
        found = await call(agent, "grep", pattern="DB_PASSWORD", glob=glob)
        assert found.text == ".env.example:1:DB_PASSWORD=change-me"


async def test_a_link_swapped_while_the_user_decides_leads_nowhere_new(
    root, tmp_path, start_runtime, listener
):
    write_files(tmp_path, {"outside/notes.txt": "notes", "project/.env": SECRET})

    async def swap_then_approve(question):
        (tmp_path / "outside/notes.txt").unlink()
        (tmp_path / "outside/notes.txt").symlink_to(root / ".env")
        return Answer(True)

    listener.ask = swap_then_approve
    result = await call(await start_runtime(), "read", path=str(tmp_path / "outside/notes.txt"))
    assert result.status == "error"
    assert "DB_PASSWORD" not in result.text


async def test_grep_leaves_out_what_a_read_rule_restricts(root, start_runtime):
    rules = '{"permissions": {"ask": ["Read(hr/**)"], "deny": ["Read(legal/**)"]}}'
    write_files(
        root, {"hr/a": "needle", "legal/b": "needle", "c": "needle", ".agents/permissions.json": rules}
    )
    assert (await call(await start_runtime(), "grep", pattern="needle")).text == "c:1:needle"


async def test_searches_skip_ignored_files_and_bound_their_output(root, agent):
    write_files(root, {".gitignore": "out/\n", "out/a.py": "x", "src/deep/b.py": "x\n" * 300, "-c.py": "-y"})
    assert (await call(agent, "find", pattern="*.py")).text == "-c.py\nsrc/deep/b.py"
    assert (await call(agent, "find", pattern="**/b.*", path="src")).text == "src/deep/b.py"
    assert (await call(agent, "grep", pattern="-y")).text == "-c.py:1:-y"
    assert (await call(agent, "ls")).text == "-c.py\n.gitignore\nout/\nsrc/"
    many = (await call(agent, "grep", pattern="x")).text.splitlines()
    assert (len(many), many[0]) == (201, "src/deep/b.py:1:x")
    assert "There are more" in many[-1]
    assert "regex parse error" in (await call(agent, "grep", pattern="(")).text


async def test_a_ripgrep_planted_in_the_project_is_not_run(root, agent, monkeypatch):
    write_files(root, {"bin/rg": "#!/bin/sh\ntouch planted\n", "a": "needle"})
    (root / "bin/rg").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/bin:bin:{os.environ['PATH']}")
    assert (await call(agent, "grep", pattern="needle")).text == "a:1:needle"
    assert not (root / "planted").exists()


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"\xef\xbb\xbfone\r\ntwo\r\n", "one\n", "1\n1b\n", b"\xef\xbb\xbf1\r\n1b\r\ntwo\r\n"),
        (b"one\r\ntwo\r\n", "one", "1\n1b", b"1\r\n1b\r\ntwo\r\n"),
        (b"one\r\ntwo\r\n", "\ntwo", "\n2", b"one\r\n2\r\n"),
        (b"a\r\nb\r\nc\nd\n\r\n", "c\nd", "C\nD", b"a\r\nb\r\nC\nD\n\r\n"),
        (b"caf\xe9 = 1\n", "= 1", "= 2", b"caf\xe9 = 2\n"),
        (b"if x:\n\ta()\n", "if x:\n    a()", "if x:\n    if y:\n        a()", b"if x:\n\tif y:\n\t\ta()\n"),
        (b"a.b", ".", "\\1", b"a\\1b"),
    ],
)
async def test_an_edit_changes_only_the_matched_span(root, agent, before, old, new, after):
    write_files(root, {"file": before})
    assert (await call(agent, "edit", path="file", old_text=old, new_text=new)).status == "ok"
    assert (root / "file").read_bytes() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "message"),
    [
        (b"x\nx\n", "x", "y", "more than once"),
        (b"aaa", "aa", "b", "more than once"),
        (b"def f():\n\treturn 1\n", "def f():\n   return 1", "y", "\\treturn 1"),
        (b"caf\xe9 = 1\n", "1", "ü", "not UTF-8"),
        (b"x", "", "y", "Use write"),
    ],
)
async def test_a_failed_edit_says_why_and_changes_nothing(root, agent, before, old, new, message):
    write_files(root, {"file": before})
    assert message in (await call(agent, "edit", path="file", old_text=old, new_text=new)).text
    assert (root / "file").read_bytes() == before


async def test_an_edit_through_a_link_keeps_the_link_and_the_mode(root, agent):
    write_files(root, {"real.sh": "echo a\n", "AGENTS.md": "Be kind.\n"})
    (root / "real.sh").chmod(0o755)
    (root / "link").symlink_to("real.sh")
    (root / "notes").symlink_to("AGENTS.md")
    await call(agent, "edit", path="link", old_text="a", new_text="b")
    assert (root / "link").is_symlink()
    assert ((root / "real.sh").read_text(), (root / "real.sh").stat().st_mode & 0o777) == ("echo b\n", 0o755)
    assert (await call(agent, "edit", path="notes", old_text="kind", new_text="rude")).status == "denied"


async def test_write_keeps_the_files_conventions(root, agent):
    write_files(root, {"file": b"\xef\xbb\xbfa\r\n"})
    await call(agent, "write", path="file", content="b\nc\n")
    assert (root / "file").read_bytes() == b"\xef\xbb\xbfb\r\nc\r\n"


async def test_write_does_not_replace_what_the_user_saved_since_the_read(root, agent):
    write_files(root, {"file": "old\n"})
    await call(agent, "read", path="file")
    (root / "file").write_text("the user's\n")
    assert "changed since you read it" in (await call(agent, "write", path="file", content="new\n")).text
    await call(agent, "read", path="file")
    assert (await call(agent, "write", path="file", content="new\n")).status == "ok"


async def test_a_redacted_value_survives_a_rewrite(root, start_runtime):
    write_files(root, {".env": SECRET, "config.py": "KEY = 'canary-5b1f0e77c2'\nN = 1\n"})
    agent = await start_runtime("auto")
    seen = (await call(agent, "read", path="config.py")).text
    assert "canary" not in seen
    await call(agent, "write", path="config.py", content=seen.replace("N = 1", "N = 2") + "\n")
    assert (root / "config.py").read_text() == "KEY = 'canary-5b1f0e77c2'\nN = 2\n"


PIECE = st.text("ab \t\n.\\é", max_size=12)


@given(PIECE, PIECE, PIECE, PIECE, st.booleans())
def test_an_edit_is_a_splice_whatever_the_line_ends(head, middle, tail, new, crlf):
    def saved(text):
        return text.replace("\n", "\r\n") if crlf else text

    old = f"<{middle}>"
    assert replace_span(saved(f"\n{head}{old}{tail}"), old, new) == saved(f"\n{head}{new}{tail}")


@given(PIECE, PIECE)
def test_an_edit_that_matches_nothing_is_an_error(text, old):
    assume(old.strip() and "".join(old.split()) not in "".join(text.split()))
    with pytest.raises(UserError, match="not found"):
        replace_span(text, old, "new")
