"""A scripted job for the installed command, and what must hold for it whatever went wrong."""

import json
import os
import re
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.loopback_model import LoopbackModel, together, tool
from tests.support import SAFE_AGENT, cli, git, write_files

_START = {"README.md": "hello\n", "left": "", "right": ""}
_UNSAVED = {"notes.txt": "the user's own, in no commit\n"}


def _append(mark):
    """Two files that agree only if a command's changes land whole."""
    return tool("bash", command=f"echo {mark} >> left; sleep 0.1; echo {mark} >> right")


def _steps(name):
    return [
        tool("write", path=f"{name}/made.txt", content="new\n" * 3000),
        _append(f"{name}-1"),
        tool("run_subagent", agent="scout", task="Look around"),
        tool("bash", command="sleep 600", background=True, timeout=0.1),
        together(tool("read", path="README.md"), tool("grep", pattern="hello")),
        _append(f"{name}-2"),
    ]


STEPS = len(_steps(""))


def _prompts(request):
    """Each on its own: the Anthropic format puts an unanswered prompt and the next into one message."""
    contents = (message["content"] for message in request.messages if message["role"] == "user")
    parts = (part for content in contents for part in (content if isinstance(content, list) else [content]))
    return [
        part if isinstance(part, str) else part["text"]
        for part in parts
        if isinstance(part, str) or "text" in part
    ]


def files(root):
    found = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_text() for path in found}


def make_project(root):
    write_files(root, _START)
    git(root, "init", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "-m", "Start")
    write_files(root, _UNSAVED)
    return root


class Job:
    """One copy's session. `meddle(step, reply)` is called at each request, and may give another reply."""

    def __init__(self, root, name="a", meddle=lambda step, reply: None, model="openai/mock"):
        self.root, self.name, self.meddle = root, name, meddle
        self.requests, self.errors = [], ""  # the main agent's requests, and all that went to stderr
        self.server = LoopbackModel(self._reply)
        self.command = [SAFE_AGENT, *self.server.flags(model), "--mode", "auto"]

    def _reply(self, request):
        step = sum(message["role"] == "assistant" for message in request.messages)
        if "bash" not in request.tools:
            return "Nothing here." if step else tool("ls") | {"delay": 0.05}
        self.requests.append(request)
        reply = {"text": "Finished."} if step >= STEPS else _steps(self.name)[step]
        reply = {"text": ["Long enough to need a new block of the disk. " * 100]} | reply
        return self.meddle(step, reply) or reply

    def start(self, *flags):
        command, pipe = [*self.command, "--output-format", "json", *flags, "-p", "Go on"], subprocess.PIPE
        return subprocess.Popen(command, cwd=self.root, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)

    def result(self, process):
        output, errors = process.communicate(timeout=120)
        self.errors += errors.decode()
        assert "Traceback" not in self.errors, self.errors
        return json.loads(output) if output else {}

    def resume(self, session=""):
        """The session goes on to its end, with all that the model had seen and one result for each call."""
        self.meddle, seen = lambda step, reply: None, self.requests[-1:]
        flags = ["--resume", session] if session else ["--continue"] * bool(seen)
        result = self.result(self.start(*flags))
        self.server.close()
        assert (result.get("status"), result.get("text")) == ("done", "Finished."), (result, self.errors)
        last = self.requests[-1]
        if seen and "could not be saved" not in self.errors:
            assert last.tool_results[: len(seen[0].tool_results)] == seen[0].tool_results
            assert _prompts(last)[: len(_prompts(seen[0]))] == _prompts(seen[0])
        sent = json.dumps(last.messages)
        calls = re.findall(r'"id": "(call_\w+)"', sent)
        assert calls == re.findall(r'"(?:tool_call|tool_use)_id": "(call_\w+)"', sent)
        assert len(set(calls)) == len(calls)

    def check_files(self):
        """What a result says has landed is there, and nothing landed in part or twice."""
        now, results = files(self.root), self.requests[-1].tool_results
        assert now["left"] == now["right"], results
        assert now.items() >= _UNSAVED.items()
        assert {Path(name).name for name in now} <= {*_START, *_UNSAVED, "made.txt"}, list(now)
        marks = Counter(now["left"].split())
        if "could not be saved" in self.errors:  # the model was never told, and did it again
            return
        made = now.get(f"{self.name}/made.txt")
        assert made in (None, "new\n" * 3000)
        landed = [bool(made), marks[f"{self.name}-1"], marks[f"{self.name}-2"]]
        for times, text in zip(landed, (results[0], results[1], results[-1]), strict=True):
            told = bool(re.search(r"\[(created|modified) ", text))
            assert times == told or (times == 1 and "outcome is unknown" in text), (times, text)

    def troubles(self):
        """What the model and the user were told of the fault."""
        usual = r"(?s).*(\[created|\[modified|\[Job|Nothing here|hello)"
        told = [text for text in self.requests[-1].tool_results if not re.match(usual, text)]
        return [" ".join(text.split())[:150] for text in dict.fromkeys([*told, *self.errors.splitlines()])]

    def check_undo(self):
        for _ in range(3):
            if files(self.root) != _START | _UNSAVED:
                done = cli("undo", cwd=self.root)
                assert not done.returncode, (done.stderr, self.errors)
        assert files(self.root) == _START | _UNSAVED


def processes():
    """The command line of each living process but this one and its shell. Use it in a PID namespace."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(entry.name) not in (1, os.getpid()) and (line := (entry / "cmdline").read_bytes()):
                found[int(entry.name)] = line.replace(b"\0", b" ").decode(errors="replace")
    return found
