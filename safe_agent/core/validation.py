"""Checking front matter against a pydantic model. Import this late: pydantic is slow to load."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from safe_agent.core.errors import UserError

M = TypeVar("M", bound=BaseModel)


def _listed(value: Any) -> Any:
    """People write a list as `a, b` as often as `[a, b]`."""
    if isinstance(value, str):
        value = [item.strip().strip("\"'") for item in re.sub(r"^\[(.*)\]$", r"\1", value).split(",")]
    return [item for item in value if item != ""] if isinstance(value, list) else value


Strings = Annotated[list[str], BeforeValidator(_listed)]


def validated(model: type[M], fields: dict[str, Any], path: Path) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        cause = "missing" if problem["type"] == "missing" else f"{cause[0].lower()}{cause[1:]}"
        raise UserError(f"{path}: `{key}`: {cause}. Correct its front matter.") from error
