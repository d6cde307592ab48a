"""Which of a project's stores were set aside, and telling the model and the user so."""

import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ctxmode.base.errors import CtxError
from ctxmode.base.project import Project, home
from ctxmode.db import quarantine
from ctxmode.db.database import Database
from ctxmode.memory.meaning import FILE_NAME as VECTORS
from ctxmode.memory.meaning import Meaning
from ctxmode.text.measure import size

if TYPE_CHECKING:
    from ctxmode.pipeline.stores import Stores

DERIVED = ("index.db", VECTORS)


def set_aside(stores: "Stores", state: str = quarantine.DAMAGED) -> list[Path]:
    """Return the files of this project and user that were set aside, and are in this state."""
    shared = Project(stores.repository, stores.repository).data_folder
    files = [file for folder in (home(), stores.project.data_folder) for file in quarantine.files(folder, state)]
    return list(dict.fromkeys([*files, *quarantine.files(shared, state, "history.db")]))


def remains(stores: "Stores") -> str:
    """Warn that files which were set aside may still hold what was just deleted. Empty if there are none."""
    damaged, recovered = set_aside(stores), set_aside(stores, quarantine.RECOVERED)
    if not damaged and not recovered:
        return ""
    names = ", ".join(str(file) for file in damaged + recovered)
    steps = "Delete each, with its -wal file."
    if damaged:
        steps = "Run `ctx doctor --fix` to recover the rest, repeat this, and then delete the files that it names."
    return f" The text may still be in what was set aside as damaged: {names}. {steps}"


def check_stores(stores: "Stores") -> list[str]:
    """Check each database, and return what is wrong."""
    problems = []
    with closing(Meaning("", home()).db) as vectors:
        for database in [*stores.databases, vectors] if vectors.path.exists() else stores.databases:
            try:
                database.check()
            except CtxError as error:
                problems.append(str(error))
    return problems


class DamageNews:
    """Tells a session about damage that was found where there is no reply: in a hook, or in the background."""

    def __init__(self, stores: "Stores") -> None:
        self._stores = stores
        self._at_start = Database.replacements
        self._seen: int | None = None
        self._told: set[Path] = set()
        self._lock = threading.Lock()

    def take(self, reply: str, max_bytes: int) -> str:
        """Return a line about the files that the session has not been told of.

        If it does not fit, it waits for a later reply.
        """
        if self._seen == (now := Database.replacements):
            return ""
        with self._lock:
            files = [file for file in set_aside(self._stores) if file not in self._told]
            names = dict.fromkeys(map(quarantine.original_name, files))
            # A derived file has long been made again by the time that a new session starts.
            news = [name for name in names if name not in DERIVED or now != self._at_start]
            news = [name for name in news if f"{name} was damaged" not in reply]
            line = f"{' and '.join(news)} was damaged, and is set aside. To recover it, run `ctx doctor --fix`."
            if news and size(line) > max_bytes:
                return ""
            self._seen = now
            self._told.update(files)
            return line if news else ""
