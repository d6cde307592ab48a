"""Reading and replacing a user's file, with its encoding, its mode and any link to it kept."""

import codecs
import errno
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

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
    path: Path
    """With links followed."""
    text: str = ""
    mark: bytes = b""
    exists: bool = False

    def write(self, text: str, new_mode: int = 0o666) -> None:
        """A reader sees the old content or the new, never a part."""
        data = self.mark + text.encode(_MARKS[self.mark], "surrogateescape")
        if self.exists and not os.access(self.path, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".ctx-{uuid.uuid4().hex}")
        try:
            with open(
                draft, "xb", opener=lambda p, flags: os.open(p, flags, 0o600 if self.exists else new_mode)
            ) as out:
                out.write(data)
                out.flush()
                os.fsync(out.fileno())
            if self.exists:
                shutil.copymode(self.path, draft)
                self._keep_owner(draft)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _keep_owner(self, draft: Path) -> None:
        """Root in a container must not take over the files of a mounted project."""
        old = self.path.stat()
        if draft.stat().st_uid == 0 != old.st_uid:
            shutil.chown(draft, old.st_uid, old.st_gid)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def read(path: Path) -> File:
    """Bytes that are not UTF-8, as in a legacy code page, pass through unchanged."""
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
    return (error.strerror if isinstance(error, OSError) else None) or str(error)
