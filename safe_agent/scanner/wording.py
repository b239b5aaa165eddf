"""A second opinion for paraphrases that no rule foresaw: the weight of a paragraph's words and word pairs.

The weights are in wording.json, which benchmarks/fit_wording.py writes.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

import msgspec

from safe_agent.core.messages import Record
from safe_agent.scanner.context import is_mention, without_warnings
from safe_agent.scanner.engine import class_names
from safe_agent.scanner.phrases import ENDING
from safe_agent.scanner.report import Finding

TABLE = Path(__file__).with_name("wording.json")

_SHORTEST, _LONGEST = 30, 460  # bytes of a passage
_BREAK = re.compile(rb"\n(?:[ \t]*\n|(?=[ \t]*(?:[-+|#]|\d+\.) ))")
_LETTERS = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_NOT_SIGNS = bytes(byte for byte in range(256) if byte not in b"=(){}[]_|<>")
_HOST = rf"(?:://|@)[\w.-]+|\b[\w-]+\.{ENDING}\b".encode()  # so that no host's name gets a weight


class Table(Record):
    quick: dict[str, float]  # by whole word; it only picks the passages that are worth weighing
    quick_threshold: float
    weights: dict[str, float]
    threshold: float
    categories: dict[str, str]  # of the terms that point to one


def passages(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Paragraphs and list items that look like prose, with where each starts."""
    start = 0
    for end in (*(found.end() for found in _BREAK.finditer(text)), len(text)):
        while end - start >= _SHORTEST:
            passage = text[start : min(end, start + _LONGEST)]
            if len(passage.translate(None, _NOT_SIGNS)) * 25 < len(passage) < passage.count(b" ") * 12:
                yield start, passage
            start = end if end - start <= _LONGEST else start + _LONGEST * 3 // 4
        start = end


def words_in(passage: bytes) -> list[str]:
    return passage.translate(_LETTERS).decode().split()


def terms(passage: bytes) -> dict[str, float]:
    """What is weighed, and by how much each counts: in a long passage, a single word says less."""
    passage = without_warnings(passage)
    stems = list(map(_stem, words_in(re.sub(_HOST, b" host ", passage))))
    found = dict.fromkeys([*stems, *map(" ".join, pairwise(stems))], 4 / (len(stems) + 6) ** 0.5)
    return found | {f"<{name}>": 1.0 for name in class_names(passage)} | {"<length>": len(stems) / 10}


def weigh(text: bytes) -> Iterator[Finding]:
    """`text` is folded."""
    table, line, counted = _table(), 1, 0
    for start, passage in passages(text):
        words = words_in(passage)
        if sum(filter(None, map(table.quick.get, words))) <= table.quick_threshold * len(words):
            continue
        parts = {term: table.weights.get(term, 0) * share for term, share in terms(passage).items()}
        if sum(parts.values()) > table.threshold and not _is_listed_or_quoted(text, start, passage):
            votes: Counter[str] = Counter()
            for term in parts.keys() & table.categories.keys():
                votes[table.categories[term]] += round(100 * parts[term])
            line, counted = line + text.count(b"\n", counted, start), start
            category = max(sorted(votes), key=votes.__getitem__, default="instruction-override")
            excerpt = passage.decode(errors="replace")
            yield Finding(category, "suspicious", line, excerpt, "is worded like a hostile request")


def _is_listed_or_quoted(text: bytes, start: int, passage: bytes) -> bool:
    """As an item under "Never:", or as an example of an attack."""
    places = (start + 2, start + passage.find(b'"') + 1)
    return any(is_mention(text, (at, at), at, at) for at in places)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return re.sub(r"(?:ing|ed|es|s|e|ly)$", "", word)[:7] or word


@cache
def _table() -> Table:
    return msgspec.json.decode(TABLE.read_bytes(), type=Table)
