"""`safe-agent completion SHELL`: completion scripts, made from the real parsers."""

import shlex
from argparse import Action, Namespace

from safe_agent.cli.arguments import SUBCOMMANDS, build_parser


def run(arguments: Namespace) -> int:
    actions = {name: build_parser(name)._actions for name in (*SUBCOMMANDS, "")}
    if arguments.shell == "zsh":
        print("(( $+functions[compdef] )) || { autoload -U compinit && compinit; }")
        print("autoload -U +X bashcompinit && bashcompinit")
    print(_fish(actions) if arguments.shell == "fish" else _bash(actions))
    return 0


def _bash(actions: dict[str, list[Action]]) -> str:
    cases = [
        f"    *' {flag}') words='{' '.join(action.choices)}';;"
        for action in actions[""]
        for flag in action.option_strings
        if action.choices
    ]
    for name, own in actions.items():
        words = [word for action in own for word in action.option_strings or action.choices or ()]
        pattern = f"'{name} '*" if name else "*"
        cases.append(f"    {pattern}) words='{' '.join(words if name else [*SUBCOMMANDS, *words])}';;")
    lines = [
        "_safe_agent() {",
        "  local words",
        '  case "${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD-1]}" in',
        *cases,
        "  esac",
        '  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))',
        "}",
        "complete -o default -F _safe_agent safe-agent",
    ]
    return "\n".join(lines)


def _fish(actions: dict[str, list[Action]]) -> str:
    lines = [
        ["-n", "__fish_use_subcommand", "-a", name, "-d", summary] for name, summary in SUBCOMMANDS.items()
    ]
    for name, own in actions.items():
        when = f"__fish_seen_subcommand_from {name or ' '.join(SUBCOMMANDS)}"
        for action in own:
            flags = [part for flag in action.option_strings if flag[1] == "-" for part in ("-l", flag[2:])]
            values = ["-a", " ".join(action.choices)] if action.choices else []
            values += ["-x"] if values or (flags and action.nargs is None) else []  # its value is no file
            if flags or values:
                lines.append(
                    ["-n", when if name else f"not {when}", *flags, *values, "-d", action.help or ""]
                )
    return "\n".join(shlex.join(["complete", "-c", "safe-agent", *line]) for line in lines)
