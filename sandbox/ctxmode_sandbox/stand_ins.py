"""What takes a hidden path's place under bubblewrap: it is there, with the same size and time, but cannot be read.

An empty folder or a device would look like a deletion or a change, which git or rsync would then carry out.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

# Each run makes them anew. A folder with more is closed as a whole.
MAX_MIRRORED = 5000
_ONLY_PASSABLE = 0o111


def make(hidden: Path, place: Path, *, is_mirrored: bool, opened: list[Path]) -> None:
    """Make the stand-in for a file or a folder. Each folder made is added to `opened`, to be opened up for removal."""
    if not hidden.is_dir():
        _file(hidden.stat(), place)
        return
    entries = _entries(hidden) if is_mirrored else None
    folders = [place]
    place.mkdir()
    for entry in entries or ():
        target = place / os.path.relpath(entry.path, hidden)
        with suppress(FileNotFoundError):  # It has just been removed.
            status = entry.stat(follow_symlinks=False)
            if entry.is_symlink():
                target.symlink_to(Path(entry.path).readlink())
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
            elif entry.is_dir():
                target.mkdir()
                folders.append(target)
            else:
                _file(status, target)
    opened += folders
    for folder in folders:
        folder.chmod(0 if entries is None else _ONLY_PASSABLE)


def _file(status: os.stat_result, place: Path) -> None:
    with place.open("xb") as file:
        file.truncate(status.st_size)  # It is all one hole, so it takes no room.
    os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))
    place.chmod(status.st_mode & stat.S_IXUSR)


def _entries(top: Path) -> "list[os.DirEntry[str]] | None":
    """Return all below a folder, parents first. None if there is too much, or if some cannot be listed."""
    found: list[os.DirEntry[str]] = []
    waiting = [str(top)]
    while waiting and len(found) <= MAX_MIRRORED:
        try:
            with os.scandir(waiting.pop()) as listing:
                entries = list(listing)
        except OSError:
            return None
        found += entries
        waiting += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return found if len(found) <= MAX_MIRRORED else None
