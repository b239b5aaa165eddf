"""Small things that many tests share."""

import asyncio
import inspect
import itertools
import json
import subprocess
import sys
from pathlib import Path

from safe_agent.core.events import TextDelta
from safe_agent.core.messages import AssistantMessage, ToolCall
from safe_agent.core.verdicts import Answer


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


class Listener:
    """A front end that records what it is told. It gives `answers` in order, and then says no."""

    def __init__(self):
        self.events, self.questions, self.answers = [], [], []

    def emit(self, event):
        self.events.append(event)

    async def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else Answer(False)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


_call_numbers = itertools.count(1)


def tool_call(name, /, **arguments):
    return ToolCall(f"call_{next(_call_numbers)}", name, json.dumps(arguments))


async def call(runtime, name, /, **arguments):
    """Make one tool call as the model would, and return its result."""
    return await runtime.dispatcher.run(tool_call(name, **arguments))


class ScriptedModel:
    """A model without the two seconds that litellm's import costs. After its script it says "Done."

    A reply is a text, a `tool_call`, a list of those calls, an `AssistantMessage`, an exception to raise,
    or a function of the request, possibly async, that returns one of these.
    """

    def __init__(self, replies=()):
        self.replies, self.requests = list(replies), []

    async def complete(self, request, emit=None):
        self.requests.append(request)
        reply = self.replies.pop(0) if self.replies else "Done."
        reply = reply(request) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, str):
            reply = AssistantMessage(reply)
        elif not isinstance(reply, AssistantMessage):
            reply = AssistantMessage(tool_calls=tuple(reply) if isinstance(reply, list) else (reply,))
        if emit and reply.text:
            emit(TextDelta(reply.text))
        return reply


SAFE_AGENT = str(Path(sys.executable).with_name("safe-agent"))


def cli(*arguments, input="", **options):
    """Run the installed command to its end, in the working directory."""
    command = [SAFE_AGENT, *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120, **options)


async def until(condition):
    """Wait for something that another task or process brings about. The test's timeout bounds it."""
    while not condition():
        await asyncio.sleep(0.01)
