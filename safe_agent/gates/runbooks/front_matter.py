"""A runbook's front matter. Imported only when a file is new or has changed."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PositiveInt

from safe_agent.core.errors import UserError
from safe_agent.core.front_matter import parse_document
from safe_agent.core.validation import Strings, validated
from safe_agent.gates.runbooks.runbook import Injection, Runbook

_MATCH_KEYS = ("commandincludes", "pathincludes")
_TOOL_NAMES = {"glob": "find", "multiedit": "edit"}  # other agents' names for ours


def _id(written: str) -> str:
    if not re.fullmatch(r"[\w./:+ -]{1,120}", written):
        raise ValueError("use at most 120 letters, digits, spaces and the marks . / : + - _")
    return written


def _spelled(injection: Any) -> str:
    return re.sub(r"tool[- ]?result", "tool_result", str(injection).lower())


class _Match(BaseModel, extra="forbid"):  # a misspelled key would make the runbook match every call
    commandincludes: Strings = Field(default=[], max_length=200)
    pathincludes: Strings = Field(default=[], max_length=200)


class _Fields(BaseModel):
    id: Annotated[str, AfterValidator(_id)]
    tools: Strings = []
    tags: Strings = []
    injection: Annotated[Injection | None, BeforeValidator(_spelled)] = None
    priority: int = 0
    maxbytes: PositiveInt = 0
    match: _Match = _Match()


def parse_runbook(data: bytes, path: Path) -> Runbook | None:
    """None for a file that is about no tool call, as most episodes are."""
    document = parse_document(data, path)
    written: dict[str, Any] = {"id": path.stem} | document.fields
    for key in _MATCH_KEYS:  # also as `match.key`, or with its indentation lost
        if value := written.get(f"match.{key}", written.get(key)):
            if not isinstance(written.setdefault("match", {}), dict):
                raise UserError(f"{path}: `match` must hold commandIncludes or pathIncludes.")
            written["match"][key] = value
    if not written.keys() & {"tools", "injection", "match"} and "tool:" not in document.text("tags").lower():
        return None
    if isinstance(written.get("tags"), list):  # YAML reads `tool: bash` as a table
        written["tags"] = document.text("tags")
    fields = validated(_Fields, written, path)

    tagged = [tag[5:] for tag in fields.tags if tag.lower().startswith("tool:")]
    names = " ".join(fields.tools + tagged).lower().split()
    tools = () if "*" in names else tuple(dict.fromkeys(_TOOL_NAMES.get(name, name) for name in names))
    commands, paths = fields.match.commandincludes, fields.match.pathincludes
    injection = fields.injection or ("tool_result" if commands or paths else "preload")
    if injection != "preload" and not (names or commands or paths):
        raise UserError(f"{path} does not say which calls it is about. Add `tools` or `match`.")
    return Runbook(
        fields.id,
        str(path),
        injection,
        document.text("summary")[:200],
        tools,
        tuple(commands),
        tuple(paths),
        fields.priority,
        fields.maxbytes,
    )
