"""The `edit` tool. Only the matched span ever changes: every other byte stays as it was."""

import re
from collections.abc import Iterator, Sequence

from safe_agent.core.effects import Effect, WritePath
from safe_agent.core.errors import UserError
from safe_agent.core.text import cut_line
from safe_agent.scanner.redaction import Redactor
from safe_agent.tools.base import Arguments, Outcome, Running
from safe_agent.tools.files import Files, PathTool
from safe_agent.tools.read import require_text
from safe_agent.tools.write import with_line_ends_of

_UNDECODED = re.compile("[\udc80-\udcff]")


class EditArguments(Arguments):
    path: str
    old_text: str
    new_text: str
    replace_all: bool = False


class Edit(PathTool[EditArguments]):
    name = "edit"
    description = "Replace old_text, which must match exactly and in one place unless replace_all is set."
    arguments = EditArguments
    effect = WritePath

    def __init__(self, files: Files, redactor: Redactor) -> None:
        super().__init__(files)
        self._redactor = redactor

    def plan(self, arguments: EditArguments) -> Sequence[Effect]:
        if not arguments.old_text:
            raise UserError("old_text is empty. Use write to create a file.")
        if arguments.old_text == arguments.new_text:
            raise UserError("old_text and new_text are the same.")
        return super().plan(arguments)

    async def run(self, arguments: EditArguments, running: Running) -> Outcome:
        path = self._files.judged(running.plan)
        before = self._files.read_existing(path)
        require_text(before)
        text = before.decode(errors="surrogateescape")
        if not arguments.new_text.isascii() and _UNDECODED.search(text):
            raise UserError("The file is not UTF-8, so new_text must be ASCII. Convert it with iconv first.")
        old, new = (self._redactor.restore(part, text) for part in (arguments.old_text, arguments.new_text))
        after = replace_span(text, old, new, arguments.replace_all).encode(errors="surrogateescape")
        if not self._files.changed_unseen(path, before):
            self._files.saw(path, before, after)
        return Outcome("", changes=self._files.workspace.stage_file(path, after, before))


def replace_span(text: str, old: str, new: str, everywhere: bool = False) -> str:
    for wanted, replacement in _readings(old.replace("\r\n", "\n"), new.replace("\r\n", "\n")):
        pattern = re.compile(r"\r?\n".join(map(re.escape, wanted.split("\n"))))
        first = pattern.search(text)
        if first is None:
            continue
        # The next search starts inside the first match, since an overlapping one is just as ambiguous.
        if not everywhere and pattern.search(text, first.start() + 1 + first[0].startswith("\r\n")):
            line = text.count("\n", 0, first.start()) + 1
            raise UserError(
                f"old_text matches more than once, first at line {line}. Widen it, or set replace_all."
            )
        return _substitute(pattern, replacement, text)
    raise UserError(f"old_text was not found. {_nearest(text, old)}")


def _substitute(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    usual = with_line_ends_of(text, replacement)
    return pattern.sub(
        lambda match: with_line_ends_of(match[0], replacement) if "\n" in match[0] else usual, text
    )


def _readings(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The text as given, and then as it would be if its indentation were meant as tabs."""
    yield old, new
    for width in (4, 2, 8):
        indent = re.compile(f"^(?: {{{width}}})+", re.MULTILINE)
        if indent.search(old):
            yield _tabbed(indent, old, width), _tabbed(indent, new, width)


def _tabbed(indent: re.Pattern[str], text: str, width: int) -> str:
    return indent.sub(lambda match: "\t" * (len(match[0]) // width), text)


def _nearest(text: str, old: str) -> str:
    """The lines that were most likely meant, found by the line of `old` that is rarest in the file."""
    wanted = old.splitlines()[:40]
    found = [(text.count(line.strip()), index) for index, line in enumerate(wanted) if line.strip()]
    anchors = sorted(pair for pair in found if pair[0])
    if not anchors:
        return "None of its lines is in the file. Read the file again."
    index = anchors[0][1]
    start = max(text.count("\n", 0, text.index(wanted[index].strip())) - index, 0)
    lines = text.split("\n", start + len(wanted))[start : start + len(wanted)]
    shown = "\n".join(cut_line(line.rstrip("\r"), 500).replace("\t", "\\t") for line in lines)
    return f"From line {start + 1} the file has this (\\t is a tab):\n{_UNDECODED.sub(chr(0xFFFD), shown)}"
