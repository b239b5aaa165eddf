"""What the admitted resources add to a session: parts of the system prompt, skills and templates."""

from collections.abc import Callable, Iterable
from pathlib import Path

from safe_agent.core.errors import UserError
from safe_agent.core.front_matter import parse_document
from safe_agent.core.storage import decode
from safe_agent.core.text import visible
from safe_agent.gates.shield.resources import Resource
from safe_agent.gates.shield.templates import KEYS, Template, command_name, parse_template

TEXT_LIMIT = 200_000  # bytes of one file that goes into a prompt
_DESCRIPTION_LIMIT, _SKILL_LIST_LIMIT = 1024, 12_000  # characters


class Library:
    """Built from the very bytes that were scanned. Of two with one name, the first counts."""

    def __init__(
        self, resources: Iterable[Resource], display: Callable[[Path], str], redact: Callable[[str], str]
    ) -> None:
        self.system = ""
        self.templates: dict[str, Template] = {}
        self.warnings: list[str] = []
        self._display = display
        self._appended: list[str] = []
        self._instructions: dict[str, Path] = {}  # by text, since CLAUDE.md is often a copy of AGENTS.md
        self._skills: list[tuple[str, str]] = []  # the start of a line, and the description
        for resource in resources:
            try:
                if len(resource.data) > TEXT_LIMIT:
                    raise UserError(f"{resource.path} is larger than the limit of {TEXT_LIMIT:,} bytes.")
                self._add(resource, redact(decode(resource.data, resource.path)).strip())
            except UserError as error:
                self.warnings.append(f"{error} It is not loaded.")
        self.sections = [*self._appended, *self._instruction_sections(), *self._skill_section()]

    def _add(self, resource: Resource, text: str) -> None:
        if not text:
            return
        if resource.kind == "system":
            self.system = self.system or text
        elif resource.kind == "append":
            self._appended.append(text)
        elif resource.kind == "instructions":
            self._instructions.setdefault(text, resource.path)
        elif resource.kind == "template":
            name = command_name(":".join(resource.path.relative_to(resource.base).with_suffix("").parts))
            self.templates.setdefault(name, parse_template(text.encode(), resource.path))
        else:
            self._add_skill(resource.path, text.encode())

    def _add_skill(self, path: Path, data: bytes) -> None:
        document = parse_document(data, path, KEYS)
        name = command_name(document.text("name") or path.parent.name)
        if f"skill:{name}" in self.templates:
            return
        description = document.text("description") or document.title
        body = f"Use the skill {name}. Its files are in {path.parent}.\n\n{document.body}"
        self.templates[f"skill:{name}"] = Template(description[:200], document.text("argumenthint"), body)
        if document.text("disablemodelinvocation").lower() not in ("true", "yes"):
            self._skills.append((f"- {name} ({visible(str(path))})", description))

    def _instruction_sections(self) -> list[str]:
        return [
            f"# Instructions from {self._display(path)}\n\n{text}"
            for text, path in self._instructions.items()
        ]

    def _skill_section(self) -> list[str]:
        """With many skills, the descriptions get shorter before any skill is left out."""
        if not self._skills:
            return []
        for length in (_DESCRIPTION_LIMIT, 400, 200, 80):
            lines = [f"{start}: {description[:length]}" for start, description in self._skills]
            text = "\n".join(lines)
            if len(text) <= _SKILL_LIST_LIMIT:
                break
        else:
            text = text[:_SKILL_LIST_LIMIT].rpartition("\n")[0]
            left_out = len(lines) - len(text.splitlines())
            self.warnings.append(f"{left_out} skills do not fit in the prompt. Use them with /skill:NAME.")
        opening = "When a task fits a skill, read its file first. Paths in a skill start at its folder."
        return [f"# Skills\n\n{opening}\n{text}"]
