"""Find programs."""

import os
import shutil


def find_program(name: str, path: str | None = None) -> str | None:
    """Return where a program is on PATH. Windows would look in the working folder first, where anything may lie."""
    if os.name != "nt" or os.sep in name or "/" in name:
        return shutil.which(name, path=path)
    folders = (os.environ.get("PATH", "") if path is None else path).split(os.pathsep)
    suffixes = ["", *os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").split(os.pathsep)]
    names = [name + suffix for suffix in suffixes if suffix or "." in name]
    files = (os.path.join(folder, one) for folder in folders if os.path.isabs(folder) for one in names)  # noqa: PTH117, PTH118
    return next(filter(os.path.isfile, files), None)
