"""Plain lines: the small part of bash's syntax in which nothing expands, so that the text is what runs.

The grammar reads some lines unlike bash. Here every node must be listed, and every byte must be in a listed
token or a blank, so that no such difference can hide a command.
"""

import re

from tree_sitter import Node

_BETWEEN_COMMANDS, _BETWEEN_WORDS = rb"[ \t\n]*", rb"[ \t]+"
# The nodes that hold others, and what may stand between those.
_GROUPS = {
    **dict.fromkeys(("program", "list", "pipeline"), _BETWEEN_COMMANDS),
    **dict.fromkeys(("command", "redirected_statement"), _BETWEEN_WORDS),
    **dict.fromkeys(("command_name", "concatenation"), b""),
}
_TOKENS = {
    "word": rb"(?:[\w@%+=:,./^-]|(?<=\w)~)+",
    "number": rb"-?\d+",
    "raw_string": rb"'[^'\x00-\x08\x0b-\x1f\x7f]*'",
    "string": rb'"[^"$`\\\x00-\x08\x0b-\x1f\x7f]*"',
    "file_redirect": rb"[12]?> ?/dev/null|2>&1",
    **{sign: re.escape(sign).encode() for sign in ("&&", "||", "|", ";")},
}


def is_plain(root: Node, line: bytes) -> bool:
    """Whether it is only words and quoted text, joined by `&&`, `||`, `|`, `;` or line ends."""
    if (line[: root.start_byte] + line[root.end_byte :]).strip(b" \t\n"):
        return False
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in _TOKENS:
            if not re.fullmatch(_TOKENS[node.type], line[node.start_byte : node.end_byte]):
                return False
            continue
        if node.type not in _GROUPS or not node.children:
            return False
        edges = [node.start_byte, *(e for child in node.children for e in child.byte_range), node.end_byte]
        first, *gaps, last = (line[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        if (first + last).strip(b" \t\n" * (node == root)):
            return False
        if not all(re.fullmatch(_GROUPS[node.type], gap) for gap in gaps):
            return False
        waiting += node.children
    return True
