"""Reading and replacing a user's file, with its encoding, its mode and any link to it kept."""

import codecs
import errno
import os
from dataclasses import dataclass
from pathlib import Path

from ctxmode.base.atomic import ANYONE, write_atomically

# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
    b"": "utf-8",
}


@dataclass(frozen=True, slots=True)
class File:
    """A user's file as it was read."""

    path: Path
    """With links followed."""
    text: str = ""
    mark: bytes = b""
    exists: bool = False

    def write(self, text: str, new_mode: int = ANYONE) -> None:
        """Replace the file's content, in its own encoding. `new_mode` is for a file that does not exist yet."""
        data = self.mark + text.encode(_MARKS[self.mark], "surrogateescape")
        if self.exists and not os.access(self.path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, data, new_file_mode=new_mode)


def real(path: Path) -> Path:
    """Return the path with its links resolved."""
    return Path(os.path.realpath(path))


def read(path: Path) -> File:
    """Read a file, which may be missing. Bytes that are not UTF-8, as in a legacy code page, pass through unchanged."""
    path = real(path)
    if not os.path.lexists(path):
        return File(path)
    if not path.is_file():
        raise ValueError("it is not a regular file")
    data = path.read_bytes()
    mark = next(filter(data.startswith, _MARKS))
    text = data[len(mark) :].decode(_MARKS[mark], "surrogateescape" if _MARKS[mark] == "utf-8" else "strict")
    if "\0" in text:
        raise ValueError("it is binary, or UTF-16 without a byte order mark, and should be UTF-8")
    return File(path, text, mark, True)


def cause(error: Exception) -> str:
    """Return an error's message without its number and path."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
