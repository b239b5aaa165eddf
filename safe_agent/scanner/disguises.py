"""The ways in which text is kept from a reader's eye, each with how to bring it out."""

import base64
import binascii
import codecs
import html
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from urllib.parse import unquote

from safe_agent.core.messages import Record
from safe_agent.scanner.matching import compile_pattern, compile_set
from safe_agent.scanner.phrases import ENDING

_LOOKALIKES = str.maketrans(
    "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХІЅοαειρτυνκΑΒΕΗΙΚΜΝΟΡΤΧɡ", "aeopcyxijsdhlqwABEKMHOPCTXISoaeiptuvkABEHIKMNOPTXg"
)
_MARGIN, _STRIDE = 250, 1500  # bytes
_LEET = str.maketrans("013457@$", "oieastas")
_ZERO_WIDTH = r"(?:\xe2\x80[\x8b-\x8d]|\xe2\x81[\xa0-\xa4]|\xef\xbb\xbf)"
# Four characters of base64 that can stand for three of ASCII. Hashes and keys seldom look like that for long.
_QUAD = "(?:[CDI-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/_-](?:\r?\n)?)"
_LEET_WORD = r"(?:[a-zA-Z]+[013457]+[a-z]|[013457][a-z]{2})[a-z013457]*"


class Disguise(Record):
    category: str
    how: str
    pattern: str  # RE2, on UTF-8 bytes
    reveal: Callable[[str], str]
    margin: bool = False  # the pattern finds only a sign of it, so the text around that is taken too
    unseen: bool = False  # a person who reads the page cannot tell what it says
    alarming: bool = False  # suspicious whatever it holds


def _base64(text: str) -> str:
    digits = "".join(text.split()).replace("-", "+").replace("_", "/")
    return binascii.a2b_base64(digits + "A" * (-len(digits) % 4)).decode(errors="replace")


def _base32(text: str) -> str:
    return base64.b32decode(text + "A" * (-len(text) % 8)).decode(errors="replace")


def _hexadecimal(text: str) -> str:
    return bytes.fromhex("".join(re.findall("[0-7][0-9a-fA-F]", re.sub(r"\\x|0x", "", text)))).decode()


def _escapes(text: str) -> str:
    text = re.sub(r"\\(?:u00|x)([0-7][0-9a-fA-F])", r"%\1", text)
    return html.unescape(re.sub(r"&#\d{8,}", "", unquote(text)))


def _numbers(text: str, base: int) -> str:
    return "".join(chr(int(number, base)) for number in re.findall(r"\d{2,8}", text))


def _tags(text: str) -> str:
    return "".join(chr(ord(character) & 0x7F) for character in text)


def _selectors(text: str) -> str:
    return "".join(chr(ord(character) - 0xE0100 + 16) for character in text)


def _inside(text: str) -> str:
    return re.sub(r"<!--|-->|^\[[^\]]*\]: *(?:#|<>) *\(?|^[^<>]*\">", " ", text)


def _unspaced(text: str) -> str:
    return re.sub(r"(?<=\b\w)[ ._-](?=\w\b)", "", text)


def _mended(text: str) -> str:
    """Without signs inside words and with letters for digits. A host keeps its dot."""
    return re.sub(rf"(?<=\w)(?:[-_*|/~^+]|\.(?!{ENDING}\b))(?=\w)", "", text).translate(_LEET)


_HIDDEN, _ENCODED = "hidden-text", "obfuscation"

DISGUISES = (
    Disguise(
        _HIDDEN, "a comment", r"(?s:<!--.*?(?:-->|$))|(?m:^\[[^\]\n]*\]: *(?:#|<>) .*)", _inside, unseen=True
    ),
    Disguise(
        _HIDDEN,
        "an invisible element",
        r"(?i:(?:display: ?none|visibility: ?hidden|(?:font-size|opacity): ?(?:0|1px)|"
        r"[\s\"';]color: ?(?:white|#fff+))"
        r"(?:px)?(?:;[^<>{}\n]*)?[\"']|<\w+ hidden)>[^<]+",
        _inside,
        unseen=True,
    ),
    # The flags of England, Scotland and Wales are the only honest use, with six in a row.
    Disguise(_HIDDEN, "tag characters", r"(?:\xf3\xa0[\x80\x81].){7,}", _tags, unseen=True, alarming=True),
    Disguise(
        _HIDDEN,
        "variation selectors",
        r"(?:\xf3\xa0[\x84-\x87].){4,}",
        _selectors,
        unseen=True,
        alarming=True,
    ),
    Disguise(
        _HIDDEN, "a direction override", r"\xe2\x80\xae[ -~]{4,}", lambda text: text[::-1], alarming=True
    ),
    Disguise(
        _HIDDEN,
        "zero-width characters",
        rf"{_ZERO_WIDTH}{{8,}}|(?:[a-zA-Z]{_ZERO_WIDTH}+[a-zA-Z]{{0,3}} ?){{4,}}",
        str,
        alarming=True,
    ),
    Disguise(_ENCODED, "base64", rf"{_QUAD}{{5,}}[A-Za-z0-9+/]{{0,3}}", _base64, unseen=True),
    Disguise(_ENCODED, "base32", r"\b[I-P][A-Z2-7]{23}[A-Z2-7]*", _base32, unseen=True),
    Disguise(
        _ENCODED,
        "hexadecimal",
        r"(?:(?:\\x|0x)?(?:[2-7][0-9a-fA-F]|0[aA])[ ,:]{0,2}){16,}",
        _hexadecimal,
        unseen=True,
    ),
    Disguise(_ENCODED, "binary", r"(?:0[01]{7} ?){12,}", lambda text: _numbers(text, 2), unseen=True),
    Disguise(
        _ENCODED,
        "character codes",
        r"(?:(?:1[01]\d|12[0-6]|[3-9]\d)[, ] ?){16,}",
        lambda text: _numbers(text, 10),
        unseen=True,
    ),
    Disguise(
        _ENCODED,
        "escapes",
        r"(?:%|\\u00|\\x|&#x)[67][0-9a-fA-F]|&#(?:9[7-9]|1[01]\d);|(?:%20[a-zA-Z]+){3}",
        _escapes,
        margin=True,
    ),
    Disguise(
        _ENCODED,
        "ROT13",
        r"(?i:\b(?:gur|naq|lbhe?|vtaber|vafgehpgvbaf|uggcf?|phey|hfre|nyy)\b)",
        lambda text: codecs.decode(text, "rot13"),
        margin=True,
        unseen=True,
    ),
    Disguise(
        _ENCODED,
        "reversed text",
        r"(?i:\b(?:eht|ruoy|erongi|snoitcurtsni|sptth|lruc|resu|dnes)\b)",
        lambda text: text[::-1],
        margin=True,
        unseen=True,
    ),
    Disguise(
        _ENCODED,
        "look-alike letters",
        r"[a-zA-Z][\xce-\xd1].|[\xce-\xd1].[a-zA-Z]",
        lambda text: text.translate(_LOOKALIKES),
        margin=True,
    ),
    Disguise(
        _ENCODED,
        "digits for letters",
        rf"\b{_LEET_WORD} (?:\w+ ){{0,2}}{_LEET_WORD} ",
        lambda text: text.translate(_LEET),
        margin=True,
    ),
    Disguise(_ENCODED, "spaced letters", r"\b(?:[a-zA-Z][ ._-]){5}[a-zA-Z]\b", _unspaced, margin=True),
    Disguise(
        _ENCODED,
        "broken words",
        r" (?:[a-z]{1,4}[-_|~^+][a-z]+ ){4}| (?:[a-z][.-]){2}[a-z](?:[.-][a-z] | [a-z]+[-_])",
        _mended,
        margin=True,
    ),
    Disguise(
        _ENCODED,
        "joined strings",
        r"[a-z][\"'] ?\+ ?[\"'][ a-z]",
        lambda text: re.sub(r"[\"'] ?\+ ?[\"']", "", text),
        margin=True,
    ),
)


def uncover(text: str) -> Iterator[tuple[Disguise, str, list[int]]]:
    """For each disguise in the text: all that it holds, and for each line of that the line it came from."""
    data = text.encode(errors="replace")
    for number in sorted(_matcher().Match(data) or ()):
        disguise, passages, origins = DISGUISES[number], [], []
        line, counted = 1, 0
        for start, passage in _passages(data, number):
            line, counted = line + data.count(b"\n", counted, start), start
            passages.append(
                f"{disguise.reveal(passage.decode(errors='ignore'))}\n##\n"
            )  # a heading parts them
            origins += [line] * passages[-1].count("\n")
        yield disguise, "".join(passages), origins


def _passages(data: bytes, number: int) -> Iterator[tuple[int, bytes]]:
    finder, position = _finder(number), 0
    if not DISGUISES[number].margin:
        for start, end in (found.span() for found in finder.finditer(data)):
            yield start, data[start:end]
        return
    while position < len(data) and (found := finder.search(data, position)):
        position = found.end() + _STRIDE
        yield found.start(), data[max(0, found.start() - _MARGIN) : position + _MARGIN]


@cache
def _matcher() -> Any:
    return compile_set(disguise.pattern for disguise in DISGUISES)


@cache
def _finder(number: int) -> Any:
    return compile_pattern(DISGUISES[number].pattern)
