"""The files that a note names: which they are, and whether they are still there."""
# A note may name anything, and Path.exists raises for a name that is too long.
# ruff: noqa: PTH110

import os
from collections.abc import Sequence
from pathlib import Path

from ctxmode.base.project import Project
from ctxmode.memory.items import Item
from ctxmode.text.patterns import lazy

_PATH = lazy(r"(?<![\w./\\-])[\w./\\-]*\w\.[a-z]{1,6}\b(?![.(]\w)")
# Many folders have a file of such a name, so alone it stands only for the one at the top.
_EVERYDAY = lazy(r"(?i:__init__|index|main|mod|lib|app|utils?|types|readme|package|conftest|page|route|layout)\.")
_WRITTEN_FIELDS = ("summary", "root_cause", "fix")


def listed_in(note: Item) -> list[str]:
    """Return the files that a note lists as touched."""
    return [_plain(name) for name in note.data.get("files_touched", ())]


def mentioned_in(note: Item) -> list[str]:
    """Return what looks like a file in a note's own sentences."""
    return [_plain(name) for field in _WRITTEN_FIELDS for name in _PATH.findall(note.data.get(field, ""))]


def stands_for(name: str, path: str, project: Project) -> bool:
    """Return True if a name in a note means the file at this path, which is relative to the repository."""
    if name == path or (
        Path(name).is_absolute() and name in (f"{top.as_posix()}/{path}" for top in (project.base, project.repository))
    ):
        return True
    if not path.endswith(f"/{name}"):
        return False
    if project.root / name == project.base / path:
        return True
    return not _EVERYDAY.match(name) and not os.path.exists(project.base / name)


def marked_if_stale(notes: Sequence[Item], project: Project) -> list[Item]:
    """Return the notes, with `gone` in the data of each that lists files of which none is left."""
    missing = [
        note for note in notes if listed_in(note) and not any(_exists(name, project) for name in listed_in(note))
    ]
    if not missing:
        return list(notes)
    from ctxmode.sources.git import listed_by_git

    # A note may give only the end of a path.
    present = "\n".join(f"/{path}" for path in listed_by_git(project.base) or ()) + "\n"
    stale = {note.id for note in missing if not any(_ends_a_path(name, present, project) for name in listed_in(note))}
    return [note._replace(data={**note.data, "gone": True}) if note.id in stale else note for note in notes]


def _exists(name: str, project: Project) -> bool:
    is_pattern = "*" in name
    return is_pattern or any(os.path.exists(folder / name) for folder in (project.base, project.root))


def _ends_a_path(name: str, present: str, project: Project) -> bool:
    end = present.find(f"/{name}\n")
    path = present[present.rfind("\n", 0, end) + 2 : end + len(name) + 1]
    return end >= 0 and os.path.exists(project.base / path)  # Git lists a deleted file until that is committed.


def _plain(name: str) -> str:
    """Return a name with forward slashes, and without a line number or a remark after it."""
    name = name.strip().replace("\\", "/").removeprefix("./").partition(" (")[0]
    path, _, line = name.rpartition(":")
    return path if path and line.replace("-", "").isdecimal() else name
