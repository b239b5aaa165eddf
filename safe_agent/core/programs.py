"""Finding the programs that we run outside the sandbox."""

import os
import shutil
from pathlib import Path


def trusted_path(root: Path) -> str:
    """`PATH` without the folders where a command could plant a program, such as `.venv/bin`."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    inside = f"{root}{os.sep}"
    kept = [folder for folder in folders if not f"{os.path.realpath(folder)}{os.sep}".startswith(inside)]
    return os.pathsep.join(kept)


def find_program(name: str, root: Path) -> str | None:
    return shutil.which(name, path=trusted_path(root))
