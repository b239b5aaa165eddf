"""The value of a shell word: quotes removed, and expansions filled in as far as the line itself tells."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from tree_sitter import Node

from safe_agent.shell.parts import UNKNOWN, UNSET

_SPLIT = "\2"  # where an unquoted expansion falls apart into several words
_SPACE = re.compile("[ \t\n]+")
_SPECIAL = re.compile(r"[\\~`$]|^[*?[]")
_ESCAPE = re.compile(r"\\\n|\\(.)", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\\n|\\([$`"\\])')
_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|[abfnrtv\\'\"])")
_BACKTICKS = re.compile("`([^`]*)`")
_PARAMETER = re.compile(r"\$\{(\w+|[@*])(?:\[[@*]\])?(?:(:?[-=?])(.*))?\}", re.DOTALL)
_MOST_BRACE_WORDS = 100


def unescape(text: str) -> str:
    """The escapes of `$'...'` and `printf`."""
    return _C_ESCAPE.sub(lambda match: _escaped(match[0]), text)


def _escaped(escape: str) -> str:
    if escape[1].isdigit():
        return chr(int(escape[1:], 8) & 0xFF)
    letter = escape.encode().decode("unicode_escape") if len(escape) != 3 else chr(int(escape[2:], 16))
    return letter.encode(errors="replace").decode()  # half a surrogate pair could not name a file


def source(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


class Expander(ABC):
    def __init__(self, cwd: str, home: str) -> None:
        self.cwd = cwd
        self.variables = {"HOME": home, "TMPDIR": "/tmp", "IFS": " "}
        self.expansions = 0  # how many there have been, so that a caller can tell a literal word
        self.misread = False  # the grammar took the present script for something that bash does not
        self.provable = True  # false once bash may run code that the tree does not show

    @abstractmethod
    def substitute(self, node: Node) -> str:
        """Walk a command or process substitution, and give the text that takes its place."""

    @abstractmethod
    def overlooked(self, script: str) -> None:
        """Walk commands that the grammar left inside plain text."""

    @abstractmethod
    def spend(self, characters: int) -> None:
        """Raises once the line has cost more than any real one does."""

    def words(self, nodes: Sequence[Node]) -> list[str]:
        words: list[str] = []
        for node in nodes:
            raw = source(node)
            if node.type == "word" and not _SPECIAL.search(raw):
                found = [raw]
            else:
                text = self.value(node)
                found = [word for word in text.split(_SPLIT) if word] if _SPLIT in text else [text]
                if node.type == "concatenation" and "{" in raw:
                    found = self._braces(node, found)
            words += found
        return words

    def assigned(self, node: Node | None) -> str:
        """The value on the right of `=`, which is not split."""
        return self.value(node).replace(_SPLIT, " ") if node else ""

    def value(self, node: Node) -> str:
        raw, kind = source(node), node.type
        self.spend(len(raw) // 16 + 20)
        if kind == "word":
            self.expansions += raw[:1] in "*?["
            self._check_plain_text(raw)
            if raw == "~" or raw.startswith("~/"):
                raw = self.variables["HOME"] + raw[1:]
            return _ESCAPE.sub(r"\1", os.path.expanduser(raw) if raw[1:2].isalpha() else raw)
        if kind == "raw_string":
            return raw[1:-1]
        if kind == "ansi_c_string":
            return unescape(raw[2:-1])
        if kind == "string":
            return self.quoted(node)[1:-1]
        if kind in ("concatenation", "command_name"):
            return "".join(
                self.value(child) if index == 0 or child.type != "word" else self._later_word(child)
                for index, child in enumerate(node.children)
            )
        if kind == "array":
            return _SPLIT.join(self.words(node.named_children))
        if not node.named_child_count and kind != "command_substitution":
            self._check_plain_text(raw)
            return raw
        return _SPACE.sub(_SPLIT, self._expansion(node))

    def quoted(self, node: Node) -> str:
        """A string in double quotes, with its quotes, or the body of a here-document that expands."""
        data, offset, position, pieces = node.text or b"", node.start_byte, 0, []
        for child in (*node.named_children, None):
            if child and child.type in ("string_content", "heredoc_content"):
                continue
            inner = (child.text or b"") if child else b""
            end = child.end_byte - offset - len(inner.lstrip()) if child else len(data)
            text = data[position:end].decode(errors="replace")
            self._check_plain_text(text)
            pieces.append(_QUOTED_ESCAPE.sub(r"\1", text))
            if child:
                value = self._expansion(child)
                several = node.type == "string" and re.fullmatch(rb"\$\{\w+\[@\]\}", inner)
                pieces.append(value.replace(" ", _SPLIT) if several else value)
                position = child.end_byte - offset
        return "".join(pieces)

    def _later_word(self, node: Node) -> str:
        self._check_plain_text(raw := source(node))
        return _ESCAPE.sub(r"\1", raw)

    def _check_plain_text(self, text: str) -> None:
        if "`" in text or "$" in text:
            text = _ESCAPE.sub("", text)
            self.provable &= not re.search(r"`|\$[([{]", text)
            for script in _BACKTICKS.findall(text):
                self.overlooked(script)
            if "$(" in text:
                self.overlooked(text[text.index("$(") :])

    def _expansion(self, node: Node) -> str:
        self.expansions += 1
        raw, kind = source(node).strip(), node.type
        if kind in ("command_substitution", "process_substitution"):
            text = self.substitute(node)
        elif kind == "simple_expansion":
            self.misread |= len(raw.split()) > 1
            text = self._variable(raw[1:])
        elif kind == "expansion" and (form := _PARAMETER.fullmatch(raw)):
            name, operator, _ = form.groups()
            fallback = "".join([self.value(child) for child in node.named_children[1:]])
            text = self._variable(name)
            self.provable &= not operator  # `=` assigns, and the grammar hardly looks into a default
            if text == UNSET and operator:
                text = UNKNOWN if "?" in operator else fallback
        else:
            self.provable &= kind == "brace_expression"  # arithmetic and subscripts run what a variable holds
            for child in node.named_children:
                self.value(child)
            text = UNKNOWN
        self.spend(len(text))
        return text

    def _variable(self, name: str) -> str:
        if name == "PWD":
            return self.cwd
        always_set = not name.isidentifier() or name in ("RANDOM", "USER", "PATH", "OLDPWD", "SHELL", "UID")
        return self.variables.get(name, UNKNOWN if always_set else UNSET)

    def _braces(self, node: Node, words: list[str]) -> list[str]:
        if not any(child.text == b"{" for child in node.children) or not re.search(r",|\.\.", source(node)):
            return words
        import bracex

        self.expansions += 1
        try:
            expanded = [each for word in words for each in bracex.expand(word, limit=_MOST_BRACE_WORDS)]
        except bracex.ExpansionLimitException:
            return [word.partition("{")[0] + UNKNOWN for word in words]
        self.spend(sum(map(len, expanded)))
        return expanded
