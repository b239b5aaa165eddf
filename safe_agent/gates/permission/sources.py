"""Where rules come from, and how much each place may say."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.project import Project
from safe_agent.core.project_settings import own_settings
from safe_agent.core.settings.permissions import PermissionSettings
from safe_agent.core.state import Mode
from safe_agent.core.storage import read_limited
from safe_agent.core.text import first_few
from safe_agent.core.trust import RULE_FILES
from safe_agent.core.verdicts import Decision
from safe_agent.gates.permission.rules import Entry, Origin, Rule, parse_rule

_CLAUDE_FILES = (".claude/settings.json", ".claude/settings.local.json")  # only their restrictions count
_MODES: dict[str, Mode] = {
    **dict.fromkeys(("ask", "standard", "default", "restricted", "dontask"), "ask"),
    **dict.fromkeys(("auto", "autonomous", "acceptedits"), "auto"),
    **dict.fromkeys(("read-only", "readonly", "plan"), "read-only"),
}


class Sources:
    """All that the command line and the files say. Raises `UserError` rather than drop a restriction."""

    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.dangerous: list[Rule] = []
        self.folders: list[Path] = []  # outside the project, but judged like it
        self.mode: Mode | None = None
        self.warnings: list[str] = []

    def read_all(self, project: Project, allow: Sequence[str], deny: Sequence[str]) -> None:
        root, cwd, user_home = project.root, project.cwd, Path.home()
        for tier, texts in (("allow", allow), ("deny", deny)):
            origin = Origin(f"--{tier}", str(root))
            self.rules += [_parse("", Entry(tier, text), origin) for text in texts]
        self._note_unusable(self.rules, "The command line")
        self._add_settings(project.settings.permissions, Origin(str(project.home.config_file), str(root)))
        for path in (project.home.config / "permissions.json", user_home / RULE_FILES[0]):
            self.add_file(path, Origin(str(path), str(root)))
        self.add_file(user_home / _CLAUDE_FILES[0], Origin(f"~/{_CLAUDE_FILES[0]}", str(root)), theirs=True)
        own = own_settings(project).permissions
        self._add_settings(own, Origin(".safe-agent/config.toml", str(root), project=True))
        self.mode = self.mode if own.mode == "ask" else own.mode
        for folder in (*reversed(cwd.parents), cwd):
            for name in (*RULE_FILES, *_CLAUDE_FILES) if folder.is_relative_to(root) else ():
                origin = Origin(os.path.relpath(folder / name, root), str(folder), project=True)
                self.add_file(folder / name, origin, name in _CLAUDE_FILES, project)

    def add_file(
        self, path: Path, origin: Origin, theirs: bool = False, project: Project | None = None
    ) -> None:
        """With `project`, what grants power counts only if the user trusts these very bytes."""
        if not os.path.lexists(path):
            return
        from safe_agent.gates.permission.files import parse_file

        data = read_limited(path)
        file = parse_file(data, path)
        grants = not theirs and (project is None or project.trust.pinned(path, data))
        self._add(
            [(place, entry) for place, entry in file.entries() if grants or entry.tier != "allow"], origin
        )
        if keys := [] if theirs else file.unread_keys():
            self.warnings.append(f"{origin.name}: safe-agent does not use {first_few(keys, 5)}.")
        if not grants:
            return
        folders = (os.path.expanduser(text) for text in file.folders() if text.strip() and "\0" not in text)
        self.folders += [Path(os.path.realpath(os.path.join(origin.folder, text))) for text in folders]
        if mode := _MODES.get(file.mode().strip().lower()):
            self.mode = mode
        elif file.mode():
            self.warnings.append(
                f"{origin.name}: defaultMode {file.mode()!r} is ignored. Use ask, auto or read-only."
            )

    def _add_settings(self, settings: PermissionSettings, origin: Origin) -> None:
        entries = [
            (f"permissions.{tier}[{index}]", Entry(tier, text))
            for tier in ("deny", "ask", "allow")
            for index, text in enumerate(getattr(settings, tier))
        ]
        self._add(entries, origin)
        for index, text in enumerate(map(str.strip, settings.dangerous)):
            if not text.lower().startswith("bash("):
                text = f"Bash({text if text.endswith('*') else text + ':*'})"
            self.dangerous.append(_parse(f"permissions.dangerous[{index}]", Entry("ask", text), origin))

    def _add(self, entries: Iterable[tuple[str, Entry]], origin: Origin) -> None:
        rules = []
        for place, entry in entries:
            try:
                rule = _parse(place, entry, origin)
            except UserError as error:
                if entry.tier != "allow":
                    raise
                self.warnings.append(f"{error} It is ignored.")
                continue
            if origin.project and rule.decision == Decision.ALLOW and "host" in rule.kinds:
                self.warnings.append(
                    f"{origin.name}: {entry.text} is ignored. Only you can allow a host command."
                )
            else:
                rules.append(rule)
        self._note_unusable(rules, origin.name)
        self.rules += rules

    def _note_unusable(self, rules: Sequence[Rule], name: str) -> None:
        if unusable := [rule.entry.text for rule in rules if not rule.kinds]:
            self.warnings.append(f"{name}: safe-agent has no tool for {first_few(unusable, 5)}.")


def _parse(place: str, entry: Entry, origin: Origin) -> Rule:
    try:
        return parse_rule(entry, origin)
    except UserError as error:
        raise UserError(f"{origin.name}: {place + ': ' if place else ''}{error}.") from None
