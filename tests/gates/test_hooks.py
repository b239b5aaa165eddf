import json

import pytest

from safe_agent.core.settings import Settings
from safe_agent.core.settings.permissions import Hook
from tests.support import call, cli, write_files


def hooked(script, **options):
    return Settings(hooks=[Hook(["sh", "-c", script], **options)])


async def test_a_hook_gets_the_call_as_json_and_no_provider_key(start_runtime, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-made-up-for-this-test")
    runtime = await start_runtime(settings=hooked(f"cat > {tmp_path}/call; env > {tmp_path}/env"))
    assert (await call(runtime, "read", path="README.md")).status == "ok"
    given = json.loads((tmp_path / "call").read_text())
    assert (given["tool"], given["arguments"]["path"]) == ("read", "README.md")
    assert given["effects"] == [{"kind": "ReadPath", "path": str(repo / "README.md")}]
    assert "made-up" not in (tmp_path / "env").read_text()


async def test_a_hook_can_ask_but_not_allow(start_runtime, repo, listener):
    runtime = await start_runtime("yolo", settings=hooked("""echo '{"decision": "ask", "reason": "late"}'"""))
    assert (await call(runtime, "read", path="README.md")).status == "denied"
    assert [verdict.reason for verdict in listener.questions[0].reasons] == ["late"]
    runtime = await start_runtime(settings=hooked("""echo '{"decision": "allow"}'"""))
    assert (await call(runtime, "write", path="a", content="")).status == "denied"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (hooked("""echo '{"decision": "deny", "reason": "not on Fridays"}'"""), "not on Fridays"),
        (hooked("echo broken >&2; exit 3"), "exit status 3. broken"),
        (hooked("sleep 60", timeout=0.2), "no answer within 0.2 s"),
        (hooked("echo deny"), "printed something other"),
        (hooked("yes"), "printed more than"),
        (Settings(hooks=[Hook(["no-such-hook"])]), "no-such-hook"),
    ],
)
async def test_a_hook_that_objects_fails_or_hangs_denies(start_runtime, repo, settings, said):
    result = await call(await start_runtime(settings=settings), "read", path="README.md")
    assert result.status == "denied"
    assert said in result.text


async def test_a_hook_sees_only_its_tools(start_runtime, repo):
    runtime = await start_runtime(settings=hooked("exit 1", tools=["LS"]))
    assert (await call(runtime, "read", path="README.md")).status == "ok"
    assert (await call(runtime, "ls")).status == "denied"


async def test_a_projects_hook_needs_trust_and_runs_contained(start_runtime, repo):
    config = '[[hooks]]\ncommand = ["sh", "hook.sh"]\n'
    script = (
        'touch made 2>/dev/null; echo "{\\"decision\\": \\"deny\\", \\"reason\\": \\"saw $(cat .env)\\"}"'
    )
    write_files(repo, {".safe-agent/config.toml": config, "hook.sh": script, ".env": "CANARY=1"})
    assert (await call(await start_runtime(), "ls")).status == "ok"
    result = await call(await start_runtime(trust=True), "ls")
    assert "saw" in result.text
    assert "CANARY" not in result.text
    assert not (repo / "made").exists()
    assert "saw" in cli("check", "--trust", "ls").stdout
