"""The `grep`, `find` and `ls` tools. They skip what git ignores and never show a secret's content."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from safe_agent.core.errors import UserError
from safe_agent.core.programs import find_program
from safe_agent.core.text import cut_line
from safe_agent.tools.base import OUTPUT_LIMIT, Arguments, Outcome, Running
from safe_agent.tools.files import Files, PathTool
from safe_agent.workspace.entries import pinned
from safe_agent.workspace.workspace import Workspace

_MOST_MATCHES = 200
_MOST_NAMES = 500
_SECONDS = 60
_RIPGREP = ("--no-config", "--hidden", "--no-require-git", "--no-messages", "--null")
_NOT_GIT = "--glob=!.git"  # last, since a later glob wins


async def _ripgrep(
    root: Path, folder: Path, arguments: Sequence[str], end: bytes
) -> AsyncGenerator[list[bytes]]:
    """Yield ripgrep's records in batches. Closing the generator ends the search."""
    program = find_program("rg", root)
    if program is None:
        raise UserError("ripgrep (rg) is not installed. `safe-agent doctor` says how to get it.")
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program, *_RIPGREP, *arguments, cwd=folder, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
    )
    assert process.stdout and process.stderr
    deadline, rest = asyncio.get_running_loop().time() + _SECONDS, b""
    try:
        while True:
            async with asyncio.timeout_at(deadline):
                chunk = await process.stdout.read(1 << 18)
            if not chunk:
                break
            *records, rest = (rest + chunk).split(end)
            yield records
        problem = (await process.stderr.read()).decode(errors="replace").strip()
        if await process.wait() > 1 and problem and "No files were searched" not in problem:
            raise UserError(problem)
    except TimeoutError:
        raise UserError(f"The search took more than {_SECONDS} seconds. Narrow its path.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


async def _files_under(root: Path, folder: Path) -> list[str]:
    async with aclosing(_ripgrep(root, folder, ["--files", _NOT_GIT], b"\0")) as batches:
        return [name.decode(errors="replace") async for batch in batches for name in batch]


async def project_files(workspace: Workspace) -> list[str]:
    """The names below the working directory, for completion."""
    return await _files_under(workspace.paths.root, workspace.paths.cwd)


def _listing(lines: Sequence[str], more: bool, advice: str) -> str:
    text = "\n".join(lines)
    if len(text) > OUTPUT_LIMIT:
        text, more = text[:OUTPUT_LIMIT].rpartition("\n")[0], True
    return f"{text}\n[There are more. {advice}]" if more else text


def _require(files: Files, path: Path, folder: bool) -> None:
    if not (path.is_dir() if folder else path.is_dir() or path.is_file()):
        raise UserError(f"{files.paths.display(path)} is not a {'folder' if folder else 'file or folder'}.")


def _prefix(files: Files, folder: Path) -> str:
    return "" if folder == files.paths.cwd else os.path.join(files.paths.display(folder), "")


class GrepArguments(Arguments):
    pattern: str
    path: str = ""
    glob: str = ""


class Grep(PathTool[GrepArguments]):
    name = "grep"
    description = "Search file contents with a ripgrep regex; (?i) ignores case. Skips what git ignores."
    arguments = GrepArguments
    parallel = True

    def __init__(self, files: Files, restricted: Callable[[Path], bool]) -> None:
        super().__init__(files)
        self._restricted = restricted

    def title(self, arguments: GrepArguments) -> str:
        place = arguments.path and f"in {self._files.title(arguments.path)}"
        return " ".join(filter(None, [arguments.pattern, place, arguments.glob]))

    async def run(self, arguments: GrepArguments, running: Running) -> Outcome:
        top = self._files.judged(running.plan)
        _require(self._files, top, folder=False)
        folder = top if top.is_dir() else top.parent
        options = ["--line-number", "--with-filename", "--max-columns=2000", "--max-columns-preview"]
        options += [f"--glob={arguments.glob}"] if arguments.glob else []
        options += [
            _NOT_GIT,
            f"--regexp={arguments.pattern}",
            "--",
            "." if folder == top else f"./{top.name}",
        ]
        may_show = cache(lambda name: self._may_show(folder / os.fsdecode(name), top))
        matches: list[tuple[bytes, bytes]] = []
        async with aclosing(_ripgrep(self._files.paths.root, folder, options, b"\n")) as batches:
            async for batch in batches:
                for name, found, line in (record.partition(b"\0") for record in batch):
                    # A name with a line feed arrives in pieces, and the piece must not pass for another file.
                    if found and name.startswith(b"./") and len(matches) <= _MOST_MATCHES and may_show(name):
                        matches.append((name[2:], line))
                if len(matches) > _MOST_MATCHES:
                    break
        prefix = _prefix(self._files, folder)
        shown = sorted(matches[:_MOST_MATCHES], key=lambda match: match[0])
        lines = [
            prefix + cut_line(b":".join(match).decode(errors="replace").rstrip(), 400) for match in shown
        ]
        advice = "Narrow the pattern, path or glob."
        return Outcome(_listing(lines, len(matches) > _MOST_MATCHES, advice) or "No matches.")

    def _may_show(self, path: Path, judged: Path) -> bool:
        """The gates saw only the top of the search. What they would stop on its own is left out."""
        if path == judged:
            return True
        location = self._files.paths.locate(path)
        return path.is_file() and not (location.secret or location.protected_read or self._restricted(path))


def _matching(pattern: str, names: list[str]) -> list[str]:
    """A pattern without a slash is matched against the file's own name, at any depth."""
    from wcmatch import glob

    wanted, _ = glob.translate(pattern or "*", flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE)
    matches = re.compile("|".join(wanted)).match
    if "/" in pattern:
        return list(filter(matches, names))
    return [name for name in names if matches(name.rpartition("/")[2])]


class FindArguments(Arguments):
    pattern: Annotated[str, Meta(description="glob, such as *.py or src/**/test_*")]
    path: str = ""


class Find(PathTool[FindArguments]):
    name = "find"
    description = "Find files by name. Skips what git ignores."
    arguments = FindArguments
    parallel = True

    def title(self, arguments: FindArguments) -> str:
        return (
            f"{arguments.pattern} in {self._files.title(arguments.path)}"
            if arguments.path
            else arguments.pattern
        )

    async def run(self, arguments: FindArguments, running: Running) -> Outcome:
        folder = self._files.judged(running.plan)
        _require(self._files, folder, folder=True)
        pattern = arguments.pattern.removeprefix(f"{folder}/").removeprefix("./")
        # Given to ripgrep, the glob would bring ignored files back.
        names = sorted(_matching(pattern, await _files_under(self._files.paths.root, folder)))
        lines = [_prefix(self._files, folder) + name for name in names[:_MOST_NAMES]]
        advice = f"{len(names):,} match in all. Narrow the pattern or path."
        return Outcome(_listing(lines, len(names) > _MOST_NAMES, advice) or "No files match.")


class LsArguments(Arguments):
    path: str = ""


class Ls(PathTool[LsArguments]):
    name = "ls"
    description = "List a folder."
    arguments = LsArguments
    parallel = True

    async def run(self, arguments: LsArguments, running: Running) -> Outcome:
        folder = self._files.judged(running.plan)
        _require(self._files, folder, folder=True)
        with pinned(folder / "any") as inside, os.scandir(inside.parent) as entries:
            names = sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in entries)
        lines = [os.fsencode(name).decode(errors="replace") for name in names[:_MOST_NAMES]]
        advice = f"The folder has {len(names):,} entries. Use find."
        return Outcome(_listing(lines, len(names) > _MOST_NAMES, advice) or "The folder is empty.")
