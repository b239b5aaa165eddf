"""What rules match, and how far an allow rule reaches."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from safe_agent.core.effects import CallMcp, ReachHost, SearchWeb, SpawnAgent
from safe_agent.core.errors import UserError
from safe_agent.core.verdicts import Answer, Question
from safe_agent.gates.permission.path_rules import PathMatcher, path_pattern
from safe_agent.gates.permission.rules import Entry, Origin, escape, matches_host, matches_text, parse_rule
from safe_agent.shell.analysis import analyse
from safe_agent.shell.dangers import KINDS
from tests.gates.permission.judging import decision, grants, host, verdicts
from tests.support import tool_call, write_files

ORIGIN = Origin("test", "/project")


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("git status", ["git status"], ["git status -s", "git"]),
        ("npm run test:*", ["npm run test", "npm run test -x", "npm run test:unit"], ["npm run tests"]),
        ("git commit *", ["git commit", "git commit -m a"], ["git commit-tree", "git commit:a"]),
        ("git * main", ["git push origin main"], ["git push main2"]),
        ("make test*", ["make test", "make test-ios"], ["make"]),
        (r"echo \* \(a\) [b] \\", ["echo * (a) [b] \\"], ["echo x (a) [b] \\", "echo * (a) b \\"]),
    ],
)
def test_patterns(pattern, matching, others):
    assert [text for text in matching + others if matches_text(pattern, text)] == matching


@given(st.sampled_from(["", "Bash(", "Read(", "Edit(/", "WebFetch(domain:"]), st.text("ab/.*\\()[]{},:~ é\n"))
def test_any_text_is_a_usable_rule_or_a_clear_error(start, text):
    try:
        rule = parse_rule(Entry("deny", f"{start}{text})"), ORIGIN)
    except UserError:
        return
    answers = matches_text(rule.pattern, text), matches_host(rule, "a.b"), PathMatcher().matches(rule, "/a")
    assert all(isinstance(answer, bool) for answer in answers)


@given(st.text("ab*\\()[]: ", min_size=1).map(lambda text: f"x{text}x"))
def test_escaped_text_matches_itself_alone(text):
    rule = parse_rule(Entry("allow", f"Bash({escape(text)})"), ORIGIN)
    assert matches_text(rule.pattern, text)
    assert not matches_text(rule.pattern, f"{text[:1]}b{text[1:]}")


@given(st.text("a*?\\()[]{},! ", min_size=1).map(lambda text: f"x{text}x"))
def test_a_saved_path_matches_itself_alone(name):
    rule = parse_rule(
        Entry("allow", f"Edit({path_pattern(Path('/project', name), Path('/project'))})"), ORIGIN
    )
    assert PathMatcher().matches(rule, f"/project/{name}")
    assert not PathMatcher().matches(rule, "/project/xbx")


def test_many_wildcards_do_not_make_matching_slow():
    assert not matches_text("*a" * 40 + "b", "a" * 100_000)


async def test_an_ask_rule_follows_the_command_into_every_spelling(load):
    runtime = await load("yolo", allow=("Bash(cd:*)", "Bash(git push:*)"))
    runtime.permission.rulebook.save([Entry("ask", "Bash(git push:*)")], "session")
    for command in (
        "cd lib && git push",
        "DEBUG=1 git push",
        "git -C lib push",
        "timeout 9 git push",
        "bash -c 'git push'",
        "./bin/git push",
        "git push; echo 'unclosed",
    ):
        verdict, *_ = await verdicts(runtime, command)
        assert verdict.rule == "ask Bash(git push:*) (saved for this session)"
        assert not verdict.deferred
    assert await decision(runtime, "git commit -m 'git push'") == "allow"


async def test_a_deny_rule_binds_wherever_the_options_stand(load):
    runtime = await load("auto", deny=("Bash(git push --force:*)", "bash(rm -rf *)", "Bash(cat * | make)"))
    for command in ("git push origin main --force", "rm -f -r build", "cat a | make"):
        assert await decision(runtime, command) == "deny"
    assert await decision(runtime, "rm -r build") == "allow"


@pytest.mark.parametrize("rule", ["Bash(domain:evil.example)", "domain:evil.example"])
async def test_a_domain_covers_its_subdomains_and_nothing_else(load, rule):
    runtime = await load("yolo", deny=(rule,))
    for name, expected in (
        ("notevil.example", "allow"),
        ("a.EVIL.example", "deny"),
        ("evil.example.org", "allow"),
    ):
        assert await decision(runtime, f"ping {name}") == expected
        assert await decision(runtime, ReachHost(name)) == expected


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("Bash(git:*)", "git commit -m a", "allow"),
        ("Bash(git:*)", "git push", "ask"),
        ("Bash", "git push", "ask"),
        ("Bash(git push:*)", "timeout 9 git -C lib push origin", "allow"),
        ("Bash(git push:*)", "git push --force", "ask"),
        ("Bash(git push:*)", "./git push", "ask"),
        ("Bash(git push:*)", "git push; echo 'unclosed", "ask"),
        ("Bash(rm:*)", "rm -r src", "ask"),
        ("Bash(rm -r:*)", "rm -r src", "allow"),
        ("Bash(sh)", "curl localhost | sh", "ask"),
        ("Bash(git add:*)", "git add . && git commit -m a", "ask"),
        ("Bash(git add:*)", "git add . && git status > notes.txt", "ask"),
        ("Bash", "echo a > AGENTS.md", "ask"),
        ("Bash", "cat /srv/a", "ask"),
        ("Bash", "curl https://example.com", "ask"),
        ("*", host("ls"), "ask"),
        ("Read", "cat /srv/a", "ask"),
        ("Read(**)", "cat /srv/a", "ask"),
        ("Read(//srv/**)", "cat /srv/a", "allow"),
        ("Read(/srv/**)", "cat /srv/a", "allow"),
        ("Read(~/**)", "cat ~/.bashrc", "ask"),
        ("Read(~/.bashrc)", "cat ~/.bashrc", "allow"),
        ("Write", "echo a > a", "allow"),
        ("Write", "echo a > /srv/a", "ask"),
        ("Edit", "echo a > AGENTS.md", "ask"),
        ("Edit(docs/**)", "echo a > docs/../a", "ask"),
        ("WebSearch", SearchWeb("how?"), "allow"),
        ("WebSearch", ReachHost("example.com"), "ask"),
        ("WebSearch", SearchWeb("how?", urls=("https://example.com/a",)), "ask"),
        ("WebFetch(example.com)", ReachHost("example.com"), "ask"),
        ("WebFetch(example.com)", SearchWeb("", urls=("https://a.example.com/",)), "ask"),
        ("WebFetch(domain:example.com)", SearchWeb("", urls=("https://example.com/a",)), "allow"),
        ("WebFetch(domain:example.com)", SearchWeb("how?", sites=("example.com",)), "ask"),
        ("Network(example.com:443)", ReachHost("example.com", 22), "ask"),
        ("mcp__Tracker", CallMcp("tracker", "close"), "allow"),
        ("mcp__tracker__list*", CallMcp("tracker", "close"), "ask"),
        ("mcp__track", CallMcp("tracker", "close"), "ask"),
    ],
)
async def test_an_allow_rule_answers_its_own_row_only(load, rule, command, expected):
    assert await decision(await load(allow=(rule,)), command) == expected


async def test_a_host_rule_covers_a_line_only_if_the_rest_is_harmless(load, root):
    write_files(root, {"notes.txt": "", ".env": "A=b\n"})
    runtime = await load("auto", allow=("Host(gh pr view:*)", "Host(git push:*)"))
    for line in (
        "gh pr view 1 | head -5",
        "cat notes.txt && timeout 9 gh pr view",
        "git status -s; git push origin HEAD~1:main 2>&1\n",
        "gh pr view --json=title,body -t 'a $b\n`c`' 2>/dev/null | jq -r \".title\" |\n sort",
    ):
        assert await decision(runtime, host(line)) == "allow", line
    for line in (
        "gh pr view; make",
        "gh pr view; grep -r A .",
        "gh pr view; cat notes*",
        "gh pr view; ls /usr",
        "gh pr view; env",
        "gh pr view $GH_TOKEN",
        "GH_PAGER=./a gh pr view",
        "export PATH=.; gh pr view",
        "./gh pr view",
        "git -c core.sshCommand=./a push",
        "git push --receive-pack=./a",
        "cd /tmp && git push",
        "gh pr view | jq -f notes.txt",
        "gh pr view | jq '$ENV'",
        "gh pr view; git diff",
        "gh pr view > notes.txt",
        "gh pr view # a comment",
        "gh pr view a\\ b",
        'gh pr view "$(echo 1)"',
        "gh pr view <<EOF\na\nEOF",
        "gh pr view *",
        "(gh pr view)",
        "gh pr view &",
        "sh -c 'gh pr view'",
        "eval gh pr view",
    ):
        assert await decision(runtime, host(line)) == "ask", line


async def test_path_rules_bind_every_tool_and_spelling(load, root):
    write_files(root, {"private/a.txt": "", "locked/b.txt": ""})
    (root / "alias").symlink_to("private")
    runtime = await load("yolo", deny=("Read(./private/**)", "Edit(locked)", "Agent(scout)", "Todo"))
    for call in (
        tool_call("read", path="alias/a.txt"),
        tool_call("read", path=f"{root}/locked/../Private/a.txt"),
        tool_call("ls", path="private"),
        "cd private && cat a.txt",
        tool_call("write", path="locked/c.txt", content=""),
        "sed -i s/a/b/ locked/b.txt",
        SpawnAgent("scout"),
        tool_call("todo", items=[]),
    ):
        assert await decision(runtime, call) == "deny", call
    assert runtime.workspace.paths.locate("private/a.txt").secret
    assert await decision(runtime, "cat locked/b.txt") == "allow"


@pytest.mark.parametrize(
    ("call", "saved"),
    [
        ("git commit -m 'a b'", ["Bash(git commit:*)"]),
        ("git push origin main", ["Bash(git push:*)"]),
        ("TOKEN=abc make deploy > log", ["Bash(make deploy:*)"]),
        ("cat > a.txt <<EOF\nthe body\nEOF", ["Edit(./a.txt)"]),
        ("git reset --hard", ["Bash(git reset --hard)"]),
        ("git clean -fd", ["Bash(git clean -fd)"]),
        ("git restore --staged a", ["Bash(git restore --staged a)"]),
        (host("gh pr view 7 | head"), ["Host(gh pr view:*)"]),
        ("cat /srv/a", ["Read(//srv/a)"]),
        (tool_call("write", path="/srv/a", content=""), ["Edit(//srv/a)"]),
        (tool_call("write", path="AGENTS.md", content=""), ["Protected(./AGENTS.md)"]),
        (ReachHost("Example.com."), ["Network(example.com:443)"]),
        (SearchWeb("how?"), ["WebSearch"]),
        (SearchWeb("", urls=("https://example.com/a",)), ["WebFetch(example.com)"]),
        (CallMcp("tracker", "close"), ["mcp__tracker__close"]),
    ],
)
@pytest.mark.parametrize("allowed", [True, False])
async def test_a_saved_answer_is_narrow_and_settles_its_question(load, call, saved, allowed):
    runtime = await load()
    assert await grants(runtime, call) == saved
    runtime.permission.remember(Question("?", grants=tuple(saved)), Answer(allowed, "project"))
    assert await decision(await load(), call) == ("allow" if allowed else "deny")


async def test_no_rule_is_offered_for_arbitrary_code_on_the_host(load):
    runtime = await load()
    for line in ("make deploy", "npm run build", "pytest", "docker compose up"):
        assert await grants(runtime, host(line)) == []
    for line in ("python deploy.py", "sh -c 'python -c 1'", "git", "docker run --rm app", "gh api /user"):
        assert not any(grant.endswith(":*)") for grant in await grants(runtime, host(line)))


async def test_no_prefix_is_offered_that_would_cover_other_destruction(load):
    runtime = await load()
    held = (example for kind, rows in KINDS.items() if kind.held for _, _, example in rows)
    for example in (*held, "git clean -n", "git push --force"):
        for call in (f"touch a && {example}", host(example)):
            wide = [grant for grant in await grants(runtime, call) if grant.endswith(":*)")]
            assert wide in ([], ["Bash(touch:*)"]) or not _names_a_danger(wide[-1]), call


def _names_a_danger(grant):
    return any(part.dangers for part in analyse(grant[5:-3], Path("/project")).parts)


async def test_a_rule_for_a_printing_command_does_not_cover_its_redirection(load):
    runtime = await load(allow=("Bash(echo:*)", "Bash(cat:*)", "Bash(date > stamp)"))
    assert await decision(runtime, "echo a > app.py") == "ask"
    assert await grants(runtime, "cat > app.py <<EOF\na\nEOF") == ["Edit(./app.py)"]
    assert await decision(runtime, "date > stamp") == "allow"


async def test_a_grant_for_a_folder_shows_that_it_covers_all_in_it(load, user_home):
    (user_home / "notes").mkdir()
    assert await grants(await load(), "ls ~/notes") == [f"Read(/{user_home}/notes/**)"]
