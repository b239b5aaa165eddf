"""Markdown with YAML front matter, as people really write it: skills, prompts, agent specs and runbooks."""

import re
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any

from safe_agent.core.errors import UserError
from safe_agent.core.messages import Record
from safe_agent.core.storage import decode

SIZE_LIMIT = 64_000  # characters of front matter
DEPTH_LIMIT = 16

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""^["']?(\w[\w.-]*)["']?[ \t]*:(?!//)""", re.MULTILINE)
_SIMPLE = re.compile(r"""[ \t]*(?:(\w[^\n#]*)|"([^"\\\n]*)"|'([^'\n]*)')""")


class Document(Record):
    # Values are strings, lists and dicts; numbers and booleans stay strings, and empty keys are left out.
    # Keys at every depth are folded: `maxBytes`, `max_bytes` and `Max-Bytes` all become `maxbytes`.
    fields: dict[str, Any]
    body: str

    @property
    def title(self) -> str:
        """The body's first line, without the marks of a heading."""
        return self.body.partition("\n")[0].lstrip("# ")

    def text(self, key: str) -> str:
        """A field as one line of text, or nothing."""
        return " ".join(_flatten(self.fields.get(key, "")).split())


def parse_document(data: bytes, path: Path | str, only: Collection[str] = ()) -> Document:
    """A file without front matter is all body. Raises `UserError`, naming `path`, for what cannot be read.

    `only` names the folded keys to read, where the others are of no use.
    """
    text = decode(data, path)
    opening = _OPENING.match(text)
    if not opening:
        return Document({}, text.strip())
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        if _KEY.match(text[opening.end() :].lstrip()):
            raise UserError(f"{path}: the front matter never ends. Add a line with `---` after it.")
        return Document({}, text.strip())
    header = text[opening.end() : closing.start()]
    if len(header) > SIZE_LIMIT:
        raise UserError(f"{path}: the front matter is longer than the limit of {SIZE_LIMIT:,} characters.")
    return Document(_fields(header, path, only), text[closing.end() :].strip())


def _fields(header: str, path: Path | str, only: Collection[str]) -> dict[str, Any]:
    """Each key is read alone, so that one value that is not valid YAML does not spoil the others."""
    _, *parts = _KEY.split(textwrap.dedent(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), header)))
    fields: dict[str, Any] = {}
    for key, written in zip(parts[::2], parts[1::2], strict=True):
        if only and _fold(key) not in only:
            continue
        value = _value(written, f"{path}: `{key}`")
        # Agent descriptions often hold pasted examples, whose `user:` lines look like keys.
        if fields.setdefault(_fold(key), value) != value and "<example>" not in header:
            raise UserError(f"{path}: `{key}` is set twice. Remove one.")
    return {key: value for key, value in fields.items() if value not in ("", "null", "~")}


def _value(written: str, where: str) -> Any:
    if simple := _SIMPLE.fullmatch(written.rstrip()):
        return "".join(simple.groups(""))  # most values, which spares start-up the import of yaml

    import yaml

    source, loader = f"key: {written}", getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(source, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEPTH_LIMIT:
                raise UserError(f"{where} is nested deeper than the limit of {DEPTH_LIMIT}.")
            if isinstance(event, yaml.AliasEvent):  # never expanded; far more often it is a glob
                raise yaml.YAMLError
        return _folded(yaml.load(source, loader)["key"])
    except (yaml.YAMLError, ValueError):
        lines = [line.strip() for line in written.strip().split("\n") if line.strip()]
        if all(line.startswith("- ") for line in lines):
            return [line[2:].strip() for line in lines]
        return " ".join(lines)


def _fold(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")


def _folded(value: Any) -> Any:
    if isinstance(value, dict):
        return {_fold(key): _folded(inner) for key, inner in value.items()}
    return [_folded(item) for item in value] if isinstance(value, list) else value


def _flatten(value: Any) -> str:
    """YAML reads `[file]` as a list and `Use when: asked` as a table where the author meant text."""
    if isinstance(value, dict):
        return " ".join(f"{key}: {_flatten(inner)}" for key, inner in value.items())
    return f"[{', '.join(map(_flatten, value))}]" if isinstance(value, list) else str(value)
