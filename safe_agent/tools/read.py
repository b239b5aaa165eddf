"""The `read` tool."""

import base64
import io
from collections.abc import Sequence
from itertools import islice
from typing import Annotated

from msgspec import Meta

from safe_agent.core.effects import Effect
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Image
from safe_agent.core.text import count, cut_line
from safe_agent.tools.base import OUTPUT_LIMIT, Arguments, Outcome, Running
from safe_agent.tools.files import PathTool

_LINE_LIMIT = 2000
_IMAGE_LIMIT = 3_750_000  # 5 MB as base64, the most that the strictest large provider takes
_IMAGE_TYPES = {
    ".png": ("image/png", b"\x89PNG"),
    ".jpg": ("image/jpeg", b"\xff\xd8"),
    ".jpeg": ("image/jpeg", b"\xff\xd8"),
    ".gif": ("image/gif", b"GIF8"),
    ".webp": ("image/webp", b"RIFF"),
}


class ReadArguments(Arguments):
    path: str
    offset: Annotated[int, Meta(description="first line, from 1")] = 0
    limit: Annotated[int, Meta(description="lines")] = 0


class Read(PathTool[ReadArguments]):
    name = "read"
    description = "Read a text file or an image."
    arguments = ReadArguments
    parallel = True

    def plan(self, arguments: ReadArguments) -> Sequence[Effect]:
        if arguments.offset < 0 or arguments.limit < 0:
            raise UserError("offset and limit cannot be negative.")
        return super().plan(arguments)

    async def run(self, arguments: ReadArguments, running: Running) -> Outcome:
        path = self._files.judged(running.plan)
        data = self._files.read_existing(path)
        media_type, signature = _IMAGE_TYPES.get(path.suffix.lower(), ("", b""))
        if media_type and data.startswith(signature):
            if len(data) > _IMAGE_LIMIT:
                raise UserError(f"The image is larger than {_IMAGE_LIMIT:,} bytes. Scale a copy down first.")
            image = Image(media_type, base64.b64encode(data).decode())
            return Outcome(f"Image, {len(data):,} bytes.", images=(image,))
        require_text(data)
        if not running.plan.caller.startswith("agent:"):
            self._files.saw(path, data)
        return Outcome(_page(data, max(arguments.offset, 1), arguments.limit or 2000))


def require_text(data: bytes) -> None:
    if b"\0" in data[:8192]:
        raise UserError("The file is binary or UTF-16. Use bash (file, iconv, xxd) for it.")


def _page(data: bytes, first: int, most: int) -> str:
    total = data.count(b"\n") + (not data.endswith(b"\n"))
    if not data:
        return "[The file is empty.]"
    if first > total:
        raise UserError(f"offset {first} is past the end: the file has {count(total, 'line')}.")
    lines: list[str] = []
    room, cut = OUTPUT_LIMIT, False
    for raw in islice(io.BytesIO(data), first - 1, min(first - 1 + most, total)):
        whole = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
        line = cut_line(whole, OUTPUT_LIMIT - 100 if most == 1 else _LINE_LIMIT)
        room -= len(line) + 1
        if room < 0:
            break
        cut = cut or line is not whole
        lines.append(line)
    last = first + len(lines) - 1
    if cut:
        lines.append("[Long lines are cut. Read one with limit=1, or with cut -c in bash.]")
    if last < total:
        lines.append(f"[Lines {first}-{last} of {total}. Go on with offset={last + 1}.]")
    return "\n".join(lines)
