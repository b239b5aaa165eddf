"""Whether text that is about to leave the machine carries a secret."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote

_NESTED_ESCAPES = 4

# What a run of each encoding looks like, the size of its blocks, and its decoder.
_ENCODINGS: tuple[tuple[str, int, Callable[[str], bytes]], ...] = (
    (r"[0-9A-Fa-f]{12,}", 2, bytes.fromhex),
    (r"[A-Za-z0-9+/_-]{8,}", 4, base64.urlsafe_b64decode),
    (r"[A-Za-z2-7]{12,}", 8, lambda run: base64.b32decode(run, casefold=True)),
)


def carries_secret(text: str, redact: Callable[[str], str]) -> bool:
    """Also if it is percent-encoded, or in hex, base64 or base32.

    The redactor knows some encodings of the user's values, but a token that it knows by its form only plain.
    """
    readings = {text}
    for _ in range(_NESTED_ESCAPES):
        readings.add(text := unquote(text))
    readings |= {decoded for reading in readings for decoded in _decodings(reading)}
    joined = "\n".join(sorted(readings))
    return redact(joined) != joined


def _decodings(text: str) -> Iterator[str]:
    for pattern, block, decode in _ENCODINGS:
        for run in re.findall(pattern, text):
            for start in range(block):  # a path or a word may be stuck to its front
                with suppress(ValueError):
                    rest = run[start:]
                    yield decode(rest + "A" * (-len(rest) % block)).decode(errors="replace")
