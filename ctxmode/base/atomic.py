"""Replace a file so that a reader, or a crash, finds the old content or the new and never a part."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

OWNER_ONLY = 0o600
"""The mode of a file that only its owner may read and write."""
ANYONE = 0o666
"""The mode that ordinary programs give a new file, which the umask then narrows."""

# Windows refuses to replace a file that another process has open. A reader is done well within these two seconds.
_WINDOWS_RETRIES = 40
_RETRY_PAUSE_S = 0.05
_IS_WINDOWS = sys.platform == "win32"
_ROOT_UID = 0


def write_atomically(path: Path, content: bytes | Iterable[bytes], *, new_file_mode: int = OWNER_ONLY) -> None:
    """Write `content`, whole or in pieces, to a draft beside `path`, and move the draft into place.

    A symbolic link stays a link, and the file that it points to is replaced. An existing file keeps its mode and, as
    far as this process may set it, its owner. A new file gets `new_file_mode`, less the umask. The folder must exist.
    If anything fails, the old file is untouched and no draft is left.
    """
    target = Path(os.path.realpath(path))
    old = _status_of_regular_file(target)
    draft_mode = new_file_mode if old is None else OWNER_ONLY
    pieces = [content] if isinstance(content, bytes) else content

    draft = target.with_name(f".ctx-{os.urandom(16).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, draft_mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _copy_owner(old, draft)
            draft.chmod(stat.S_IMODE(old.st_mode))
        _move_into_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _status_of_regular_file(path: Path) -> os.stat_result | None:
    """Return the file's status, or None if there is no file. Raise OSError for a folder, a device or a pipe."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file", str(path))
    return status


def _copy_owner(old: os.stat_result, draft: Path) -> None:
    """Give the draft the owner and the group of the file that it replaces."""
    if sys.platform == "win32":
        return
    new = draft.stat()
    if new.st_uid == _ROOT_UID and old.st_uid != _ROOT_UID:
        # Root in a container must not take over the files of a mounted project.
        os.chown(draft, old.st_uid, old.st_gid)
    elif new.st_gid != old.st_gid:
        # Other users cannot give a file away, and may choose only among their own groups.
        with suppress(OSError):
            os.chown(draft, -1, old.st_gid)


def _move_into_place(draft: Path, target: Path) -> None:
    """Rename the draft over the target, waiting on Windows for readers to close it."""
    if _IS_WINDOWS:
        for _ in range(_WINDOWS_RETRIES):
            try:
                draft.replace(target)
            except PermissionError:
                time.sleep(_RETRY_PAUSE_S)
            else:
                return
    draft.replace(target)
