"""Permission files, in the formats that other agents read too. Imported only when there is one."""

import json
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from safe_agent.core.errors import UserError
from safe_agent.core.storage import decode
from safe_agent.gates.permission.rules import Entry

_TIERS = ("deny", "ask", "allow")

Tier = Annotated[Literal["allow", "ask", "deny"], BeforeValidator(lambda value: str(value).strip().lower())]


class _Object(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, data: Any) -> Any:
        """A `Deny` that went unread would be worse than one that is read."""
        if not isinstance(data, dict):
            return data
        folded = [(key.strip().lower().replace("_", ""), value) for key, value in data.items()]
        return {key: value for key, value in _each_once(folded).items() if value is not None}


class _When(_Object, extra="allow"):
    cwd: str | None = None
    branch: str | None = None


class _Rule(_Object):
    tool: str
    tier: Tier
    pattern: str = ""
    when: _When = Field(default_factory=_When)


class _Lists(_Object, extra="allow"):
    allow: list[str] = []
    ask: list[str] = []
    deny: list[str] = []
    additionaldirectories: list[str] = []
    defaultmode: str = ""


class _Network(_Object):
    enabled: bool = True
    domains: dict[str, Tier] = {}


class PermissionFile(_Lists):
    rules: list[_Rule] = []
    permissions: _Lists = Field(default_factory=_Lists)
    network: _Network = Field(default_factory=_Network)

    def entries(self) -> list[tuple[str, Entry]]:
        """Each rule, with its place in the file."""
        entries = []
        for index, rule in enumerate(self.rules):
            text = f"{rule.tool}({rule.pattern})" if rule.pattern else rule.tool
            when = {key: str(value) for key, value in rule.when if value is not None}
            entries.append((f"rules[{index}]", Entry(rule.tier, text, when)))
        for prefix, lists in (("permissions.", self.permissions), ("", self)):
            for tier in _TIERS:
                texts = enumerate(getattr(lists, tier))
                entries += [(f"{prefix}{tier}[{index}]", Entry(tier, text)) for index, text in texts]
        for domain, tier in self.network.domains.items():
            entries.append(("network.domains", Entry(tier, f"Network(domain:{domain})")))
        if not self.network.enabled:
            entries.append(("network.enabled", Entry("deny", "Network")))
        return entries

    def folders(self) -> list[str]:
        return [*self.permissions.additionaldirectories, *self.additionaldirectories]

    def mode(self) -> str:
        return self.defaultmode or self.permissions.defaultmode

    def unread_keys(self) -> list[str]:
        keys = [*(self.model_extra or ()), *(self.permissions.model_extra or ())]
        return [key for key in keys if not key.startswith(("$", "//")) and key != "version"]


def parse_file(data: bytes, path: Path) -> PermissionFile:
    """Raises `UserError` with the place of the fault, because a file that is skipped denies nothing."""
    try:
        loaded = json.loads(decode(data, path).rstrip() or "{}", object_pairs_hook=_each_once)
        file = PermissionFile.model_validate(loaded)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: {error.msg}"
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        problem = f"{place[1:] or 'top level'}: {first['msg'].partition(' or instance of')[0]}"
    except (ValueError, RecursionError) as error:
        problem = str(error)
    else:
        if not (problem := _misspelling(file.unread_keys())):
            return file
    raise UserError(f"{path}: {problem}. Correct the file: its rules cannot be applied as it is.")


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data and not key.startswith("//"):
            raise ValueError(f"the key {key!r} appears twice, so one of them would be lost")
        data[key] = value
    return data


def _misspelling(keys: list[str]) -> str:
    for key in keys:
        if key in ("permissions", "rules", "network"):
            return f"the key {key!r} belongs at the top level"
        if meant := get_close_matches(key[:40], ("deny", "permissions", "rules"), n=1, cutoff=0.74):
            return f"the key {key!r} is unknown (did you mean {meant[0]!r}?)"
    return ""
