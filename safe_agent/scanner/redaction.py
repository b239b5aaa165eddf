"""Removing secret values from text, and putting them back where a file already holds them."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from safe_agent.core.errors import UserError
from safe_agent.core.storage import read_limited
from safe_agent.scanner.matching import compile_set
from safe_agent.scanner.tokens import Found, find_tokens
from safe_agent.scanner.values import spellings, values_in_environment, values_in_file

_PLACEHOLDER = r"\[redacted:[\w.-]{1,40}:[0-9a-f]{8}\]"
_SHORTEST_WRAPPED = 10  # a shorter value could be the end of one line and the start of the next by chance
_SMALL_SEARCH = 2_000_000  # spellings times bytes, below which building a matcher costs more than it saves
_SPELLINGS_LIMIT = 20_000  # past it, further values are known in their plain spelling only
_SET_SIZE = 4000  # spellings in one matcher, which keeps each inside RE2's memory budget


class Redactor:
    def __init__(self, secret_files: Callable[[], Iterable[Path]], environ: Mapping[str, str]) -> None:
        self._secret_files, self._environ = secret_files, environ
        self._key = os.urandom(16)  # so that a placeholder cannot be used to test guesses at its value
        self._issued: dict[str, str] = {}  # the value behind each placeholder
        self._labels: dict[bytes, str] = {}  # of every spelling; a value that was replaced stays secret
        self._stamps: dict[Path | None, tuple[int, ...]] = {}
        self._matchers: list[tuple[list[bytes], Any]] = []

    def redact(self, text: str) -> str:
        """Replace each secret with a placeholder such as `[redacted:API_KEY:1f3a9c20]`. Idempotent."""
        if len(text) < 6:
            return text
        self._follow_sources()
        data = text.encode(errors="surrogatepass")
        while found := self._secrets(data):  # again, because a placeholder can lay bare the start of a token
            pieces, position = [], 0
            for start, end, label in found:
                pieces += [data[position:start], self._placeholder(data[start:end], label)]
                position = end
            data = b"".join([*pieces, data[position:]])
        return data.decode(errors="surrogatepass")

    def restore(self, new_text: str, current_text: str) -> str:
        """Put back the values that `current_text` holds. Raises `UserError` for any other placeholder."""

        def value(match: re.Match[str]) -> str:
            if match[0] in self._issued and self._issued[match[0]] in current_text:
                return self._issued[match[0]]
            if match[0] in current_text:
                return match[0]
            raise UserError(
                f"{match[0]} stands for a secret that this file is not known to hold. "
                "Read the file again and keep its placeholders as they are, or ask the user to add the value."
            )

        return re.sub(_PLACEHOLDER, value, new_text) if "[redacted:" in new_text else new_text

    def overwrites_secret(self, before: str, after: str) -> bool:
        """Whether a file would gain a placeholder and lose a secret."""
        if not set(re.findall(_PLACEHOLDER, after)) - set(re.findall(_PLACEHOLDER, before)):
            return False
        held = (self._issued.get(name) for name in set(re.findall(_PLACEHOLDER, self.redact(before))))
        return any(value and after.count(value) < before.count(value) for value in held)

    def _secrets(self, data: bytes) -> list[Found]:
        """In order, with those that overlap joined, and none inside a placeholder of ours."""
        found = sorted([*self._known(data), *self._wrapped(data), *find_tokens(data)], key=_outermost_first)
        if not found:
            return []
        covered = bytearray(len(data))
        for match in re.finditer(_PLACEHOLDER.encode(), data):
            if match[0].decode() in self._issued:
                covered[match.start() : match.end()] = b"\1" * len(match[0])
        joined: list[Found] = []
        for start, end, label in found:
            if covered.find(1, start, end) >= 0:
                continue
            if joined and start < joined[-1][1]:
                first, last, label = joined.pop()
                start, end = first, max(last, end)
            joined.append((start, end, label))
        return joined

    def _known(self, data: bytes) -> Iterator[Found]:
        for spelling in self._present(data):
            start = data.find(spelling)
            while start >= 0:
                yield start, start + len(spelling), self._labels[spelling]
                start = data.find(spelling, start + len(spelling))

    def _wrapped(self, data: bytes) -> Iterator[Found]:
        """Values that a line break runs through, as `base64`, `xxd -p` and `fold` print them."""
        joined = data.translate(None, b"\r\n") if self._labels and b"\n" in data else b""
        for spelling in self._present(joined) if joined else ():
            if len(spelling) >= _SHORTEST_WRAPPED and joined.count(spelling) > data.count(spelling):
                pattern = rb"[\r\n]*".join(re.escape(bytes([byte])) for byte in spelling)
                yield from ((*match.span(), self._labels[spelling]) for match in re.finditer(pattern, data))

    def _present(self, data: bytes) -> list[bytes]:
        if not self._matchers:
            if len(self._labels) * (len(data) + 100) < _SMALL_SEARCH:
                return [spelling for spelling in self._labels if spelling in data]
            known = list(self._labels)
            groups = (known[start : start + _SET_SIZE] for start in range(0, len(known), _SET_SIZE))
            self._matchers = [(group, compile_set((each[:24] for each in group), 32)) for group in groups]
        likely = (group[number] for group, matcher in self._matchers for number in matcher.Match(data) or ())
        return [spelling for spelling in likely if spelling in data]

    def _placeholder(self, value: bytes, label: str) -> bytes:
        digest = hashlib.blake2s(value, key=self._key, digest_size=4).hexdigest()
        placeholder = f"[redacted:{label}:{digest}]"
        self._issued[placeholder] = value.decode(errors="surrogatepass")
        return placeholder.encode()

    def _follow_sources(self) -> None:
        if None not in self._stamps:
            self._stamps[None] = ()
            self._learn(values_in_environment(self._environ))
        for path in self._secret_files():
            with suppress(OSError, UserError):  # gone, unreadable, or too large to be a list of secrets
                status = os.stat(path)
                stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                if self._stamps.get(path) != stamp:
                    self._stamps[path] = stamp
                    self._learn(values_in_file(read_limited(path).decode("utf-8-sig", "ignore")))

    def _learn(self, values: Iterable[tuple[str, str]]) -> None:
        for name, value in values:
            label = re.sub(r"[^A-Za-z0-9_.-]", "", name)[-40:]
            plain = value.encode(errors="replace")
            if plain not in self._labels:
                forms = spellings(value) if len(self._labels) < _SPELLINGS_LIMIT else {plain}
                self._labels |= dict.fromkeys(forms, label if label and value not in name else "value")
                self._matchers = []


def _outermost_first(found: Found) -> tuple[int, int]:
    return found[0], -found[1]
