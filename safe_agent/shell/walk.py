"""A walk over a line's syntax tree that finds every command which would run."""

import os
import re
from collections.abc import Sequence
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from safe_agent.shell import knowledge
from safe_agent.shell.code import FORK_BOMB
from safe_agent.shell.parts import FETCHED, UNKNOWN, UNSET, Part, is_known, names
from safe_agent.shell.variables import is_inert_variable
from safe_agent.shell.words import Expander, source
from safe_agent.shell.wrappers import Inner, inner_commands

_MOST_DEPTH = 100  # of the tree, where one `$(...)` is about four
_MOST_EFFORT = 2_000_000  # in characters; a command counts as `_PART_EFFORT`
_PART_EFFORT = 500
# The grammar needs time and memory that grow with the square of these, so they are counted before it runs.
_MOST_SIGNS = {"|": 2000, "<<": 1000}
_MOST_ROUNDS = 8  # of a loop, followed one by one

_SPELLED = str.maketrans({UNKNOWN: "$$", FETCHED: "$$", UNSET: "${never_set_}"})
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SEQUENCES = names(
    "program compound_statement do_group if_statement elif_clause else_clause while_statement "
    "case_statement case_item c_style_for_statement variable_assignments ERROR"
)
# Where the grammar and bash disagree about the end of a word, and so about what is a command or a comment.
_DISPUTED = re.compile(
    rb"[\x00-\x08\x0b-\x1f]"  # blanks to the grammar, letters to bash
    rb"|(?<![^\s=])\\ |\\\t|\\ #"  # escaped blanks
    rb"|(?<=\S)\\\n\S|=\\\n|(?<=\n)\\"  # escapes beside a line end
    rb"|<<-? ?['\"][\w.-]{1,99}['\"][^\s;&|<>)]"  # a delimiter that goes on after its quotes
    rb"|(?<=[^\s;&|(])#|`\s*`|\{\w+\}[<>]"  # a comment inside a word; empty backticks; `{name}>file`
)
_TEXT = names("raw_string string string_content heredoc_body heredoc_content")
_FORK_BOMB = re.compile(r"(?<![\w:.])([\w:.]{1,40})\s*(?:\(\s*\)\s*)?[{(]\s*\1\s*(?:\|\s*\1|&(?!&))")


class TooComplex(Exception):
    pass


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def parse(line: bytes) -> Node:
    return Parser(_language()).parse(line).root_node


class Walk(Expander):
    """Each step gives what the node prints, as far as that is known, because `sh` may be reading it."""

    def __init__(self, cwd: str, home: str) -> None:
        super().__init__(cwd, home)
        self.parts: list[Part] = []
        self.parsed = True
        self._files: dict[str, str] = {}  # what the line itself has written
        self._within: Part | None = None  # the part whose script is being walked
        self._remote = False
        self._moved = False  # after `cd`, which may have failed or been skipped, a relative path is a guess
        self._span = (0, 0)
        self._nested = self._depth = self._effort = 0

    def spend(self, characters: int) -> None:
        self._effort += characters
        if self._effort > _MOST_EFFORT or self._depth > _MOST_DEPTH:
            raise TooComplex

    def script(self, text: str, stdin: str | None = None) -> str:
        self.spend(len(text))
        if any(text.count(sign) > most for sign, most in _MOST_SIGNS.items()):
            raise TooComplex
        # The grammar stops at NUL, so unknown text is spelled as variables of the same kind.
        data = (text if is_known(text) else text.translate(_SPELLED)).encode(errors="replace")
        root = parse(data)
        if not self._nested:
            self._span = (0, len(data))
        output = self._walk(root, stdin)
        self.misread |= any(self._is_disputed(root, match) for match in _DISPUTED.finditer(data))
        if root.has_error or self.misread:
            self.misread = False
            self.parsed = self.provable = False
            self._salvage(text)
        return output

    def overlooked(self, script: str) -> None:
        self._nested += 1
        self._walk_script(script, None)
        self._nested -= 1

    def substitute(self, node: Node) -> str:
        raw, state = source(node).strip(), (self.cwd, dict(self.variables), self._span)
        if raw.startswith("`") and "\\" in raw:  # escapes inside backticks are undone before parsing
            self.overlooked(re.sub(r"\\([`$\\])", r"\1", raw[1:-1]))
            output = UNKNOWN
        else:
            self.provable &= not raw.startswith("$((")
            output = self._sequence(node.named_children, None)
        self.cwd, self.variables, self._span = state
        if node.type == "command_substitution":
            return output.rstrip("\n")
        self._files[path := f"/dev/fd/{len(self._files)}"] = output
        return path

    def value(self, node: Node) -> str:
        self._depth += 1
        text = super().value(node)
        self._depth -= 1
        return text

    def _walk_script(self, text: str, stdin: str | None) -> str:
        self._depth += 2
        output = self.script(text, stdin)
        self._depth -= 2
        return output

    def _is_disputed(self, root: Node, match: re.Match[bytes]) -> bool:
        self.spend(20)
        node = root.descendant_for_byte_range(*match.span()) or root
        if match[0] == b"#":
            return node.type == "comment" and node.start_byte == match.start()
        return node.type not in _TEXT

    def _salvage(self, text: str) -> None:
        """Denials and dangers still apply to a line that does not parse, so split it in the crudest way."""
        if _FORK_BOMB.search(text):
            self._new_part([]).dangers.append(FORK_BOMB)
        text = re.sub(
            r"(?<!\S)~|\$HOME|\$\{HOME\}", lambda _: self.variables["HOME"], text.replace("\\\n", "")
        )
        for piece in re.split(r"[;&|\n(){}`]+", text):
            if words := re.sub("['\"\\\\]", "", piece).replace(",", " ").split():
                self._run(self._new_part(words))

    def _sequence(self, nodes: Sequence[Node], stdin: str | None) -> str:
        return "".join([self._walk(node, stdin) for node in nodes])

    def _walk(self, node: Node, stdin: str | None, redirects: Sequence[Node] = ()) -> str:
        self._depth += 1
        self.spend(20)
        kind = node.type
        if kind == "command":
            output = self._command(node, stdin, redirects)
        elif kind in ("list", "pipeline", "negated_command"):
            output = self._chain(node, stdin, redirects)
        elif kind == "redirected_statement":
            output = self._redirected(node, stdin, redirects)
        elif redirects or kind in _REDIRECTS:
            part = self._new_part([], node, stdin)
            part.reads_only = True
            _, targets = self._redirect(part, redirects or [node])
            output = self._walk(node, part.stdin) if redirects else ""
            output = self._deliver(part, output, targets)
        else:
            output = self._statement(node, stdin)
        self._depth -= 1
        return output

    def _statement(self, node: Node, stdin: str | None) -> str:
        kind, children = node.type, node.named_children
        if kind in _SEQUENCES:
            self.provable &= kind != "c_style_for_statement" and not source(node).startswith("((")
            return self._sequence(children, stdin)
        if kind == "subshell":
            state = self.cwd, dict(self.variables)
            output = self._sequence(children, stdin)
            self.cwd, self.variables = state
            return output
        if kind == "for_statement":
            return self._loop(node, stdin)
        if kind == "function_definition":
            self.provable = False  # it may take the name of a harmless program
            if _FORK_BOMB.search(source(node)):
                self._new_part([], node).dangers.append(FORK_BOMB)
            self._sequence(children, None)
        elif kind == "variable_assignment":
            self.provable &= is_inert_variable(self._assign(node), exported=False)
        elif kind in ("declaration_command", "unset_command"):
            self._declare(node)
        elif kind == "comment":
            pass
        elif kind == "test_command" or kind.endswith("_expression"):
            # A test can evaluate a subscript, and what looks like its operators may be the shell's.
            self.provable &= not re.search(r"[][$`*?<>|&;(\n]", source(node)[1:-1])
            self._sequence(children, None)
        else:
            self.value(node)
        return ""

    def _chain(self, node: Node, stdin: str | None, redirects: Sequence[Node]) -> str:
        """The grammar hangs the last command's redirections on the whole chain, and nests `&&` leftwards."""
        piped, members = node.type == "pipeline", node.named_children[::-1]
        while members and members[-1].type == node.type:
            members += members.pop().named_children[::-1]
        output = ""
        while members:
            member = members.pop()
            printed = self._walk(member, stdin, () if members else redirects)
            if piped and member.type != "comment":
                output = stdin = printed
            else:
                output += printed
        return output

    def _redirected(self, node: Node, stdin: str | None, outer: Sequence[Node]) -> str:
        children = node.named_children
        redirects = [child for child in children if child.type in _REDIRECTS]
        body = next((child for child in children if child.type not in _REDIRECTS), None)
        output = self._walk(body, stdin, [*redirects, *outer]) if body else self._sequence(redirects, stdin)
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":  # it holds whatever follows it on its first line
                for child in redirect.named_children:
                    if child.type == "pipeline":
                        output = self._walk(child, output)
                output += self._sequence(redirect.children_by_field_name("right"), stdin)
        return output

    def _loop(self, node: Node, stdin: str | None) -> str:
        variable, body = node.child_by_field_name("variable"), node.children_by_field_name("body")
        values = self.words(node.children_by_field_name("value"))
        name = source(variable) if variable else ""
        self.provable &= is_inert_variable(name, exported=False)
        output = ""
        for value in values if 0 < len(values) <= _MOST_ROUNDS and self._depth < 12 else [UNKNOWN]:
            self.variables[name] = value
            output += self._sequence(body, stdin)
        return output

    def _assign(self, node: Node) -> str:
        name, operator, _ = source(node).partition("=")
        value = self.assigned(node.child_by_field_name("value"))
        if not (name.isidentifier() and operator):  # `a+=b` or `a[i]=b`
            self.provable = False
            self._sequence(node.named_children[:1], None)
            name, value = re.split(r"\W", name)[0], UNKNOWN
        self.variables[name] = value
        return name

    def _declare(self, node: Node) -> None:
        for child in node.named_children:
            if child.type == "variable_assignment":
                self.provable &= is_inert_variable(self._assign(child), exported=True)
            else:
                self.provable = False
                name = self.value(child)
                if node.type == "unset_command" and name != "HOME":
                    self.variables.pop(name, None)

    def _command(self, node: Node, stdin: str | None, outer: Sequence[Node]) -> str:
        arguments, redirects, settings = [], [], []
        for child in node.named_children:
            kind = child.type
            if kind == "command_name":
                arguments += child.children
            elif kind in _REDIRECTS:
                redirects.append(child)
            elif kind == "variable_assignment":
                settings.append(child)
            elif kind == "subshell":  # `time (...)`
                self._walk(child, stdin)
            else:
                self.misread |= kind == "regex"  # what follows `==` or `=~`, operators and all
                arguments.append(child)
        if not self._nested:
            self._span = (node.start_byte, node.end_byte)
        before = self.expansions
        words = self.words(arguments)
        part = self._new_part(words, node, stdin)
        extra, targets = self._redirect(part, [*redirects, *outer])
        words += extra
        part.literal = self.expansions == before
        # A value that the line sets may be set on a branch that is never taken, so it proves nothing.
        part.plain = part.literal or not arguments or arguments[0].type == "word"
        for setting in settings:
            part.plain &= is_inert_variable(self._assign(setting), exported=True)
        return self._deliver(part, self._run(part), targets)

    def _redirect(self, part: Part, redirects: Sequence[Node]) -> tuple[list[str], list[tuple[str, str]]]:
        """Gives the arguments that stand among the redirections, and each (operator, path) written to."""
        extra: list[str] = []
        targets: list[tuple[str, str]] = []
        for node in redirects:
            if node.type == "herestring_redirect":
                part.stdin = self.assigned(node.named_children[-1]) if node.named_children else ""
            elif node.type == "heredoc_redirect":
                part.stdin = self._here_document(node)
                words, more = self._redirect(part, node.children_by_field_name("redirect"))
                extra += self.words(node.children_by_field_name("argument")) + words
                targets += more
            elif words := self.words(node.children_by_field_name("destination")):
                operator = "".join(source(c) for c in node.children if c.type[0] in "<>&" or c.type[0] == "f")
                if operator.endswith("-"):  # it closes a descriptor, and takes no path
                    extra += words
                    continue
                extra += words[1:]
                if operator.endswith("&") and re.fullmatch(r"\d*-?", words[0]):
                    continue
                path = part.path(words[0])
                if path.startswith(("/dev/tcp/", "/dev/udp/")):
                    self.provable = False
                elif ">" in operator:
                    self.provable &= source(node).endswith(words[0]) and (path == words[0] or not self._moved)
                    targets.append((operator, path or UNKNOWN))
                else:
                    part.reads.append(path)
                    part.stdin = self._files.get(path, UNKNOWN)
        return extra, targets

    def _here_document(self, node: Node) -> str:
        pieces = {child.type: child for child in node.named_children}
        start, body, end = (pieces.get(f"heredoc_{piece}") for piece in ("start", "body", "end"))
        if not (start and body and end):
            self.misread = True
            return UNKNOWN
        # Bash ends the text at the first line that is the delimiter and nothing else.
        delimiter = re.sub("['\"\\\\]", "", source(start))
        lines = source(node).split("\n")[1:]
        if source(node.children[0]) == "<<-":
            lines = [line.lstrip("\t") for line in lines]
        self.misread |= (
            lines[-1:] != [delimiter] or delimiter in lines[:-1] or not re.fullmatch(r"[\w.-]+", delimiter)
        )
        return self.quoted(body) if delimiter == source(start) else source(body)

    def _deliver(self, part: Part, output: str, targets: Sequence[tuple[str, str]]) -> str:
        for operator, path in targets:
            printed = operator.lstrip("1&").startswith(">")
            knowledge.note_redirection(part, path, output if printed and ">>" not in operator else None)
            if printed:
                self._files[path] = (self._files.get(path, "") if ">>" in operator else "") + output
                self.spend(len(self._files[path]))
                output = ""
        return output

    def _new_part(self, words: list[str], node: Node | None = None, stdin: str | None = None) -> Part:
        self.spend(_PART_EFFORT + 20 * len(words))
        span = (node.start_byte, node.end_byte) if node and not self._nested else self._span
        part = Part(words, self.cwd, span, source(node) if node else "", stdin, self._within)
        part.remote = self._remote
        self.parts.append(part)
        return part

    def _run(self, part: Part) -> str:
        output = knowledge.describe(part, self._files, self.variables["HOME"])
        self.spend(len(output))
        if part.name in ("cd", "pushd", "popd"):
            self._moved = True
            self.cwd = os.path.normpath(part.looks[0]) if part.looks and part.looks[0] else UNKNOWN
        elif part.name in ("read", "mapfile", "readarray"):
            self.variables.update(dict.fromkeys(part.operands, UNKNOWN))
        inners = inner_commands(part, self._files)
        outputs = [self._run_inner(part, inner) for inner in inners]
        return "".join(outputs) if part.wraps else output

    def _run_inner(self, part: Part, inner: Inner) -> str:
        state = self.cwd, dict(self.variables), self._within, self._remote, self._span
        self._within, self._remote, self._span = part, part.remote or inner.remote, part.span
        self._nested, self._depth = self._nested + 1, self._depth + 1
        self.cwd = UNKNOWN if inner.remote else inner.cwd or part.cwd
        stdin = part.stdin if inner.stdin else None
        if inner.script is None:
            child = self._new_part(inner.words, None, stdin)
            child.literal, child.plain = part.literal and inner.literal, part.plain
            output = self._run(child)
        else:
            self.provable &= part.literal and part.plain
            self.variables |= {str(index): word for index, word in enumerate(inner.words)}
            part.dangers += (hidden := knowledge.hidden_code(inner.script))
            output = UNKNOWN if hidden and len(inner.script) == 1 else self._walk_script(inner.script, stdin)
        self._nested, self._depth = self._nested - 1, self._depth - 1
        if part.name in ("eval", "source", ".", "command", "builtin"):  # they run in this very shell
            state = self.cwd, self.variables, *state[2:]
        self.cwd, self.variables, self._within, self._remote, self._span = state
        return output
