"""Which of the files that the host's tools touch may be remembered."""

import os
from collections.abc import Iterable
from pathlib import Path

from ctxmode.privacy.ignore import OWN_IGNORE_FILE, SECRET_FILE, verdict
from ctxmode.text.decode import file_text, printable


def located(name: str, cwd: str | Path) -> Path:
    return Path(os.path.realpath(Path(cwd, os.path.expanduser(printable(name).replace("\0", "")))))  # noqa: PTH111


def exclusion(path: Path, base: Path) -> str:
    """Return why this path is never indexed or remembered, or an empty string if it may be."""
    if not os.path.isdir(path) and SECRET_FILE.fullmatch(path.name):
        return "holds secrets"
    return f"in {OWN_IGNORE_FILE}" if _is_ignored(path, base) else ""


def _is_ignored(path: Path, base: Path) -> bool:
    for folder in (folder for folder in path.parents if folder.is_relative_to(base)):
        if os.path.isfile(file := folder / OWN_IGNORE_FILE):
            lines = file_text(file.read_bytes()).split("\n")
            name = path.relative_to(folder).as_posix() + "/" * os.path.isdir(path)
            if (found := verdict(lines, name)) is not None:
                return found
    return False


def names_excluded(words: Iterable[str], cwd: str | Path, base: Path) -> bool:
    """Whether a command's words name such a file, so that its output may hold it."""
    paths = (located(word, cwd) for word in words if word and len(word) < 300 and not word.startswith("-"))
    there = (path for path in paths if os.path.lexists(path) or "*" in path.name or SECRET_FILE.fullmatch(path.name))
    return any(exclusion(path, base) for path in there)
