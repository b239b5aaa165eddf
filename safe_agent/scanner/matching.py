"""RE2 on bytes: linear time whatever the text, and no cost for converting offsets."""

from collections.abc import Iterable
from typing import Any


def compile_pattern(pattern: str) -> Any:
    import re2

    return re2.compile(pattern.encode(), _options(2))


def compile_set(patterns: Iterable[str | bytes], megabytes: int = 6) -> Any:
    """Its `Match` tells in one pass which patterns occur, by number. Those given as bytes are literal."""
    import re2

    matcher = re2.Set.SearchSet(_options(megabytes))
    for pattern in patterns:
        matcher.Add(pattern.encode() if isinstance(pattern, str) else re2.escape(pattern))
    matcher.Compile()
    return matcher


def _options(megabytes: int) -> Any:
    import re2

    options = re2.Options()
    options.encoding, options.max_mem, options.log_errors = (
        re2.Options.Encoding.LATIN1,
        megabytes << 20,
        False,
    )
    return options
