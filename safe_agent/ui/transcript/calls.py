"""Tool calls: a row each, with the little of their output that matters until they are expanded."""

import difflib
from collections.abc import Callable

import msgspec
from textual.strip import Strip

from safe_agent.core.effects import USER
from safe_agent.core.messages import ToolCall, ToolResult
from safe_agent.core.text import count
from safe_agent.ui.draw.code import change_lines, code_lines, diff_lines
from safe_agent.ui.draw.painter import Lines, Painter
from safe_agent.ui.transcript.entries import EXPAND_HINT, Entry

_MARKS = {
    "running": ("●", "accent"),
    "ok": ("✓", "success"),
    "error": ("✗", "error"),
    "denied": ("⊘", "warning"),
    "cancelled": ("■", "muted"),
    "unknown": ("?", "warning"),
    "held": ("◦", "muted"),
}
_LABELS = {"bash": "$", "run_subagent": "agent", "secure_web_search": "web search"}
_QUIET_TOOLS = ("read", "grep", "find", "ls", "todo", "edit", "write", "run_subagent")  # when they succeed
_LIVE_CHARACTERS = 8000
_FOLDED_LINES = 4
_FOLDED_OWN_LINES = 40  # of the user's own command, whose output is the point
_FOLDED_DIFF_LINES = 10
_FOLDED_CHILD_CALLS = 2
_REMEMBERED_CHILD_CALLS = 100


class _Written(msgspec.Struct):
    """What the arguments of `edit` and `write` say about the change."""

    path: str = ""
    old_text: str = ""
    new_text: str = ""
    content: str = ""


class Call(Entry):
    compact = True

    def __init__(self, call: ToolCall, title: Callable[[], str], caller: str) -> None:
        self.call, self.caller = call, caller
        self._title = title  # late, because most calls of a resumed session are never on screen
        self._live = ""
        self.result: ToolResult | None = None
        self._children: list[Call] = []  # the latest calls of the child agent that this call started
        self._child_count = 0

    def add_child(self, call: "Call") -> None:
        self._children = [*self._children[1 - _REMEMBERED_CHILD_CALLS :], call]
        self._child_count += 1

    def add_output(self, text: str) -> None:
        self._live = (self._live + text)[-_LIVE_CHARACTERS:]

    def finish(self, result: ToolResult) -> None:
        self.result, self._live = result, ""

    @property
    def _status(self) -> str:
        return self.result.status if self.result else "running"

    def draw(self, paint: Painter, width: int, expanded: bool) -> Lines:
        body = self._child_lines(paint, width - 4, expanded) + self._body(paint, width - 4, expanded)
        return self.heading(paint, width, expanded) + paint.indent(body, "    ")

    def heading(self, paint: Painter, width: int, expanded: bool = False) -> Lines:
        name = self.call.name
        mark, style = _MARKS[self._status]
        label = "mcp" if name.startswith("mcp__") else _LABELS.get(name, name)  # its title names the tool
        start = paint.text((f"{mark} ", style), (label, "bold"), " ")
        title = self._title().strip()
        if expanded:
            return paint.wrap(width, title, first=start, rest="    ")
        first, more, _ = title.partition("\n")
        detail = paint.text((f"{' …' if more else ''}{self._detail()}", "muted"))
        return [Strip.join([paint.row(width - detail.cell_len, start, first), paint.row(width, detail)])]

    def _detail(self) -> str:
        result = self.result
        if self._child_count:
            return f"  {count(self._child_count, 'call')}"
        if result is None or result.status != "ok" or self.call.name not in _QUIET_TOOLS:
            return ""
        if result.changes:
            return f"  {result.changes[0].note}"
        lines = result.text.count("\n") + 1
        return f"  {count(lines, 'line')}" if lines > 1 else ""

    def _child_lines(self, paint: Painter, width: int, expanded: bool) -> Lines:
        """What the child is doing now, and whatever it was refused or changed."""
        lines: Lines = []
        for child in self._children:
            if child.result and (child.result.changes or child.result.status == "denied"):
                lines += child.draw(paint, width, False)
            elif expanded or (self.result is None and child in self._children[-_FOLDED_CHILD_CALLS:]):
                lines += child.heading(paint, width)
        return lines

    def _body(self, paint: Painter, width: int, expanded: bool) -> Lines:
        result = self.result
        if result is None:
            status = self._live.rstrip("\n").rpartition("\n")[2]
            return self._output(paint, width, self._live if self.call.name == "bash" else status, expanded)
        if self._status == "held" and not expanded:
            names = ", ".join(result.runbooks)
            return paint.wrap(width, (f"Not run yet: the model first reads the runbook {names}", "muted"))
        if result.status == "ok" and result.changes and self.call.name in ("edit", "write"):
            return self._written(paint, width, expanded)
        if result.status == "ok" and self.call.name in _QUIET_TOOLS and not expanded:
            return []
        text = result.text.removeprefix("Interrupted by the user.")  # the end of the turn says so
        if result.changes and text.endswith("]"):  # the model's list of changes, drawn better below
            text = f"\n{text}".rpartition("\n[")[0]
        changes = change_lines(paint, width, result.changes, 1000 if expanded else _FOLDED_LINES)
        return self._output(paint, width, text, expanded) + changes

    def _output(self, paint: Painter, width: int, text: str, expanded: bool) -> Lines:
        denied = self.result is not None and self.result.status == "denied"
        style = "warning" if denied else "" if self.caller == USER else "muted"
        source = text.replace("\r\n", "\n").strip("\n").split("\n") if text.strip() else []
        if expanded:
            return paint.wrap(width, ("\n".join(source), style)) if source else []
        limit = _FOLDED_OWN_LINES if self.caller == USER else _FOLDED_LINES
        if self.result is None:
            return [paint.row(width, (line, style)) for line in source[-limit:]]
        # A command's outcome is at the end of its output, anything else's at the start.
        from_end = self.call.name == "bash" and not denied
        shown = source if len(source) <= limit else source[1 - limit :] if from_end else source[: limit - 1]
        shown = [text if len(text) < 3 * width else f"{text[: 2 * width]}…" for text in shown]
        # Of a call that went well, only the last line is worth more than a row.
        cut = shown[:-1] if self.result.status == "ok" and self.caller != USER else []
        lines = [paint.row(width, (line.expandtabs(4), style)) for line in cut]
        lines += paint.wrap(width, ("\n".join(shown[len(cut) :]), style)) if shown else []
        if len(shown) == len(source):
            return lines
        more = _more(paint, width, len(source) - len(shown))
        return more + lines if from_end else lines + more

    def _written(self, paint: Painter, width: int, expanded: bool) -> Lines:
        try:
            written = msgspec.json.decode(self.call.arguments, type=_Written)
        except msgspec.DecodeError:
            return []
        if self.call.name == "write":
            language = written.path.rpartition(".")[2]
            return code_lines(paint, width, written.content, language) if expanded else []
        old, new = written.old_text.split("\n"), written.new_text.split("\n")
        diff = list(difflib.unified_diff(old, new, lineterm="", n=1))[2:]
        if expanded or len(diff) <= _FOLDED_DIFF_LINES + 1:
            return diff_lines(paint, width, "\n".join(diff), numbered=False)
        lines = diff_lines(paint, width, "\n".join(diff[:_FOLDED_DIFF_LINES]), numbered=False)
        return lines + _more(paint, width, len(diff) - _FOLDED_DIFF_LINES)


def _more(paint: Painter, width: int, lines: int) -> Lines:
    return [paint.row(width, (f"… {count(lines, 'more line')} · {EXPAND_HINT}", "thought"))]
