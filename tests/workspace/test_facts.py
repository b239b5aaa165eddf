import pytest

from safe_agent.core.settings import Settings
from tests.support import git, write_files
from tests.workspace.support import linux_only, names, undo

pytestmark = linux_only


@pytest.fixture
def dirty(repo):
    write_files(repo, {".gitignore": "build/\n*.log\n", "clean.txt": "clean\n"})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "More")
    write_files(repo, {"README.md": "edited\n", "draft.txt": "draft\n", "x.log": "log\n", "build/a.bin": "a"})
    return repo


async def test_what_loses_work(dirty, open_bench):
    bench = open_bench()
    for command, lost in {
        "git checkout -- .": ["README.md"],
        "git reset -q --hard": ["README.md"],
        "git clean -qfdx": ["draft.txt", "x.log"],
        ": > draft.txt": ["draft.txt"],
        "mv clean.txt draft.txt": ["draft.txt"],
        "rm clean.txt; rm -r build": [],
        "git stash -q -u": [],
        "mv draft.txt moved.txt": [],
        "sed -i s/edited/more/ README.md": [],
        "git add -A; git commit -qm All; git rm -q draft.txt": [],
    }.items():
        assert names((await bench.judge(command)).lost) == lost, command


async def test_a_reset_loses_what_was_only_staged(dirty, open_bench):
    git(dirty, "add", "README.md")
    assert names((await open_bench().judge("git reset -q --hard")).lost) == ["README.md"]


async def test_the_agents_own_work_may_go_but_not_the_users_beneath_it(dirty, open_bench):
    bench = open_bench()
    await bench.run("mkdir own; echo 1 > own/a; echo 2 >> clean.txt; echo 3 >> README.md; mv draft.txt taken")
    assert bench.workspace.made_by_agent(dirty / "own") and not bench.workspace.made_by_agent(dirty / "taken")
    assert (await bench.judge("rm -r own")).deletes_only_disposable
    assert names((await bench.judge("rm -r own taken; git checkout -- .")).lost) == ["README.md", "taken"]
    (dirty / "own/a").write_text("the user's now")
    assert names((await bench.judge("rm -r own")).lost) == ["a"]


async def test_many_deletions_lose_work_even_if_git_holds_them(repo, open_bench):
    write_files(repo, {f"src/{number}": str(number) for number in range(26)})
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Many")
    bench = open_bench()
    assert "26 files" in (await bench.judge("rm -r src")).lost[0].reason
    assert not (await bench.judge("mv src lib")).lost


async def test_dropped_branches_and_stashes_lose_work(dirty, open_bench):
    git(dirty, "branch", "merged")
    git(dirty, "branch", "alone", git(dirty, "commit-tree", "-m", "Alone", "HEAD^{tree}").strip())
    git(dirty, "stash")
    bench = open_bench()
    assert names((await bench.judge("git branch -qD merged alone; git stash drop -q")).lost) == [
        "alone",
        "stash",
    ]
    assert not (await bench.judge("git branch -m alone renamed; git stash pop -q; git pack-refs --all")).lost


async def test_what_is_protected(repo, open_bench):
    git(repo, "config", "core.hooksPath", "tools/hooks")
    bench = open_bench()
    for command in (
        "echo x > .git/hooks/pre-commit",
        "mkdir -p tools/hooks; echo x > tools/hooks/pre-push",
        "git config core.fsmonitor ./x",
        "git config alias.st '!x'",
        "git config branch.main.remote ext::x",
        "echo /x > .git/objects/info/alternates",
        "echo .. > .git/commondir",
        "echo '* filter=x' > .git/info/attributes",
        "mkdir .git/rebase-merge; echo 'exec x' > .git/rebase-merge/git-rebase-todo",
        "mkdir -p .git/modules/objects/hooks; echo x > .git/modules/objects/hooks/post-checkout",
        "rm -r .git/hooks; ln -s ../tools .git/hooks",
        "git init -q sub",
        "git init -q --bare plain",
        "git init -q node_modules/p",
        "mkdir .venv; echo x > .venv/AGENTS.md",
        "mkdir -p x/workflows; touch x/workflows/a.yml; ln -s x .github",
    ):
        assert (await bench.judge(command)).protected, command


async def test_ordinary_git_work_is_not_protected(dirty, open_bench):
    bench = open_bench()
    for command in (
        "git config user.name Other; git checkout -qb hooks/config; git commit -qam Edit; git tag -am One v1",
        "git stash -q -u; git rebase -q main; git stash pop -q; git gc -q",
        "mkdir -p node_modules/p/.github/workflows; touch node_modules/p/{AGENTS.md,.env,.github/workflows}",
    ):
        changes = await bench.stage(command)
        facts = bench.facts(changes)
        assert not (facts.protected or facts.secret or facts.lost), command
        bench.workspace.land(changes)
    git(dirty, "fsck", "--full")


async def test_starting_a_repository_is_ordinary_and_can_be_undone(root, open_bench):
    bench = open_bench()
    changes = await bench.stage("git init -q; git commit -q --allow-empty -m Start")
    assert bench.facts(changes).git and not bench.facts(changes).protected
    bench.workspace.land(changes)
    undo(bench.workspace)
    assert not (root / ".git").exists()


async def test_deleting_the_repository_is_blocked(repo, open_bench):
    assert (await open_bench().judge("rm -rf .git")).blocked


async def test_what_undo_cannot_keep_is_said_first(repo, open_bench):
    settings = Settings()
    settings.undo.max_megabytes = 1
    write_files(repo, {"huge": bytes(2 << 20), "nested/work": "work"})
    git(repo / "nested", "init")
    bench = open_bench(settings=settings)
    changes = await bench.stage("rm -rf huge nested")
    facts = bench.facts(changes)
    assert names(facts.irreversible) == ["huge"] and "work" in names(facts.lost)
    bench.workspace.land(changes)
    assert bench.history.plan_undo([bench.history.turns()[0].turn]).unkept == (repo / "huge",)
    undo(bench.workspace)
    assert git(repo / "nested", "status", "--short") == "?? work\n"
