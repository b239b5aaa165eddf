"""Telling the model when the sandbox is why a command failed, and what to ask for."""

import os
import re
from collections.abc import Iterator

from safe_agent.core.errors import UserError
from safe_agent.sandbox.renames import REFUSED
from safe_agent.workspace.paths import PathPolicy

READ_ONLY = "Read-only file system|EROFS"
_MISSING = "No such file|not found|ENOENT|cannot (open|access|find|stat)|can't open|does not exist"
_HOST = "host=true runs it outside the sandbox, if the user agrees"

_SIGNS = (
    (
        "Could not resolve host|failure in name resolution|Network is unreachable|EAI_AGAIN|ENETUNREACH",
        f"The only way out is the HTTP proxy in $https_proxy, so no ssh, DNS or ping. {_HOST}",
    ),
    (
        "could not read Username|gh auth login|docker daemon|docker\\.sock|Unable to locate credentials"
        "|ENEEDAUTH|Permission denied \\(publickey|no new privileges|sudo: |gpg failed to sign",
        f"The user's credentials, sockets and sudo are not in the sandbox. {_HOST}",
    ),
    (
        "(localhost|127\\.0\\.0\\.1).{0,200}(Connection refused|Could(n't| not) connect)|ECONNREFUSED",
        "Servers must be started with background=true. For one on the user's own machine, ask them to type "
        "`/jobs service PORT`",
    ),
    (
        "new namespace|unshare failed|No usable sandbox",
        "Sandboxes do not nest. Switch the inner one off, such as with Chromium's --no-sandbox",
    ),
    (
        READ_ONLY,
        "Outside the project and /tmp, only paths that the command line names can be written",
    ),
    (
        "could not write config file",
        f"Git's settings are read-only for commands that run on the real files. {_HOST}",
    ),
    (
        REFUSED,
        "Renaming failed because the project, /tmp and the caches are separate mounts. Use `mv`",
    ),
    (
        "Value too large for defined data type|EOVERFLOW",
        f"Files of another user or group cannot be changed in the sandbox. {_HOST}",
    ),
)
_LOOKED_AT = 20  # lines at the end of the output


def hints(output: str, paths: PathPolicy) -> list[str]:
    found = [hint for sign, hint in _SIGNS if re.search(sign, output)]
    if "No space left on device" in output:
        found.append(f"Writes are staged in {paths.scratch.path.parent}, so that may be the full disk")
    for line in output.splitlines()[-_LOOKED_AT:]:
        if re.search(_MISSING, line):
            found += _hidden_paths(line, paths)
    return list(dict.fromkeys(found))[:3]


def _hidden_paths(line: str, paths: PathPolicy) -> Iterator[str]:
    for word in re.findall(r"[\w~@+-]*[./][\w./~@+-]+", line)[:8]:
        try:
            location = paths.locate(word)
        except (UserError, OSError):
            continue
        if location.secret and not location.exposed:
            if location.zone == "project" and os.path.lexists(location.path):
                yield f"{word} is a hidden secret. If it is needed, the user can `/secrets expose` it"
        elif location.zone == "outside" and not location.secret:  # whether it exists is not ours to tell
            yield (
                f"Paths outside the project, such as {word}, are there only if the command line names them "
                "or the user lists them in `[sandbox] readable`"
            )
