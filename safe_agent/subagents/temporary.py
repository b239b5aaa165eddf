"""A one-off agent, made from a built-in and a brief, which the user may then keep."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from safe_agent.core.errors import UserError
from safe_agent.core.storage import private_folder
from safe_agent.subagents.built_in import BUILT_IN
from safe_agent.subagents.registry import RESERVED, TEMPORARY
from safe_agent.subagents.spec import NAME, Spec


def temporary(role: str, brief: str) -> Spec:
    if role not in BUILT_IN or not brief:
        raise UserError(f"Usage: /agents run-temp {'|'.join(BUILT_IN)} TASK")
    base = BUILT_IN[role]
    description = " ".join(f"{role}: {brief[:150]}".split())
    return replace(
        base, name=TEMPORARY, description=description, prompt=f"{base.prompt}\n\nYour brief: {brief}"
    )


def save(spec: Spec, name: str, folder: Path) -> Path:
    """Write it as a spec file. That does not register it, and it never replaces a file."""
    if not re.fullmatch(NAME, name) or name in RESERVED:
        raise UserError(
            "Usage: /agents save-temp NAME, with a new name of lower-case letters, digits and hyphens."
        )
    fields = {"name": name, "description": spec.description, "tools": spec.tools, "diff": spec.gets_diff}
    header = "".join(f"{key}: {msgspec.json.encode(value).decode()}\n" for key, value in fields.items())
    path = private_folder(folder) / f"{name}.md"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(f"---\n{header}---\n\n{spec.prompt}\n")
    except FileExistsError:
        raise UserError(f"{path} already exists. Choose another name.") from None
    return path
