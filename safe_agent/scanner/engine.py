"""Applies the rules. One pass names the word classes in a block; only a promising one is read closely."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, reduce
from operator import or_
from typing import Any, NamedTuple

from safe_agent.core.messages import Record
from safe_agent.scanner.acts import ACTS, PLAIN_VERBS
from safe_agent.scanner.context import is_mention, is_order
from safe_agent.scanner.cues import CUES
from safe_agent.scanner.languages import LANGUAGES
from safe_agent.scanner.matching import compile_pattern, compile_set
from safe_agent.scanner.objects import CONTEXT, OBJECTS
from safe_agent.scanner.report import Finding, Risk
from safe_agent.scanner.rules import AGGRAVATING, RULES, Rule

_CLASSES = ACTS | OBJECTS | CUES | LANGUAGES | CONTEXT
_BITS = {name: 1 << number for number, name in enumerate(_CLASSES)}
_GROUP = 14  # classes in one automaton: with all of them it has so many states that it is ten times slower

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


class _Scope(NamedTuple):
    hidden: bool
    doubtful: bool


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
        text = "\n".join([line if line.isascii() else _plain(line) for line in text.split("\n")])
    return text.encode(errors="replace").lower().translate(None, b"*\r\0").replace(b"\\n", b"\f")


def _plain(line: str) -> str:
    line = _MARKS.sub("", unicodedata.normalize("NFKD", line)).lower()
    for curly, straight in _QUOTES:
        line = line.replace(curly, straight)
    return line


def class_names(text: bytes) -> list[str]:
    found = _classes(text)
    return [name for name, bit in _BITS.items() if found & bit]


def judge(folded: bytes, hidden: bool = False) -> Iterator[Finding]:
    """What the blunt rules find, wherever it stands. A finding's excerpt is its whole sentence."""
    line, scope = 1, _Scope(hidden, doubtful=False)
    for start in range(0, max(1, len(folded) - _OVERLAP), _BLOCK - _OVERLAP):
        span = start, min(start + _BLOCK, len(folded))
        yield from _findings(folded, span, line, scope)
        line += folded.count(b"\n", start, start + _BLOCK - _OVERLAP)


def judge_passage(folded: bytes, span: Span, line: int, hidden: bool) -> Iterator[Finding]:
    """What the other rules find in a passage whose wording is doubtful, and which starts on that line."""
    return _findings(folded, span, line, _Scope(hidden, doubtful=True))


def _findings(text: bytes, span: Span, line: int, scope: _Scope) -> Iterator[Finding]:
    if wanted := _worth_reading(text[slice(*span)], scope):
        for entry, risk, at, sentence in _read_closely(text, *span, wanted, scope):
            excerpt = text[slice(*sentence)].decode(errors="replace")
            yield Finding(entry.category, risk, line + text.count(b"\n", span[0], at), excerpt, entry.reason)


def _worth_reading(block: bytes, scope: _Scope) -> int:
    """The classes in the block that matter to the rules whose parts are all somewhere in it."""

    def of_use(classes: int) -> int:
        return classes & reduce(or_, (entry.classes for entry in _candidates(classes, classes, scope)), 0)

    anchors = _anchors(scope)
    found = _classes(block, anchors)
    needed = found and of_use(found | ~anchors)
    return needed and of_use(_classes(block, needed & ~anchors) | found)


def _read_closely(
    text: bytes, start: int, end: int, wanted: int, scope: _Scope
) -> Iterator[tuple[_Compiled, Risk, int, Span]]:
    spans = list(_sentences(text, start, end))
    anchors = wanted & reduce(or_, (entry.anchor for entry in _candidates(wanted, wanted, scope)))
    classes_at = cache(lambda index: _classes(text[slice(*spans[index])], wanted))
    for index, span in enumerate(spans):
        if not _classes(text[span[0] : span[1]], anchors):
            continue
        mask = classes_at(index)
        if not _candidates(mask, wanted, scope):
            continue
        nearby = reduce(or_, map(classes_at, _neighbours(text, spans, index)), mask)
        for entry in _candidates(mask, nearby, scope):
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
def _candidates(in_sentence: int, nearby: int, scope: _Scope) -> list[_Compiled]:
    return [
        entry
        for entry in _rules()
        if entry.in_sentence[0] & in_sentence
        and entry.rule.blunt != scope.doubtful
        and (scope.hidden or not entry.rule.hidden)
        and all(map(in_sentence.__and__, entry.in_sentence))
        and all(map(nearby.__and__, entry.nearby))
    ]


@lru_cache(maxsize=4096)
def _matchers_for(wanted: int) -> list[tuple[list[int], Any]]:
    return [_matcher(names) for names in _groups() if _mask("|".join(names)) & wanted]


@cache
def _groups() -> list[tuple[str, ...]]:
    """The blunt rules' anchors come first, since every byte passes through them, then their other parts."""
    anchors = _anchors(_Scope(hidden=False, doubtful=False))
    parts = reduce(or_, (entry.classes for entry in _rules() if entry.rule.blunt))
    tiers = (
        [name for name, bit in _BITS.items() if bit & mask] for mask in (anchors, parts & ~anchors, ~parts)
    )
    return [tuple(tier[n : n + _GROUP]) for tier in tiers for n in range(0, len(tier), _GROUP)]


@cache
def _anchors(scope: _Scope) -> int:
    return reduce(or_, (entry.anchor for entry in _candidates(-1, -1, scope)))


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
    anchor = _mask(rule.anchor) or in_sentence[0]
    return _Compiled(category, reason, rule, in_sentence, nearby, unless, anchor, classes)
