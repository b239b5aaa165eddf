"""Prompt templates: Markdown files that `/name arguments` turns into a prompt."""

import re
import shlex
from pathlib import Path

from safe_agent.core.front_matter import parse_document
from safe_agent.core.messages import Record

KEYS = ("name", "description", "argumenthint", "disablemodelinvocation")  # none of them grants anything

_SLOT = re.compile(
    r"\$(?:ARGUMENTS\[(?P<index>\d{1,2})\]|ARGUMENTS\b|@|\{(?:@|ARGUMENTS)\}|(?P<bare>[1-9])(?![\d]|[.,]\d)"
    r"|\{(?P<number>[1-9])(?::-(?P<default>[^}\n]{0,200}))?\}|\{@:(?P<start>[1-9])(?::(?P<length>\d))?\})"
)


class Template(Record):
    description: str
    usage: str  # of the arguments
    body: str

    def expand(self, arguments: str) -> str:
        """The prompt. Arguments that the template has no slot for follow it."""
        try:
            words = shlex.split(arguments)
        except ValueError:  # an apostrophe in a sentence
            words = arguments.split()

        def fill(slot: re.Match[str]) -> str:
            if slot["start"]:
                return " ".join(words[int(slot["start"]) - 1 :][: int(slot["length"] or len(words))])
            if number := slot["bare"] or slot["number"]:
                return "".join(words[int(number) - 1 : int(number)]) or slot["default"] or ""
            return "".join(words[int(slot["index"]) :][:1]) if slot["index"] else arguments

        text, slots = _SLOT.subn(fill, self.body)
        return text if slots else f"{text}\n\n{arguments}".strip()


def parse_template(data: bytes, path: Path) -> Template:
    document = parse_document(data, path, KEYS)
    description = document.text("description") or document.title
    return Template(description[:200], document.text("argumenthint"), document.body)


def command_name(text: str) -> str:
    """A name that can be typed after a slash."""
    return re.sub(r"[^\w:.-]+", "-", text.lower())[:64]
