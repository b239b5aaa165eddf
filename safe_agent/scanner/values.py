"""Which values in a secret file or the environment are secret, and the other spellings that each may take."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

_SECRET_NAME = (
    r"(?i)key|token|secret|pass(?!ive|thr)|_pwd|credential|auth(?!or(?!iz))|dsn|salt|webhook|cookie|_pat$"
)
# The last word of a name says what the value is: `TOKEN_TTL` and `KEY_FILE` hold no secret.
_PLAIN_NAME = (
    r"(?i)(?:^|[_.-])(?:env|environment|host|hostname|port|region|zone|name|user|username|level|model|dir|path|file|"
    r"version|bucket|domain|email|mode|type|ttl|timeout|tokens|length|size|sock|locale|tz|timezone|driver|provider|"
    r"database|db|algorithm|header|backend|project|image|tag|branch|method|enabled|command|askpass|module|"
    r"keyring|keymap|layout|keys?_\d+)$|public|publishable"
)
_STAND_IN = (
    r"(?i)true|false|none|null|undefined|enabled?|disabled?|required|optional|default|example|sample|testing|"
    r"(?:my|db|the)?[_-]?(?:pass(?:word|wd)?|secret|token|api[_-]?key)|change[_-]?(?:me|it)|placeholder|redacted|"
    r"postgres(?:ql)?|mysql|mariadb|rabbitmq|minioadmin|localhost|development|production|staging|ollama|"
    r"your[\w-]*|[\w-]*[_-]here|[\w-]*x{8}|[*.x]+|\$\{.*|\$[A-Z_]+|\$\(.*|<.*>|\{.*\}|%\(?\w+\)?[s%]"
)
_ASSIGNMENT = (
    r"""(?m)(?<![\w.-])([\w.-]{1,80})["']?[ \t]*(?:[=:](?!//)[ \t]*|(?<=password)[ \t]+)"""
    r"""(?:"((?:[^"\\]|\\.){0,8000})"|'([^']{0,8000})'|([^\s{\["'][^\r\n]*))"""
)
_URL_PASSWORD = r"://[^\s:/@]*:([^\s/]+)@"
_RANDOM = r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{16}"


def is_stand_in(value: str) -> bool:
    """Whether this only stands where a secret would: `changeme`, `${TOKEN}`, `<your key>`."""
    return bool(re.fullmatch(_STAND_IN, value))


def values_in_environment(environ: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, value in environ.items():
        if re.search(_SECRET_NAME, name) or "@" in value:
            yield from _secret_parts(name, value, by_look=False)


def values_in_file(text: str) -> Iterator[tuple[str, str]]:
    """Names and values. Dotenv, INI, JSON, YAML, TOML and netrc all spell an assignment nearly alike."""
    for name, double, single, bare in re.findall(_ASSIGNMENT, text):
        written = double or single or re.split(r"\s#", bare)[0].strip()
        for value in {written, re.sub(r"\\(.)", lambda escape: escape[1].replace("n", "\n"), written)}:
            yield from _secret_parts(name, value, by_look=True)
    for line in text.splitlines():  # keys, bare tokens, .git-credentials and .pgpass
        if re.fullmatch(r"[\w+/.~-]{8,}={0,2}|\w+://\S+", line.strip()):
            yield from _secret_parts("value", line.strip(), by_look=True)
        elif entry := re.fullmatch(r"[^:\s]+:(?:\d+|\*):[^:]+:[^:]+:(.+)", line):
            yield from _secret_parts("password", entry[1], by_look=True)


def _secret_parts(name: str, value: str, by_look: bool) -> Iterator[tuple[str, str]]:
    if "\n" in value:  # output may show a long value a line at a time, or part of it
        lines = [line.strip() for line in value.splitlines() if "-----" not in line]
        yield from (part for line in lines for part in _secret_parts(name, line, by_look))
        return
    for password in re.findall(_URL_PASSWORD, value):
        yield from (
            (name, form) for form in {password, unquote(password)} if _is_secret("password", form, False)
        )
    if "-----" not in value and _is_secret(name, value, by_look):
        yield name, value


def _is_secret(name: str, value: str, by_look: bool) -> bool:
    if len(value) < 6 or is_stand_in(value):
        return False
    named = bool(re.search(_SECRET_NAME, name))
    if re.match(
        r"[\w+]+://|[~.]{0,2}/[a-z.][\w.-]*/", value
    ):  # an address or a path, unless a key is part of it
        return (named or by_look) and bool(re.search(_RANDOM, re.sub(_URL_PASSWORD, "", value)))
    if re.search(_PLAIN_NAME, name):
        return by_look and "public" not in name.lower() and bool(re.search(_RANDOM, value))
    if named:
        return True
    if not by_look or re.search(r"[\s(),]|^[\d.:-]+$|^[a-z\d@.-]+\.[a-z]+(?::\d+)?$", value):
        return False
    return len(value) >= 16 or (len(value) >= 8 and bool(re.search(r"\d", value)))


def spellings(value: str) -> set[bytes]:
    """The value as it is, and as JSON, a URL, hexadecimal, base64 and `rev` would show it."""
    raw = value.encode(errors="replace")
    found = {raw, json.dumps(value)[1:-1].encode(), quote(raw, safe="").encode(), quote_plus(raw).encode()}
    found |= {quote(raw).encode(), raw.hex().encode(), raw.hex().upper().encode()}
    if len(raw) >= 8:
        found.add(value[::-1].encode(errors="replace"))
        for shift in range(3):  # only the characters that do not depend on what stands around the value
            digits = base64.b64encode(bytes(shift) + raw)[(0, 2, 3)[shift] : (shift + len(raw)) * 4 // 3]
            found |= {digits, digits.replace(b"+", b"-").replace(b"/", b"_")}
    return found
