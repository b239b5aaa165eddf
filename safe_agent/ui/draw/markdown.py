"""A model's Markdown as lines. Nothing in it is hidden: HTML stays text, and a link shows its target."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.text import Text

from safe_agent.ui.draw.code import code_lines
from safe_agent.ui.draw.painter import BLANK, Lines, Painter
from safe_agent.ui.draw.tables import table_lines

_LISTS = ("bullet_list", "ordered_list")
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_PIECE = 1200  # characters of an unfinished block that are drawn again in each frame
_TABLE_HEAD = re.compile(r".*\|.*\n[-:| ]+\n")


class Document:
    """Text that may still grow. Only its last block is parsed again, so a long reply streams as fast."""

    def __init__(self, paint: Painter, width: int) -> None:
        self.paint, self.width = paint, width
        self._parser = MarkdownIt("js-default").disable("reference")
        self._outliner = MarkdownIt("js-default").disable(["reference", "inline"])
        self._settled: Lines = []  # of the blocks that nothing can be added to
        self._settled_length = 0
        self._rough: Lines = []  # of a huge unfinished block, drawn piece by piece until it ends
        self._rough_length = 0

    def lines(self, text: str, growing: bool = False) -> Lines:
        """`text` starts with the text of the call before."""
        piece_is_full = len(text) - self._settled_length - self._rough_length > _PIECE
        if piece_is_full or not (growing and self._rough):
            self._settle(text)
        block = text[self._settled_length :]
        return self._settled + (self._draw_in_pieces(block) if growing else self._draw(block))

    def _settle(self, text: str) -> None:
        source = text[self._settled_length :].split("\n")
        # A line that is still being written may turn out to continue the block before it.
        starts = self._starts("\n".join(source[:-1]))
        for start, end in zip([0, *starts[1:]], starts[1:], strict=False):
            block = "\n".join(source[start:end]) + "\n"
            self._settled += self._draw(block) + ([] if source[end - 1].strip() else [BLANK])
            self._settled_length += len(block)
            self._rough, self._rough_length = [], 0

    def _starts(self, source: str) -> list[int]:
        """Each item of a list counts as a block, or a long list would be parsed whole in every frame."""
        return [
            token.map[0]
            for token in self._outliner.parse(source.replace("\r", " "))
            if token.map
            and token.level == (token.type == "list_item_open")
            and token.type.removesuffix("_open") not in _LISTS
        ]

    def _draw_in_pieces(self, block: str) -> Lines:
        def draw(piece: str) -> Lines:
            head = _TABLE_HEAD.match(block) if self._rough else None
            return self._draw(head[0] + piece)[1:] if head else self._draw(piece)

        rest = block[self._rough_length :]
        fenced = "```" in block or "~~~" in block  # code is cheap already, and a piece of it would be prose
        if len(rest) > _PIECE and not fenced:
            end = rest.rfind("\n") + 1 or rest.rfind(" ") + 1 or len(rest)
            self._rough += draw(rest[:end])
            self._rough_length += end
        return self._rough + draw(block[self._rough_length :])

    def _draw(self, source: str) -> Lines:
        return _children(self.paint, self.width, SyntaxTreeNode(self._parser.parse(source)))


def _block(paint: Painter, width: int, node: SyntaxTreeNode) -> Lines:
    match node.type:
        case "paragraph":
            return paint.wrap(width, _inline(paint, node))
        case "heading":
            text = _inline(paint, node)
            text.stylize("heading")
            return paint.wrap(width, text)
        case "fence" | "code_block":
            language = "".join(node.info.split()[:1])
            return code_lines(paint, width, node.content, language)
        case "list_item":
            marker = f"{node.info}. " if node.info else "• "
            return paint.indent(_children(paint, width - len(marker), node) or [BLANK], (marker, "muted"))
        case "blockquote":
            return paint.indent(_children(paint, width - 2, node), ("│ ", "border"), ("│ ", "border"))
        case "table":
            rows = [row for section in node.children for row in section.children]
            return table_lines(
                paint, width, [[_inline(paint, cell) for cell in row.children] for row in rows]
            )
        case "hr":
            return [paint.rule(width)]
    return _children(paint, width, node)


def _children(paint: Painter, width: int, node: SyntaxTreeNode) -> Lines:
    lines: Lines = []
    for before, child in zip([None, *node.children], node.children, strict=False):
        if before and child.map and child.map[0] > _last_line(before):
            lines.append(BLANK)
        lines += _block(paint, width, child)
    return lines


def _last_line(node: SyntaxTreeNode) -> int:
    """Where the block's own text ends: a list's range also takes in the blank lines after it."""
    if node.type in (*_LISTS, "list_item") and node.children:
        return _last_line(node.children[-1])
    return node.map[1] if node.map else 0


def _inline(paint: Painter, node: SyntaxTreeNode) -> Text:
    if node.type in ("softbreak", "hardbreak"):
        return paint.text("\n")
    if not node.children and node.type in ("text", "code_inline"):
        return paint.text((node.content, "name" if node.type == "code_inline" else ""))
    text = paint.text(*(_inline(paint, child) for child in node.children))
    text.stylize(_INLINE_STYLES.get(node.type, ""))
    target = str(node.attrs.get("href", node.attrs.get("src", "")))
    return paint.text(text, (f" ({target})", "muted")) if target and target != text.plain else text
