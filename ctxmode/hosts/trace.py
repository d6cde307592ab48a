"""What hooks leave for others: when each host last fired one, where a chat works, and their faults.

Plain files, so that they work when a database does not.
"""

import json
import os
import time
from pathlib import Path
from zlib import crc32

from ctxmode.base.project import Project, home, make_folder

MAX_LOG_BYTES = 200_000
FOLDER_NOTES = 997


def fault_log() -> Path:
    """Return the path of the log of hooks' faults."""
    return home() / "hook-faults.log"


def note_fired(project: Project, host: str) -> None:
    """Record that this host has fired a hook in this project just now."""
    make_folder(project.data_folder)
    stamp(project, host).touch(0o600)


def last_fired(project: Project, host: str) -> float | None:
    """Return when this host last fired a hook in this project, or None if it never has."""
    try:
        return stamp(project, host).stat().st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return None


def note_fault(text: str) -> None:
    """Add a line to the log of faults."""
    log = fault_log()
    make_folder(log.parent)
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        log.replace(log.with_suffix(".log.1"))
    with os.fdopen(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(f"{time.time():.0f} {' '.join(text.split())}\n".encode(errors="replace"))


def faults() -> list[tuple[float, str]]:
    """Return each fault's time and text, oldest first."""
    try:
        lines = fault_log().read_text(encoding="utf-8", errors="replace").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [(float(when), text) for when, _, text in (line.partition(" ") for line in lines) if when.isdecimal()]


def stamp(project: Project, host: str) -> Path:
    """Return the path of the file whose time says when the host last fired."""
    return project.data_folder / f"{host}.fired"


def note_folder(chat_id: str, root: Path) -> None:
    """Record where a chat works, for a server that its host tells nothing."""
    make_folder(_folder_note(chat_id).parent)
    _folder_note(chat_id).write_text(json.dumps([chat_id, str(root)]))


def folder_of(chat_id: str) -> Path | None:
    """Return where a chat works, if one of its hooks has said."""
    try:
        known_id, root = json.loads(_folder_note(chat_id).read_bytes())
    except (OSError, ValueError):
        return None
    return Path(root) if known_id == chat_id else None


def _folder_note(chat_id: str) -> Path:
    """Chats share the files, so that there are never many. Each prompt writes its chat's again."""
    return home() / "chats" / f"folder-{crc32(chat_id.encode(errors='replace')) % FOLDER_NOTES}"
