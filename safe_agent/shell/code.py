"""Programs and queries that are given on the command line, in languages other than the shell's."""

import re
from collections.abc import Mapping
from functools import cache

from safe_agent.shell.parts import FETCHED, UNKNOWN, Danger, Part, names, split_options

# Each interpreter, and its options whose value is the program.
INTERPRETERS = {
    "python": "-c",
    **dict.fromkeys(("node", "nodejs", "bun", "tsx", "ts-node", "zx"), "-e --eval -p --print"),
    **dict.fromkeys(("ruby", "lua", "luajit", "Rscript", "R", "julia", "elixir", "osascript"), "-e"),
    **dict.fromkeys(("pwsh", "powershell"), "-c -Command -command"),
    **dict.fromkeys(("awk", "deno", "tclsh", "rails"), ""),
    "perl": "-e -E",
    "php": "-r",
    "emacs": "--eval",
    **dict.fromkeys(("vim", "vi", "ex", "nvim"), "-c --cmd"),
}

# Database clients, and whether the database is a file, which staging holds.
DATABASES = {
    **dict.fromkeys(names("sqlite sqlite-utils duckdb litecli"), True),
    **dict.fromkeys(
        names(
            "psql pgcli mysql mycli mariadb sqlcmd sqlplus usql isql mongo mongosh cqlsh cypher-shell "
            "clickhouse clickhouse-client cockroach snowsql bq trino presto hive beeline spark-sql influx "
            "turso wrangler supabase prisma"
        ),
        False,
    ),
}

FORK_BOMB = Danger("is a fork bomb", held=False, blocked=True)
DOWNLOADED = Danger("runs code straight from a download", held=False)
HIDDEN = Danger("runs code that the command does not show", held=False)
UNNAMED = Danger(
    "runs a program whose name is not known beforehand", held=True
)  # no more than any script can do
DELETES_TREE = "deletes folders with all that they hold"
DELETES_MANY = "deletes files in bulk"
EMPTIES = "empties or overwrites a file"
DESTROYS_DATA = "destroys data in a database"

_TREE = (
    r"\b(rmtree|removedirs|remove_tree|rm_rf|rm_r|remove_dir(_all)?|remove_entry\w*|rimraf(Sync)?"
    r"|removeSync|emptyDir(Sync)?|deleteDirectory|deleteRecursively|delete-directory)\b"
    r"|\b(rm|rmSync|rmdir|rmdirSync|remove|unlink)\s*\(.{0,200}?\brecursive"
    r"|(?i:\b(remove-item|rd|del)\b.{0,200}?\s(-r|/s))"
)
_ONE = r"\bunlink(Sync)?\b|\b(os|file)\.remove\b|\bFile(Utils)?\.(delete|rm\w*)|\brmSync\b"
_MANY = r"glob|walk|listdir|iterdir|scandir|readdir|File::Find|\bDir[.[]|list\.files|<[^<>\s]{0,99}\*|@ARGV"
_EMPTIES = r"""\bopen\([^()]{1,200},\s*['"]w['"]\)(\.close\(\)|\.truncate\(0?\)|\s*$)|\btruncate(Sync)?\("""
_EVALUATES = r"\b(exec|eval|system|Function|iex|Invoke-Expression)\b"
_DECODES = r"(?i:b64decode|base64|fromhex|unhexlify|atob\(|rot_?13|decompress|\bpack\b|\[::-1\])"
_FETCHES = (
    r"urlopen|requests\.get|httpx\.get|\bfetch\(|https?\.get|file_get_contents|Net::HTTP|URI\.open|\biwr\b"
)
_FORKS = r"fork\s+while\s+(fork|1)|(while\s*\(?(True|true|1)\)?|loop)\s*[:{]\s*(os\.|pcntl_)?fork\b"
_QUERIES = r"\b(execute\w*|exec|query|run|text|do)\s*\("
_DESTRUCTIVE_QUERY = (
    r"(?i:\bdrop\s+(table|database|schema|keyspace|collection|column|index|view|materialized|owned|user|role"
    r"|measurement|series|partition)\b|\btruncate\s+\w|\bdelete\s+from\b|\bdetach\s+delete\b"
    r"|\balter\s+table\s+\S{1,99}\s+(drop|delete)\b|\bupdate\s+\S{1,99}\s+set\b(?![^;]{0,2000}\bwhere\b))"
)
_DESTRUCTIVE_CALL = (
    r"\.(drop_?[dD]atabase|drop_?[cC]ollection|drop_all|delete_?[mM]any|delete_all|destroy_all|flush(all|db)"
    r"|delete_bucket|delete_table|terminate_instances)\b|\.drop\(\)|\.remove\(\{\s*\}\)|\.all\(\)\.delete\("
)
_SERVERS = r"(?i:psycopg|postgres|asyncpg|mysql|maria|mongo|redis|boto|mssql|oracle)"
_SPAWNS = (
    r"\b(?:system|popen|Popen|run|call|check_call|check_output|getoutput|exec\w{0,8}|spawn\w{0,4}|shell_exec"
    r"|passthru|do shell script)\s*\(?\s*((?:\[?\s*f?(?:'[^'\n]*'|\"[^\"\n]*\")\s*,?\s*){1,20})"
    r"|(?:\bqx|%x)[({]([^(){}\n]*)|^!(.+)"
)
_STRING = r"'([^'\n]*)'|\"([^\"\n]*)\""
_FIRST_ARGUMENT = r"""\w*\s*\(?\s*(?:(?:os\.path\.)?expanduser\()?['"]([^'"\n]+)['"]\s*(?:[,);]|$)"""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.MULTILINE)


def _mentions(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).search(text))


def program_text(part: Part, files: Mapping[str, str]) -> str:
    """The program that an interpreter is handed by the line itself, or nothing for an existing file."""
    inline = INTERPRETERS[part.name]
    options, operands = split_options(part.args, f"{inline} -m -F -v", stop=part.name == "python")
    if programs := [value for name, value in options if name in inline.split()]:
        return "\n".join(programs)
    if not inline:
        return "\n".join(operands)
    if any(name == "-m" for name, _ in options):
        return ""
    if not operands or operands[0] == "-":
        return part.stdin or ""
    if "shell" in operands:  # Django's
        return "\n".join([*operands, part.stdin or ""])
    return files.get(part.path(operands[0]), "")


def shell_commands(language: str, program: str) -> list[str]:
    """The literal commands that a program hands to the system."""
    scripts = re.findall("`([^`]+)`", program) if language in ("perl", "ruby", "php") else []
    for quoted, *bare in _compiled(_SPAWNS).findall(program):
        strings = ["".join(groups) for groups in _compiled(_STRING).findall(quoted)]
        script = " ".join(strings) or "".join(bare)
        scripts.append(script + UNKNOWN * script.endswith(" "))  # the program appends the rest
    return scripts


def program_dangers(part: Part, program: str, home: str) -> list[Danger]:
    evaluates = _mentions(_EVALUATES, program)
    if FETCHED in program[:1] or (evaluates and _mentions(_FETCHES, program)):
        return [DOWNLOADED]
    if program == UNKNOWN or (evaluates and _mentions(_DECODES, program)):
        return [HIDDEN]
    if _mentions(_FORKS, program):
        return [FORK_BOMB]
    if _mentions(_DESTRUCTIVE_CALL, program) or (
        _mentions(_QUERIES, program) and _mentions(_DESTRUCTIVE_QUERY, program) and ":memory:" not in program
    ):
        return [Danger(DESTROYS_DATA, held="sqlite" in program and not _mentions(_SERVERS, program))]
    if calls := list(_compiled(_TREE).finditer(program)):
        named = (_compiled(_FIRST_ARGUMENT).match(program, call.start()) for call in calls)
        targets = [part.path(re.sub("^~", lambda _: home, name[1])) if name else "" for name in named]
        part.removes += filter(None, targets)
        if all(targets) or "mkdtemp" not in program:
            return [Danger(DELETES_TREE, True, tuple(target or UNKNOWN for target in targets))]
    if _mentions(_ONE, program) and (_mentions(_MANY, program) or "*" in "".join(part.operands[1:])):
        return [Danger(DELETES_MANY, held=True)]
    one_liner = "\n" not in program.strip()  # in a longer program, that is how a file is created
    return [Danger(EMPTIES, held=True)] if one_liner and _mentions(_EMPTIES, program) else []


def query_dangers(part: Part) -> list[Danger]:
    text = "\n".join([*(re.sub("^-[a-zA-Z]", "", arg) for arg in part.args), part.stdin or ""])
    if ":memory:" in part.args or not _mentions(f"{_DESTRUCTIVE_QUERY}|{_DESTRUCTIVE_CALL}", text):
        return []
    if not DATABASES[part.name] or _mentions(_SERVERS, text):
        return [Danger(DESTROYS_DATA, held=False)]
    one_file = part.name == "sqlite" and part.args and not _mentions(r"(?i:attach)|\.open|^-", text)
    return [Danger(DESTROYS_DATA, True, (part.path(part.args[0]) or UNKNOWN,) if one_file else ())]
