"""Small things that many tests share."""

import subprocess
from pathlib import Path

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
