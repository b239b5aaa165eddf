"""What a command line would do, as far as its text tells."""

from pathlib import Path

from safe_agent.core.messages import Record


class Analysis(Record):
    reads: tuple[Path, ...] = ()  # absolute and as spelled; a glob gives the folder in which it starts
    writes: tuple[Path, ...] = ()  # created, changed or deleted
    read_only: bool = False  # proved to change nothing


def analyse(command: str, cwd: Path) -> Analysis:
    """Cached. It never runs anything and never raises."""
    return Analysis()
