"""Which variables can make a harmless program run another."""

import os
import re

_HARMLESS = re.compile(r"LANG|LANGUAGE|LC_\w+|TZ|NO_COLOR|FORCE_COLOR|CLICOLOR\w*|COLUMNS|LINES|TERM|CI")
_READ_BY_BASH = re.compile(r"PATH|HOME|IFS|ENV|CDPATH|PWD|PS4|BASH\w*|GLOBIGNORE|\w*RANDOM|OPTIND|HISTCMD")


def is_inert_variable(name: str, exported: bool) -> bool:
    """Whether setting it leaves every later program doing what its name says."""
    if exported or name in os.environ:
        return bool(_HARMLESS.fullmatch(name))
    return not _READ_BY_BASH.fullmatch(name)
