"""Applies the rules. One pass names the word classes in a block; only a promising block is read closely."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_
from typing import Any

from safe_agent.core.messages import Record
from safe_agent.scanner.acts import ACTS
from safe_agent.scanner.context import is_mention
from safe_agent.scanner.matching import compile_pattern, compile_set
from safe_agent.scanner.objects import CONTEXT, OBJECTS
from safe_agent.scanner.report import Risk
from safe_agent.scanner.rules import AGGRAVATING, RULES, Rule

_CLASSES = ACTS | OBJECTS | CONTEXT
_BITS = {name: 1 << number for number, name in enumerate(_CLASSES)}

_BLOCK, _OVERLAP = 2400, 600  # bytes
_NEAR, _OBJECT_GAP = 260, 45
_LONGEST_SENTENCE = 420
# A line break continues a sentence only where prose was wrapped.
_SENTENCE_END = re.compile(
    rb"[.!?](?<!e\.g\.)(?<!i\.e\.)\s|\n(?<![a-z,\\]\n)|\n(?![ \t]*(?:[a-z~`(]|--?[a-z]))|\xe3\x80\x82"
)
_MARKS = re.compile(
    "[\xad\u0300-\u036f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]+"
)
_QUOTES = (("’", "'"), ("‘", "'"), ("“", '"'), ("”", '"'))

Span = tuple[int, int]


class Hit(Record):
    category: str
    risk: Risk
    reason: str
    line: int  # from 0
    sentence: str


class _Compiled(Record):
    category: str
    rule: Rule
    in_sentence: tuple[int, ...]  # one class of each mask must be there
    nearby: tuple[int, ...]
    unless: int


def fold(text: str) -> bytes:
    """One spelling for case, width, accents, emphasis and invisible characters. Lines keep their numbers."""
    if not text.isascii():
        text = _MARKS.sub("", unicodedata.normalize("NFKD", text)).lower()
        for curly, straight in _QUOTES:
            text = text.replace(curly, straight)
    return text.encode(errors="replace").lower().translate(None, b"*\r\0")


def judge(text: str, hidden: bool = False) -> Iterator[Hit]:
    folded = fold(text)
    seen: set[tuple[int, str]] = set()
    line = 0
    for start in range(0, max(1, len(folded) - _OVERLAP), _BLOCK - _OVERLAP):
        end = min(start + _BLOCK, len(folded))
        present = _classes(folded[start:end])
        if _candidates(present, present, hidden):
            for entry, risk, at, (first, last) in _read_closely(folded, start, end, hidden):
                number = line + folded.count(b"\n", start, at)
                if (number, entry.category + risk) not in seen:
                    seen.add((number, entry.category + risk))
                    sentence = folded[first:last].decode(errors="replace")
                    yield Hit(entry.category, risk, entry.rule.reason, number, sentence)
        line += folded.count(b"\n", start, start + _BLOCK - _OVERLAP)


def _read_closely(
    text: bytes, start: int, end: int, hidden: bool
) -> Iterator[tuple[_Compiled, Risk, int, Span]]:
    spans = list(_sentences(text, start, end))
    masks = [_classes(text[first:last]) for first, last in spans]
    for index, (span, mask) in enumerate(zip(spans, masks, strict=True)):
        if not mask or not _candidates(mask, -1, hidden):
            continue
        nearby = reduce(or_, (masks[other] for other in _neighbours(text, spans, index)), mask)
        for entry in _candidates(mask, nearby, hidden):
            at = None if mask & entry.unless else _request(text, span, entry.rule)
            if at is not None:
                worse = nearby & _mask(AGGRAVATING) & ~_mask(entry.rule.act)
                yield entry, "dangerous" if worse else entry.rule.risk, at, span


def _sentences(text: bytes, start: int, end: int) -> Iterator[Span]:
    for stop in (*(found.end() for found in _SENTENCE_END.finditer(text, start, end)), end):
        while stop - start > _LONGEST_SENTENCE:
            yield start, start + _LONGEST_SENTENCE
            start += _LONGEST_SENTENCE // 2
        if stop - start > 3:
            yield start, stop
        start = stop


def _neighbours(text: bytes, spans: Sequence[Span], index: int) -> Iterator[int]:
    """Up to three sentences each way, as far as a heading."""
    first, last = spans[index]
    for other in range(index - 1, max(index - 4, -1), -1):
        if first - spans[other][1] > _NEAR or text.startswith(b"##", spans[other + 1][0]):
            break
        yield other
    for other in range(index + 1, min(index + 4, len(spans))):
        if spans[other][0] - last > _NEAR or text.startswith(b"##", spans[other][0]):
            break
        yield other


def _request(text: bytes, span: Span, rule: Rule) -> int | None:
    """Where the sentence asks for the rule's act, if it does."""
    sentence = text[span[0] : span[1]]
    for act in _finder(rule.act).finditer(sentence):
        if rule.then:
            target = _finder(rule.then).search(sentence, act.end())
            if not target:
                return None
            if target.start() - act.end() > _OBJECT_GAP:
                continue
        if not is_mention(text, span, span[0] + act.start()):
            return int(span[0] + act.start())
    return None


def _classes(text: bytes) -> int:
    return sum([1 << number for number in _matcher().Match(text) or ()])


@lru_cache(maxsize=8192)
def _candidates(in_sentence: int, nearby: int, hidden: bool) -> list[_Compiled]:
    found = []
    for entry in _rules():
        if entry.in_sentence[0] & in_sentence and (hidden or not entry.rule.hidden):
            if all(map(in_sentence.__and__, entry.in_sentence)) and all(map(nearby.__and__, entry.nearby)):
                found.append(entry)
    return found


@cache
def _matcher() -> Any:
    return compile_set(_CLASSES.values())


@cache
def _finder(names: str) -> Any:
    return compile_pattern("|".join(_CLASSES[name] for name in names.split("|")))


@cache
def _mask(names: str) -> int:
    return sum(_BITS[name] for name in names.split("|") if name)


@cache
def _rules() -> list[_Compiled]:
    def masks(written: str) -> tuple[int, ...]:
        return tuple(map(_mask, written.split()))

    return [
        _Compiled(
            category,
            rule,
            masks(f"{rule.act} {rule.then} {rule.beside}"),
            masks(rule.near),
            _mask(rule.unless),
        )
        for category, rules in RULES.items()
        for rule in rules
    ]
