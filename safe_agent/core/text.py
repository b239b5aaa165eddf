"""Making other people's text safe to show and short enough to send."""

import re
import string
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")

_WORD = string.ascii_letters + string.digits + "+/=_-."

# Controls, and what is invisible or reorders text. Tabs and line feeds stay.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff"
    "\ud800-\udfff\ufff9-\ufffb\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """Spell out escape codes, direction marks and the like, so that nothing can hide from the reader."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shorten(text: str, limit: int) -> str:
    """At most about `limit` characters: the head and the tail, cut at line ends where there are any."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 2], text[-(limit // 2) :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[... {len(text) - len(head) - len(tail):,} characters left out ...]\n{tail}"


def cut_line(line: str, limit: int) -> str:
    """The start of a long line. It never ends inside a word, which might be half of a secret."""
    if len(line) <= limit:
        return line
    kept = line[:limit].rstrip(_WORD) or line[: limit // 100]
    return f"{kept}[... {len(line) - len(kept):,} more characters]"


def one_line(text: str, limit: int) -> str:
    return " ".join(text.split())[:limit]


def first_few(items: Sequence[T], most: int, show: Callable[[T], str] = str) -> str:
    """Such as "a, b and 3 more". Only the items that are named pass through `show`."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(show, items[:most])) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
