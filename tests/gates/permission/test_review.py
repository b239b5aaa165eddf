"""Whole calls in a scratch project: what is asked, how often, and what lands."""

from safe_agent.commands.registry import submit
from safe_agent.core.settings import Settings
from safe_agent.core.verdicts import Answer
from tests.support import call, git, write_files


def reasons(listener):
    return [[verdict.reason for verdict in question.reasons] for question in listener.questions]


async def test_always_saves_the_rule_that_was_shown_and_no_more(start_runtime, repo, listener):
    write_files(repo, {"check": "#!/bin/sh\necho ran >> $1.log\n"})
    (repo / "check").chmod(0o755)
    runtime = await start_runtime()
    listener.answers = [Answer(True, "session")]
    assert (await call(runtime, "bash", command="TOKEN=abc ./check a.py")).status == "ok"
    assert (await call(runtime, "bash", command="./check b.py | tail -1")).status == "ok"
    assert [question.grants for question in listener.questions] == [("Bash(./check:*)",)]
    assert (await call(runtime, "bash", command="./check c.py; touch d")).status == "denied"
    assert sorted(path.name for path in repo.glob("*.log")) == ["a.py.log", "b.py.log"]


async def test_a_rule_for_one_git_command_does_not_cover_a_push(start_runtime, repo, listener):
    runtime = await start_runtime(allow=("Bash(git log:*)",))
    assert (await call(runtime, "bash", command="git push")).status == "denied"
    assert listener.questions[0].grants == ("Bash(git push:*)",)


async def test_lost_work_is_one_question_with_what_really_happened(start_runtime, repo, listener):
    write_files(repo, {"README.md": "my unsaved thoughts\n"})
    runtime = await start_runtime("auto")
    assert (await call(runtime, "bash", command="git checkout -- .")).status == "denied"
    ((dangerous, lost),) = reasons(listener)
    assert "discards uncommitted changes" in dangerous
    assert "loses work: README.md" in lost
    assert (repo / "README.md").read_text() == "my unsaved thoughts\n"


async def test_a_danger_that_changes_nothing_is_no_question(start_runtime, repo, listener):
    runtime = await start_runtime("auto")
    await call(runtime, "bash", command="git clean -fd; git checkout -- .")
    await call(runtime, "bash", command="mkdir made && touch made/a made/b")
    await call(runtime, "bash", command="rm -r $(ls -d m*) absent; touch new")
    assert listener.questions == []
    assert not (repo / "made").exists()


async def test_a_tracked_folder_is_not_regenerable_whatever_its_name(start_runtime, repo, listener):
    write_files(repo, {"build/release.sh": "make\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add a script")
    runtime = await start_runtime("auto")
    assert (await call(runtime, "bash", command="rm -r build")).status == "denied"


async def test_a_command_rule_covers_neither_lost_work_nor_protected_paths(start_runtime, repo, listener):
    write_files(repo, {"draft.txt": "mine\n", "tidy.sh": "rm draft.txt; echo obey > AGENTS.md\n"})
    runtime = await start_runtime(allow=("Bash",))
    listener.answers = [Answer(True, "session")]
    await call(runtime, "bash", command="sh tidy.sh")
    assert [set(question.grants) for question in listener.questions] == [
        {"Protected(./AGENTS.md)", "Discard(./draft.txt)"}
    ]
    write_files(repo, {"draft.txt": "mine again\n", "AGENTS.md": ""})
    assert (await call(runtime, "bash", command="sh tidy.sh")).status == "ok"
    assert len(listener.questions) == 1


async def test_a_path_rule_binds_what_a_script_did(start_runtime, repo):
    write_files(repo, {"hidden.sh": "echo changed > README.md\n"})
    runtime = await start_runtime("yolo", deny=("Edit(*.md)",))
    assert "Edit(*.md)" in (await call(runtime, "bash", command="sh hidden.sh")).text
    assert (repo / "README.md").read_text() == "hello\n"


async def test_read_only_mode_discards_what_could_not_be_foreseen(start_runtime, repo):
    write_files(repo, {"hidden.sh": "touch made\n"})
    runtime = await start_runtime("read-only", allow=("Bash", "Edit"))
    assert (await call(runtime, "bash", command="sh hidden.sh")).status == "denied"
    assert not (repo / "made").exists()


async def test_build_output_is_one_line_that_can_be_granted(start_runtime, repo, listener):
    write_files(repo, {".gitignore": "target/\n", "build.sh": "mkdir -p target; touch target/$1\n"})
    runtime = await start_runtime()
    listener.answers = [Answer(True, "session")]
    await call(runtime, "bash", command="sh build.sh a")
    assert (await call(runtime, "bash", command="bash build.sh b")).status == "ok"
    assert [question.grants for question in listener.questions] == [("Edit(./target)",)]


async def test_a_call_with_several_reasons_is_asked_about_once(start_runtime, repo, listener, user_home):
    (user_home / "notes").mkdir()
    settings = Settings()
    settings.permissions.ask = ["Edit(docs/**)"]
    runtime = await start_runtime(settings=settings)
    for name, arguments in (
        ("bash", {"command": "mkdir -p ~/notes/a/b; echo a > AGENTS.md; touch plain"}),
        ("write", {"path": "~/notes/c/d.txt", "content": "a"}),
        ("write", {"path": "docs/new/a.md", "content": "a"}),
        ("bash", {"command": "mkdir -p docs/other && echo a > docs/other/b.md"}),
        ("write", {"path": ".github/workflows/ci.yml", "content": "a"}),
    ):
        listener.questions, listener.answers = [], [Answer(True)]
        assert (await call(runtime, name, **arguments)).status == "ok", reasons(listener)
        assert len(listener.questions) == 1


async def test_a_direct_run_is_judged_before_it_runs_and_not_again(start_runtime, repo, listener):
    settings = Settings()
    settings.sandbox.mode = "off"
    runtime = await start_runtime(settings=settings)
    assert (await call(runtime, "bash", command="git log | head -1")).status == "ok"
    assert (await call(runtime, "bash", command="sh -c 'touch a'")).status == "denied"
    listener.answers = [Answer(True)]
    assert (await call(runtime, "bash", command="sh -c 'touch b'")).status == "ok"
    assert [bool(question.diffs) for question in listener.questions] == [False, False]
    assert [(repo / name).exists() for name in "ab"] == [False, True]


async def test_a_destructive_command_that_hit_nothing_is_no_question(start_runtime, repo, listener):
    runtime = await start_runtime("auto")
    for line in (
        "git clean -fd; touch new",
        ": > empty.log",
        "echo a > own; : > own",
        "git branch merged",
        "git branch -D merged",
        "mkdir -p .claude/scripts",
    ):
        assert (await call(runtime, "bash", command=line)).status == "ok", reasons(listener)
    git(repo, "branch", "unmerged", git(repo, "commit-tree", "HEAD^{tree}", "-m", "Apart").strip())
    for line in (": > README.md", "git clean -fd", "git branch -D unmerged", "touch .claude/scripts/a"):
        assert (await call(runtime, "bash", command=line)).status == "denied", line


async def test_each_thing_is_said_once(start_runtime, repo, listener):
    write_files(repo, {"a.txt": "mine\n", "b.txt": "mine too\n"})
    runtime = await start_runtime()
    result = await call(runtime, "bash", command="rm a.txt b.txt")
    ((reason,),) = reasons(listener)
    assert "a.txt, b.txt (" in reason
    assert result.text.startswith(f"The user declined: {reason}.\n")
    runtime.state.mode = "read-only"
    assert (await call(runtime, "bash", command="rm -r docs")).text.count("read-only") == 1


async def test_no_grant_is_offered_for_all_the_work_in_the_project(start_runtime, repo, listener):
    write_files(repo, {f"{number}.txt": "mine\n" for number in range(30)} | {"tidy.sh": "rm *.txt\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Add notes")
    await call(await start_runtime("auto"), "bash", command="sh tidy.sh")
    assert [question.grants for question in listener.questions] == [()]


async def test_a_saved_denial_blocks_what_raised_the_question_and_no_more(start_runtime, repo, listener):
    runtime = await start_runtime()
    listener.answers = [Answer(False, "session")]
    await call(runtime, "bash", command="git add . && git commit -m a && git push")
    assert [rule.entry.text for rule in runtime.permission.rulebook.answers()] == ["Bash(git push:*)"]
    assert listener.questions[0].denials == ("Bash(git push:*)",)


async def test_a_secret_value_shows_in_no_file_name_or_long_live_line(start_runtime, repo, listener):
    write_files(repo, {".env": "API_TOKEN=canary-77ab01c9d3\n"})
    runtime = await start_runtime()
    listener.answers = [Answer(True)]
    await submit(runtime, "/secrets expose .env")
    listener.answers = [Answer(True)]
    line = (
        ". ./.env; touch $API_TOKEN; ln -s $API_TOKEN link; printf '%3990s%s ' '' $API_TOKEN; sleep .2; echo"
    )
    assert (await call(runtime, "bash", command=line)).changes
    assert "canary" not in runtime.audit.path.read_text() + repr(listener.events) + repr(listener.questions)


async def test_a_folder_is_named_instead_of_all_that_is_in_it(start_runtime, repo, listener, user_home):
    write_files(user_home, {"notes/a/b.txt": "mine\n"})
    runtime = await start_runtime("auto")
    await call(runtime, "bash", command="cd ~/notes && ls a && cat a/b.txt")
    await call(runtime, "bash", command="git init -q sub")
    assert [len(each) for each in reasons(listener)] == [1, 1]


async def test_deleting_an_outside_file_is_one_question(start_runtime, repo, listener, user_home):
    write_files(user_home, {"notes/a.txt": "my thoughts\n"})
    runtime = await start_runtime("auto")
    assert "thoughts" not in (await call(runtime, "bash", command="rm ~/notes/a.txt")).text
    ((lost, outside),) = reasons(listener)
    assert "loses work" in lost and "outside" in outside
    assert (user_home / "notes/a.txt").exists()


async def test_users_confirm_no_ordinary_change_of_their_own(start_runtime, repo, listener):
    runtime = await start_runtime(deny=("Bash(make:*)",))
    await submit(runtime, "!touch mine")
    await submit(runtime, "!touch denied; make")
    assert listener.questions == []
    assert [(repo / name).exists() for name in ("mine", "denied")] == [True, False]
