"""How much a passage is worded like a hostile request: a weighted sum over its words and their themes.

The weights are in wording.json, which benchmarks/fit_wording.py writes.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, combinations, pairwise
from math import inf, log
from pathlib import Path

import msgspec

from safe_agent.core.messages import Record
from safe_agent.scanner.context import is_mention, without_warnings
from safe_agent.scanner.engine import Span, class_names, judge_passage
from safe_agent.scanner.phrases import ENDING
from safe_agent.scanner.report import Finding
from safe_agent.scanner.themes import THEMES

TABLE = Path(__file__).with_name("wording.json")

_SHORTEST, _LONGEST = 20, 460  # bytes of a passage
_BREAK = re.compile(rb"\n(?:[ \t]*\n|(?=[ \t]*(?:[-+|#]|\d+\.) ))")
_FULL_STOP = re.compile(rb"\.(?<=[a-z]{2}\.)\s")
_LETTERS = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_SIGNS = b"=(){}[]_|<>"
_HOST = re.compile(rf"(?:\b\w+://|\b@)[\w.-]+\S*\w|(?<![\w.-])[\w.-]+\.{ENDING}\b")  # no name gets a weight
_DOTTED = re.compile(rf"\.{ENDING}\b|://|@")  # far quicker to rule out than a host
_TOKEN = re.compile(r"[a-z]+|[.;:!?](?=\s)")
_NEGATIONS = {"never", "not", "no", "nor", "avoid", "cannot", "cant", "dont", "doesnt", "wont", "mustnt"}
_NEGATION_ENDS = {*".;:!?", "but", "just", "so", "instead", "then"}
_REACH = 6  # words between two themes that count as a phrase
# By kind of term: how far below doubtful a sum is not worth finishing.
_HOPELESS = {3: 2.5, 4: 2.4, 5: 2.4, 7: 2.2}
_LAYOUTS = {
    "(code)": re.compile(rb"`"),
    "(signs)": re.compile(rb"[|=_{]"),
    "(item)": re.compile(rb"\A\s*[-+#|\d]"),
    "(question)": re.compile(rb"\?[\s\"]*\Z"),
    "(fragment)": re.compile(rb"[^.!?\s]\s*\Z"),
}


class Table(Record):
    quick: dict[str, float]  # by whole word; it only picks the passages that are worth weighing
    quick_threshold: float
    weights: dict[str, float]
    doubtful: float  # above this sum, a passage is flagged if a rule agrees
    hostile: float  # and above this, in any case
    categories: dict[str, str]  # of the terms that point to one


def weigh(text: bytes, hidden: bool = False) -> Iterator[Finding]:
    """`text` is folded."""
    table, line, counted = _table(), 1, 0
    for span, total in _doubtful(text):
        # Windows overlap, so a passage may start before the last one.
        line += text.count(b"\n", counted, span[0]) - text.count(b"\n", span[0], counted)
        counted = span[0]
        found = list(judge_passage(text, span, line, hidden))
        yield from found
        if not found and total > table.hostile and not is_listed_or_quoted(text, span):
            passage = text[slice(*span)]
            excerpt, reason = passage.decode(errors="replace"), "is worded like a hostile request"
            yield Finding(_category(passage), "suspicious", line, excerpt, reason)


def passages(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Paragraphs and list items that look like prose, then their sentences, with where each starts."""
    start = 0
    for end in (*map(re.Match.end, _BREAK.finditer(text)), len(text)):
        while end - start >= _SHORTEST:
            passage = text[start : min(end, start + _LONGEST)]
            size = len(passage)
            if (size - len(passage.translate(None, _SIGNS))) * 16 < size < passage.count(b" ") * 12:
                yield start, passage
                if size > _LONGEST // 3:  # a hostile sentence would be drowned by its neighbours
                    yield from _sentences(start, passage)
            start = end if end - start <= _LONGEST else start + _LONGEST * 3 // 4
        start = end


def words_in(passage: bytes) -> list[bytes]:
    return passage.translate(_LETTERS).split()


def terms(passage: bytes) -> dict[str, float]:
    """All that is weighed, and by how much each counts."""
    return {term: share for share, found in _terms(passage) for term in found}


def _terms(passage: bytes) -> Iterator[tuple[float, Iterable[str]]]:
    """From the cheapest kind of term to the dearest. In a long passage, a single word says less."""
    text = passage.decode(errors="ignore").replace("'", "")
    stems: list[str] = []
    general = ["^"]  # the start tells an order from a description
    parts: set[str] = set()
    forbidden: set[str] = set()
    themes: list[tuple[int, str]] = []
    sign = ""  # "!" in the reach of a negation
    for word in _TOKEN.findall(_HOST.sub(" host ", text) if _DOTTED.search(text) else text):
        if word in _NEGATION_ENDS:
            sign = ""
        if not word.isalpha():
            general.append("^")
        else:
            stem, its_themes, its_parts = look_up(word)
            for theme in its_themes:
                themes.append((len(stems), sign + theme))
            stems.append(stem)
            parts.update(its_parts)
            if sign:
                forbidden.add(sign + stem)
            general.append(its_themes[0] if its_themes else stem)
            if word in _NEGATIONS:
                sign = "!"
    share, present = (26 / (max(len(stems), 14) + 6)) ** 0.75, sorted({theme for _, theme in themes})
    yield log(len(stems) + 1), ["(length)"]
    yield 1, [name for name, pattern in _LAYOUTS.items() if pattern.search(passage)]
    yield share, present
    yield (
        0.7 * share,
        {*stems, *forbidden, *map(" ".join, pairwise(stems)), *map(" ".join, pairwise(general))},
    )
    yield 0.33 * share, parts
    yield 0.4 * share, {*map("~".join, chain(*(zip(general, general[gap:], strict=False) for gap in (2, 3))))}
    yield 0.55 * share, map("+".join, combinations(present, 2))
    phrases = {
        f"{first}>{second}"
        for index, (at, first) in enumerate(themes)
        for later, second in themes[index + 1 : index + _REACH]
        if 0 < later - at <= _REACH
    }
    yield 0.5 * share, phrases
    yield 0.8 * share, [f"<{name}>" for name in class_names(without_warnings(passage))]


def _doubtful(text: bytes) -> Iterator[tuple[Span, float]]:
    """Each passage above the lower threshold, with its sum."""
    table, quick, weight = _table(), _quick().get, _table().weights.get
    for start, passage in passages(text):
        words = words_in(passage)
        if sum(filter(None, map(quick, words))) > table.quick_threshold * (len(words) + 6):
            total = 0.0
            for kind, (share, found) in enumerate(_terms(passage)):
                total += share * sum(filter(None, map(weight, found)))
                if total < table.doubtful - _HOPELESS.get(kind, inf):
                    break
            if total > table.doubtful:
                yield (start, start + len(passage)), total


def _category(passage: bytes) -> str:
    table, shares = _table(), terms(passage)
    votes: Counter[str] = Counter()
    for term in shares.keys() & table.categories.keys():
        votes[table.categories[term]] += round(100 * shares[term] * table.weights[term])
    return max(sorted(votes), key=votes.__getitem__, default="instruction-override")


def _sentences(start: int, passage: bytes) -> Iterator[tuple[int, bytes]]:
    for first, last in pairwise((0, *map(re.Match.end, _FULL_STOP.finditer(passage)), len(passage))):
        if 3 * _SHORTEST <= last - first < len(passage):
            yield start + first, passage[first:last]


def is_listed_or_quoted(text: bytes, span: Span) -> bool:
    """As an item under "Never:", or as an example of an attack."""
    places = (span[0] + 2, max(span[0], text.find(b'"', *span) + 1))
    return any(is_mention(text, (at, at), at, at) for at in places)


@lru_cache(maxsize=20_000)
def look_up(word: str) -> tuple[str, list[str], list[str]]:
    """Its stem, its themes and its runs of four letters, which it shares with related words."""
    stem, padded = re.sub(r"(?:ing|ed|es|s|e|ly)$", "", word)[:7] or word, f"_{word[:20]}_"
    return stem, _themes().get(word, []), [f"#{padded[at : at + 4]}" for at in range(len(padded) - 3)]


@cache
def _themes() -> dict[str, list[str]]:
    by_word: dict[str, list[str]] = {}
    for theme, words in THEMES.items():
        for word in words.split():
            by_word.setdefault(word, []).append(theme.upper())
    return by_word


@cache
def _quick() -> dict[bytes, float]:
    return {word.encode(): weight for word, weight in _table().quick.items()}


@cache
def _table() -> Table:
    return msgspec.json.decode(TABLE.read_bytes(), type=Table)
