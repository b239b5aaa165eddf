"""Credentials in a repository's config, as CI checkouts leave them. Git needs the file, so only they go."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from safe_agent.workspace.entries import open_file
from safe_agent.workspace.git import INCLUDE_KEYS, configured_places

REASON = "git's settings, with a login in them"
NAMES = ("config", "config.worktree")

_LARGEST = 16 << 20
# A short name alone, as in https://alice@host, is no credential.
_IN_URL = rb"""(?<=://)(?:([^\s/@:"']*):([^\s/"']+)|([^\s/@:"']{20,}))@"""
_IN_VALUE = (
    rb"""(?i)(?:extraheader|pass(?:word)?|token|secret|apikey)[ \t]*=[ \t"']*([^\s"'$;#][^\r\n"';]*)"""
)


def logins_in(path: Path) -> tuple[str, ...]:
    """The secret values. Of a header, that is its last word."""
    data = _read(path)
    found = [max(parts, key=len) for parts in re.findall(_IN_URL, data)]
    found += (password for _, password, _ in re.findall(_IN_URL, data) if password)
    found += (value.split()[-1] for value in re.findall(_IN_VALUE, data))
    return tuple(dict.fromkeys(map(os.fsdecode, found)))


def included_by(configs: Iterable[Path], root: Path) -> frozenset[Path]:
    """The real paths of the files that git's settings include. Git is run only if there are any."""
    if not any(b"[include" in _read(config).lower() for config in configs):
        return frozenset()
    return frozenset(Path(os.path.realpath(place)) for place in configured_places(root, INCLUDE_KEYS))


def without_logins(path: Path) -> bytes:
    return b"\n".join(shown for shown, _ in _lines(path))


def put_logins_back(real: Path, staged: Path) -> None:
    """Into a command's version of the file, for each line that it left as it was shown."""
    originals = dict(_lines(real))
    lines = [originals.pop(line, line) for line in _read(staged).split(b"\n")]
    draft = staged.with_name(os.urandom(8).hex())  # `staged` may have another name, which must not get them
    draft.write_bytes(b"\n".join(lines))
    draft.chmod(staged.lstat().st_mode & 0o777)
    draft.rename(staged)


def _lines(path: Path) -> list[tuple[bytes, bytes]]:
    """Each line as commands see it, and as it is. The number tells apart lines that look alike."""
    pairs = []
    for number, line in enumerate(_read(path).split(b"\n"), 1):
        shown = re.sub(_IN_URL, b"", line)
        if re.search(_IN_VALUE, shown):
            shown = b"".join(re.findall(rb"^\s*\[[^\]]*\]", shown))
        pairs.append((line if shown == line else b"%b # login %d is hidden" % (shown.rstrip(), number), line))
    return pairs


def _read(path: Path) -> bytes:
    try:
        with open_file(path) as file:
            return file.read(_LARGEST)
    except OSError:
        return b""
