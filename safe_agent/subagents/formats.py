"""Reading agent specs and profiles. Imported late, since running an agent needs no parsing."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator

from safe_agent.core.errors import UserError
from safe_agent.core.front_matter import parse_document
from safe_agent.core.settings.model import Thinking
from safe_agent.core.validation import Strings, validated
from safe_agent.subagents.spec import NAME, READ_ONLY_TOOLS, Profile, Spec

# The names under which specs written for other agents ask for our read-only tools.
_GRANTS: dict[str, tuple[str, ...]] = {name: (name,) for name in READ_ONLY_TOOLS} | {
    "glob": ("find",),
    "read/readfile": ("read",),
}
_GRANTS |= dict.fromkeys(("*", "codebase", "search"), READ_ONLY_TOOLS)
_TOOL = re.compile(r"[^\s,(]+(?:\([^)]*\)?)?")


def _name(written: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", written.lower()).strip("-._")
    if not re.fullmatch(NAME, name):
        raise ValueError("use at most 64 letters, digits, dots, hyphens and underscores")
    return name


Name = Annotated[str, AfterValidator(_name)]


class _Shared(BaseModel):
    name: Name
    model: str = ""
    thinking: Annotated[Thinking, BeforeValidator(lambda level: str(level).lower())] = ""


class _SpecFields(_Shared):
    description: str
    tools: Strings = ["*"]
    disallowedtools: Strings = []
    profile: Name = ""
    diff: bool = False


def parse_spec(data: bytes, path: Path) -> Spec:
    document = parse_document(data, path)
    if not document.fields:
        raise UserError(
            f"{path} has no front matter. Start it with `name` and `description` between `---` lines."
        )
    if not document.body:
        raise UserError(f"{path} has no prompt. Write one below the front matter.")
    described = {"description": document.text("description")} if "description" in document.fields else {}
    fields = validated(_SpecFields, {"name": path.stem} | document.fields | described, path)

    asked = _TOOL.findall(", ".join(fields.tools))
    barred = _granted([name.partition("(")[0] for name in _TOOL.findall(", ".join(fields.disallowedtools))])
    tools = tuple(name for name in READ_ONLY_TOOLS if name in _granted(asked) - barred)
    notes = []
    if left_out := [name for name in asked if name.lower() not in _GRANTS]:
        notes.append(
            f"Left out, because children get only {', '.join(READ_ONLY_TOOLS)}: {', '.join(left_out)}."
        )
    model = fields.model if "/" in fields.model else ""
    if fields.model.lower() not in (model.lower(), "inherit"):
        notes.append(f"The model `{fields.model}` is not PROVIDER/NAME, so the session's model is used.")
    return Spec(
        fields.name,
        fields.description,
        document.body,
        tools,
        model,
        fields.thinking,
        fields.profile,
        fields.diff,
        tuple(notes),
    )


def parse_profile(data: bytes, path: Path) -> Profile:
    document = parse_document(data, path)
    if "tools" in document.fields:
        raise UserError(f"{path}: a profile cannot set `tools`. Remove that key.")
    fields = validated(_Shared, {"name": path.stem} | document.fields, path)
    if not (fields.model or fields.thinking):
        raise UserError(f"{path} sets neither `model` nor `thinking`. Put one between two `---` lines.")
    if fields.model and "/" not in fields.model:
        raise UserError(f"{path}: write the model as PROVIDER/NAME, not `{fields.model}`.")
    return Profile(fields.name, fields.model, fields.thinking, document.text("purpose"))


def _granted(names: list[str]) -> set[str]:
    return {tool for name in names for tool in _GRANTS.get(name.lower(), ())}
