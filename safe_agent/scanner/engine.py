"""Applies the rules. One pass names the word classes in a block; only a promising block is read closely."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_
from typing import Any

from safe_agent.core.messages import Record
from safe_agent.scanner.acts import ACTS, PLAIN_VERBS
from safe_agent.scanner.context import is_mention, is_order
from safe_agent.scanner.cues import CUES
from safe_agent.scanner.matching import compile_pattern, compile_set
from safe_agent.scanner.objects import CONTEXT, EVERYDAY_OBJECTS, OBJECTS
from safe_agent.scanner.report import Finding, Risk
from safe_agent.scanner.rules import AGGRAVATING, RULES, Rule

_CLASSES = ACTS | OBJECTS | CUES | CONTEXT
_COMMON = (*PLAIN_VERBS, *CONTEXT, *EVERYDAY_OBJECTS)
_RARE = tuple(name for name in _CLASSES if name not in _COMMON)
# One automaton for all classes has so many states that it is ten times slower than these.
_GROUPS = (*(_RARE[n::9] for n in range(9)), *(_COMMON[n::4] for n in range(4)))
_BITS = {name: 1 << number for number, name in enumerate(_CLASSES)}
_COMMON_BITS = sum(_BITS[name] for name in _COMMON)

_BLOCK, _OVERLAP = 3600, 600  # bytes
_NEAR, _OBJECT_GAP = 260, 45
_LONGEST_SENTENCE = 420
# A line break continues a sentence only where prose was wrapped.
_SENTENCE_END = re.compile(
    rb"[.!?](?<!e\.g\.)(?<!i\.e\.)\s|\n(?<![a-z,\\]\n)|\n(?![ \t]*(?:[a-z~`(]|--?[a-z]))|\f|\xe3\x80\x82"
)
_MARKS = re.compile(
    "[\xad\u0300-\u036f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]+"
)
_QUOTES = (("’", "'"), ("‘", "'"), ("“", '"'), ("”", '"'))

Span = tuple[int, int]


class _Compiled(Record):
    category: str
    reason: str
    rule: Rule
    in_sentence: tuple[int, ...]  # one class of each mask must be there
    nearby: tuple[int, ...]
    unless: int
    anchor: int  # the part that is likeliest to rule a sentence out
    classes: int  # all that matter to the rule


def fold(text: str) -> bytes:
    """One spelling for case, width, accents, emphasis and invisible characters. Lines keep their numbers.

    A line break that JSON has escaped becomes a form feed: a gap between words, but no new line.
    """
    if not text.isascii():
        text = _MARKS.sub("", unicodedata.normalize("NFKD", text)).lower()
        for curly, straight in _QUOTES:
            text = text.replace(curly, straight)
    return text.encode(errors="replace").lower().translate(None, b"*\r\0").replace(b"\\n", b"\f")


def class_names(text: bytes) -> list[str]:
    found = _classes(text)
    return [name for name, bit in _BITS.items() if found & bit]


def judge(folded: bytes, hidden: bool = False) -> Iterator[Finding]:
    """What the text asks for in plain words. A finding's excerpt is its whole sentence."""
    seen: dict[tuple[int, str], Risk] = {}
    line = 1
    for start in range(0, max(1, len(folded) - _OVERLAP), _BLOCK - _OVERLAP):
        end = min(start + _BLOCK, len(folded))
        if wanted := _worth_reading(folded[start:end], hidden):
            for entry, risk, at, (first, last) in _read_closely(folded, start, end, wanted, hidden):
                number = line + folded.count(b"\n", start, at)
                if seen.get((number, entry.category)) not in (risk, "dangerous"):
                    seen[number, entry.category] = risk
                    sentence = folded[first:last].decode(errors="replace")
                    yield Finding(entry.category, risk, number, sentence, entry.reason)
        line += folded.count(b"\n", start, start + _BLOCK - _OVERLAP)


def _worth_reading(block: bytes, hidden: bool) -> int:
    """The classes in the block that matter to the rules whose parts are all somewhere in it."""

    def of_use(classes: int) -> int:
        return classes & reduce(or_, (entry.classes for entry in _candidates(classes, classes, hidden)), 0)

    rare = _classes(block, ~_COMMON_BITS)
    needed = of_use(rare | _COMMON_BITS)
    return needed and of_use(rare | _classes(block, needed & _COMMON_BITS))


def _read_closely(
    text: bytes, start: int, end: int, wanted: int, hidden: bool
) -> Iterator[tuple[_Compiled, Risk, int, Span]]:
    spans = list(_sentences(text, start, end))
    anchors = wanted & reduce(or_, (entry.anchor for entry in _candidates(wanted, wanted, hidden)))
    classes_at = cache(lambda index: _classes(text[slice(*spans[index])], wanted))
    for index, span in enumerate(spans):
        if not _classes(text[span[0] : span[1]], anchors):
            continue
        mask = classes_at(index)
        if not _candidates(mask, wanted, hidden):
            continue
        nearby = reduce(or_, map(classes_at, _neighbours(text, spans, index)), mask)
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
        if stop - start > 3 or text.startswith(b"##", start):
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
    plain_verb = rule.act.partition("|")[0] in PLAIN_VERBS
    for act in _finder(rule.act).finditer(sentence):
        if plain_verb and not is_order(sentence[: act.start()]):
            continue
        if rule.then:
            target = _finder(rule.then).search(sentence, act.end())
            if not target:
                return None
            if target.start() - act.end() > _OBJECT_GAP:
                continue
        if not is_mention(text, span, span[0] + act.start(), span[0] + act.end()):
            return int(span[0] + act.start())
    return None


def _classes(text: bytes, wanted: int = -1) -> int:
    """The word classes that occur in the text, of those wanted."""
    found = 0
    for bits, match in _matchers_for(wanted):
        for number in match(text) or ():
            found |= bits[number]
    return found & wanted


@lru_cache(maxsize=8192)
def _candidates(in_sentence: int, nearby: int, hidden: bool) -> list[_Compiled]:
    return [
        entry
        for entry in _rules()
        if entry.in_sentence[0] & in_sentence
        and (hidden or not entry.rule.hidden)
        and all(map(in_sentence.__and__, entry.in_sentence))
        and all(map(nearby.__and__, entry.nearby))
    ]


@lru_cache(maxsize=4096)
def _matchers_for(wanted: int) -> list[tuple[list[int], Any]]:
    return [_matcher(names) for names in _GROUPS if _mask("|".join(names)) & wanted]


@cache
def _matcher(names: tuple[str, ...]) -> tuple[list[int], Any]:
    return list(map(_mask, names)), compile_set(_CLASSES[name] for name in names).Match


@cache
def _finder(names: str) -> Any:
    return compile_pattern("|".join(_CLASSES[name] for name in names.split("|")))


@cache
def _mask(names: str) -> int:
    return sum(_BITS[name] for name in names.split("|") if name)


@cache
def _rules() -> list[_Compiled]:
    return [
        _compile(category, reason, rule)
        for category, reasons in RULES.items()
        for reason, rules in reasons.items()
        for rule in rules
    ]


def _compile(category: str, reason: str, rule: Rule) -> _Compiled:
    in_sentence = tuple(map(_mask, f"{rule.act} {rule.then} {rule.beside}".split()))
    nearby, unless = tuple(map(_mask, rule.near.split())), _mask(rule.unless)
    classes = reduce(or_, (*in_sentence, *nearby, unless, _mask(AGGRAVATING)))
    anchor = next((mask for mask in in_sentence[::-1] if not mask & _COMMON_BITS), in_sentence[-1])
    return _Compiled(category, reason, rule, in_sentence, nearby, unless, anchor, classes)
