"""Which specs and profiles the user has registered, each pinned to the bytes that were scanned."""

import os
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import msgspec

from safe_agent.core.errors import UserError
from safe_agent.core.markdown_files import markdown_files
from safe_agent.core.messages import Record
from safe_agent.core.project import Project
from safe_agent.core.storage import Store, decode, read_limited, sha256
from safe_agent.core.trust import RESOURCE_FOLDERS
from safe_agent.scanner.report import Report
from safe_agent.scanner.scan import scan
from safe_agent.subagents.built_in import BUILT_IN
from safe_agent.subagents.spec import Profile, Spec
from safe_agent.workspace.workspace import Workspace

T = TypeVar("T", Spec, Profile)
Scope = Literal["user", "project"]
SCOPES: tuple[Scope, ...] = ("user", "project")

SIZE_LIMIT = 200_000  # bytes of one file
TEMPORARY = "temp"  # the name of the agent that `/agents run-temp` makes
RESERVED = (*BUILT_IN, TEMPORARY)


class Pin(Record, Generic[T]):
    content: T  # as parsed from the pinned bytes, so that a run has only a hash to check
    scope: Scope
    path: str
    sha256: str
    risk: str


class _Stored(msgspec.Struct, Generic[T]):
    pins: dict[str, Pin[T]] = {}


class Registry(Generic[T]):
    """The user's pins and this project's, of one kind. A project's pin hides a user's of the same name."""

    def __init__(self, project: Project, workspace: Workspace, kind: type[T]) -> None:
        self._project, self._workspace = project, workspace
        self._kind: type[T] = kind
        self._noun, self._command = ("agent", "/agents") if kind is Spec else ("profile", "/agents profiles")
        stored: Any = _Stored[kind]  # type: ignore[valid-type]
        self._stores: dict[Scope, Store[_Stored[T]]] = {
            "user": Store(project.home.state / f"{self._noun}s.json", stored),
            "project": Store(project.folder / f"{self._noun}s.json", stored),
        }

    def pins(self) -> list[Pin[T]]:
        return [pin for store in self._stores.values() for _, pin in sorted(store.load().pins.items())]

    def by_name(self) -> dict[str, Pin[T]]:
        ranked = sorted(self.pins(), key=lambda pin: (self._trusted(pin.scope), pin.scope == "project"))
        return {pin.content.name: pin for pin in ranked}

    def verified(self, name: str) -> Pin[T] | None:
        """The pin of that name, if there is one. Raises `UserError` if it must not be used."""
        pin = self.by_name().get(name)
        if pin and (problem := self.problem(pin)):
            raise UserError(problem)
        return pin

    def problem(self, pin: Pin[T]) -> str:
        """Why it must not be used and how to put that right, or nothing."""
        name = pin.content.name
        if not self._trusted(pin.scope):
            return f"The {self._noun} {name} belongs to this project, which is not trusted. Use /trust."
        try:
            if sha256(read_limited(Path(pin.path), SIZE_LIMIT)) == pin.sha256:
                return ""
        except UserError as error:
            return f"{error} Restore it, or use {self._command} unregister {name}"
        return (
            f"The {self._noun} {name} has changed since it was registered. "
            f"Read it, then use {self._command} register {pin.path}"
        )

    def examine(self, path: Path) -> tuple[Pin[T], Report]:
        """Read, parse and scan a file once, so that what is pinned is what was judged."""
        from safe_agent.subagents.formats import parse_profile, parse_spec

        scope = self._scope(path)
        if not self._trusted(scope):
            raise UserError(f"{path} belongs to this project, which is not trusted. Use /trust first.")
        if scope == "project" and (secret := self._workspace.paths.locate(path).secret):
            raise UserError(f"{path} is secret ({secret}), so it cannot be registered.")
        data = read_limited(path, SIZE_LIMIT)
        content = (parse_spec if self._kind is Spec else parse_profile)(data, path)
        assert isinstance(content, self._kind)
        if isinstance(content, Spec) and content.name in RESERVED:
            raise UserError(f"{path}: the name {content.name} is taken by a built-in agent. Choose another.")
        report = scan(decode(data, path))
        return Pin(content, scope, str(path), sha256(data), report.risk), report

    def add(self, pin: Pin[T]) -> None:
        name = pin.content.name
        with self._stores[pin.scope].update() as stored:
            if (other := stored.pins.get(name)) and other.path != pin.path and os.path.exists(other.path):
                raise UserError(
                    f"{pin.path}: {other.path} is already registered as {name}. "
                    f"Rename one, or use {self._command} unregister {name}"
                )
            stored.pins = {key: old for key, old in stored.pins.items() if old.path != pin.path} | {name: pin}

    def remove(self, name: str) -> Pin[T]:
        if not (pin := self.by_name().get(name)):
            raise UserError(f"No {self._noun} named {name!r} is registered.")
        with self._stores[pin.scope].update() as stored:
            stored.pins.pop(name, None)
        return pin

    def _trusted(self, scope: Scope) -> bool:
        return scope == "user" or self._project.trust.trusted

    def _scope(self, path: Path) -> Scope:
        """A link counts as the project's if either end lies in it."""
        if any(path.is_relative_to(folder) for folder in spec_folders(self._project, "user")):
            return "user"
        ends = (path, Path(os.path.realpath(path)))
        return "project" if any(end.is_relative_to(self._project.root) for end in ends) else "user"


def spec_folders(project: Project, scope: Scope) -> list[Path]:
    if scope == "user":
        return [project.home.config / "agents", Path.home() / ".claude" / "agents"]
    return [project.root / name / "agents" for name in RESOURCE_FOLDERS]


def spec_files(project: Project, scope: Scope) -> tuple[list[Path], list[str]]:
    """The files, and for each folder that was too large, the reason."""
    found = [markdown_files(folder) for folder in spec_folders(project, scope)]
    return [Path(path) for files, _ in found for path in files], [problem for _, problem in found if problem]
