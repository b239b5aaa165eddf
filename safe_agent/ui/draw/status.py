"""The lines around the editor: tasks, waiting input and progress above it, the status below it."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from safe_agent.core.state import State
from safe_agent.core.text import count
from safe_agent.ui.draw.painter import Lines, Painter

_MODE_STYLES = {"ask": "accent", "read-only": "muted", "auto": "success", "yolo": "alarm"}
_CONTAINMENT_STYLES = {"off": "caution", "none": "alarm"}
_TASK_MARKS = {"done": ("✓", "muted"), "in_progress": ("▸", "bold"), "pending": ("○", "muted")}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_SHOWN_QUEUED = 3
_FULL_CONTEXT = 0.7


def status_lines(paint: Painter, width: int, state: State, jobs: int) -> Lines:
    safety = paint.text(
        (f"  permission: {state.mode}", _MODE_STYLES[state.mode]),
        (" · ", "muted"),
        (f"sandbox: {state.containment}", _CONTAINMENT_STYLES.get(state.containment, "muted")),
        (f" · {count(jobs, 'job')}" if jobs else "", "accent"),
    )
    use = _use(paint, state)
    model, thinking = state.model or "no model", f" {state.thinking}" if state.thinking else ""
    room = width - safety.cell_len - use.cell_len - 2
    if len(model + thinking) > room:
        model = model.rpartition("/")[2]
    if room >= 8:
        name = paint.text((model + thinking, "muted"))
        name.truncate(room, overflow="ellipsis")
        lines = [paint.row(width - 1, safety, right=paint.text(name, use))]
    else:
        lines = [paint.row(width, safety), paint.row(width, (f"  {model}", "muted"), use)]
    if state.strict:
        lines += paint.wrap(width, (state.strict, "warning"), first=("  strict: ", "caution"), rest="  ")[:3]
    return lines


def _use(paint: Painter, state: State) -> Text:
    tokens, window = state.context_tokens, state.context_window
    used = f"{tokens / window:.0%}" if window else f"{tokens / 1000:.1f}k"
    style = "warning" if window and tokens > window * _FULL_CONTEXT else "muted"
    context = paint.text((" · ", "muted"), (f"{used} ctx", style)) if tokens else ""
    return paint.text(context, (f" · ${state.usage.cost_usd:.2f}", "muted"))


def task_lines(paint: Painter, width: int, tasks: Sequence[Mapping[str, str]], room: int) -> Lines:
    """Up to `room` tasks around the first that is not done. A finished list is no longer shown."""
    unfinished = [index for index, task in enumerate(tasks) if task["status"] != "done"]
    if not unfinished:
        return []
    tally = f" {len(tasks) - len(unfinished)} of {len(tasks)} done"
    upcoming = "" if room else f" · next: {tasks[unfinished[0]]['text']}"
    lines = [paint.row(width, ("  Tasks", "bold"), (tally + upcoming, "muted"))]
    start = max(0, min(unfinished[0] - (room > 1), len(tasks) - room))
    for task in tasks[start : start + room]:
        mark, style = _TASK_MARKS[task["status"]]
        lines.append(paint.row(width, (f"  {mark} {task['text']}", style)))
    return lines


def queued_lines(paint: Painter, width: int, queued: Sequence[str]) -> Lines:
    lines = [paint.row(width, ("  queued: ", "accent"), (text, "muted")) for text in queued[-_SHOWN_QUEUED:]]
    if len(queued) > _SHOWN_QUEUED:
        lines[0] = paint.row(
            width, (f"  queued: {len(queued) - _SHOWN_QUEUED + 1} earlier messages", "muted")
        )
    return lines


def progress_text(paint: Painter, doing: str, seconds: float) -> Text:
    minutes, rest = divmod(int(seconds), 60)
    elapsed = f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    spinner = _SPINNER[int(seconds * 10) % len(_SPINNER)]
    return paint.text((f"{spinner} {doing}", "accent"), (f" {elapsed} · esc interrupts", "muted"))
