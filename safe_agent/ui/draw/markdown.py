"""A model's Markdown as lines. Nothing in it is hidden: HTML stays text, and a link shows its target."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.text import Text

from safe_agent.ui.draw.code import code_lines
from safe_agent.ui.draw.painter import BLANK, Lines, Painter
from safe_agent.ui.draw.tables import table_lines

_LISTS = ("bullet_list", "ordered_list")
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}


class Document:
    """Text that may still grow. Only its last block is parsed again, so a long reply streams as fast."""

    def __init__(self, paint: Painter, width: int) -> None:
        self.paint, self.width = paint, width
        self._parser = MarkdownIt("js-default").disable("reference")
        self._settled: Lines = []  # of the blocks that nothing can be added to
        self._settled_length = 0

    def lines(self, text: str) -> Lines:
        """`text` starts with the text of the call before."""
        source = text[self._settled_length :].split("\n")
        # A line that is still being written may turn out to continue the block before it.
        starts = [node.map[0] for node in self._blocks("\n".join(source[:-1])) if node.map]
        for start, end in zip([0, *starts[1:]], starts[1:], strict=False):
            block = "\n".join(source[start:end]) + "\n"
            self._settled += self._draw(block) + ([] if source[end - 1].strip() else [BLANK])
            self._settled_length += len(block)
        return self._settled + self._draw(text[self._settled_length :])

    def _blocks(self, source: str) -> list[SyntaxTreeNode]:
        """Each item of a list counts as a block, or a long list would be parsed whole in every frame."""
        nodes = SyntaxTreeNode(self._parser.parse(source.replace("\r", " "))).children
        return [block for node in nodes for block in (node.children if node.type in _LISTS else [node])]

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
