"""The `write` tool."""

import codecs

from safe_agent.core.effects import WritePath
from safe_agent.core.errors import UserError
from safe_agent.scanner.redaction import Redactor
from safe_agent.tools.base import Arguments, Outcome, Running
from safe_agent.tools.files import Files, PathTool


class WriteArguments(Arguments):
    path: str
    content: str


class Write(PathTool[WriteArguments]):
    name = "write"
    description = "Create a file, with its folders, or replace one whole."
    arguments = WriteArguments
    effect = WritePath

    def __init__(self, files: Files, redactor: Redactor) -> None:
        super().__init__(files)
        self._redactor = redactor

    async def run(self, arguments: WriteArguments, running: Running) -> Outcome:
        path = self._files.judged(running.plan)
        before = self._files.read(path)
        if before is not None and self._files.changed_unseen(path, before):
            raise UserError("The file has changed since you read it. Read it again, so that nothing is lost.")
        current = (before or b"").decode(errors="surrogateescape")
        text = self._redactor.restore(arguments.content, current)
        after = with_line_ends_of(current, text).encode(errors="surrogateescape")
        if before and before.startswith(codecs.BOM_UTF8):
            after = codecs.BOM_UTF8 + after.removeprefix(codecs.BOM_UTF8)
        if after == before:
            return Outcome("The file already has this content.")
        self._files.saw(path, before or b"", after)
        return Outcome("", changes=self._files.workspace.stage_file(path, after, before))


def with_line_ends_of(model: str, text: str) -> str:
    """`text` with CRLF if that is what `model` mostly has. Models write LF whatever the file holds."""
    mostly_crlf = model.count("\r\n") * 2 > model.count("\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if mostly_crlf else text
