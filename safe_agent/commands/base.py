"""What a slash command is. It returns data, and each front end shows that data in its own way."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from safe_agent.agent.runtime import Runtime
from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.verdicts import FileDiff


class Choice(Record):
    label: str
    line: str  # the command line that picking it runs
    detail: str = ""


class Reply(Record):
    text: str = ""  # plain text
    rows: Sequence[Sequence[str]] = ()  # a table under the text; the first row is its header
    markdown: str = ""  # a model's words, such as a child agent's answer
    diffs: Sequence[FileDiff] = ()
    choices: Sequence[Choice] = ()  # a searchable picker in the TUI, a list in print mode
    prompt: str = ""  # start a turn with this text
    draft: str = ""  # for the editor, where there is one
    failed: bool = False


Handler = Callable[[Runtime, str], Awaitable[Reply]]  # gets the rest of the line; raises `UserError`


class Command(Record):
    name: str  # without the slash
    usage: str  # of the arguments: "[mode M | reset]"
    summary: str
    run: Handler
    complete: Callable[[Runtime, str], Sequence[str]] | None = None  # whole argument strings; callers filter
    aliases: tuple[str, ...] = ()
    while_busy: bool = False  # whether it may run during a turn


def with_subcommands(
    name: str,
    summary: str,
    handlers: Mapping[str, Handler],
    *,
    more: Callable[[Runtime, str], Sequence[str]] | None = None,
    aliases: tuple[str, ...] = (),
    while_busy: bool = False,
) -> Command:
    """A command whose first word picks a handler.

    Keys are usages, such as "approve PATH"; "" handles the bare command. `more` adds completions.
    """
    by_word = {usage.partition(" ")[0]: handler for usage, handler in handlers.items()}
    usage = f"[{' | '.join(filter(None, handlers))}]"

    async def run(runtime: Runtime, arguments: str) -> Reply:
        word, *rest = arguments.split(maxsplit=1) or [""]
        if word.lower() not in by_word:
            raise UserError(f"Usage: /{name} {usage}")
        return await by_word[word.lower()](runtime, "".join(rest).strip())

    def complete(runtime: Runtime, typed: str) -> list[str]:
        return [*filter(None, by_word), *(more(runtime, typed) if more else ())]

    return Command(name, usage, summary, run, complete, aliases, while_busy)
