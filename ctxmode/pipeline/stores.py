"""One project's settings and stores. Hooks use them too, so each is imported and opened only when it is needed."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ctxmode.base.project import Project, home
from ctxmode.base.settings import is_shared, load_settings
from ctxmode.text.decode import printable

if TYPE_CHECKING:
    from ctxmode.chats.chat import Chats
    from ctxmode.db.database import Database
    from ctxmode.memory.conversations import Conversations
    from ctxmode.memory.notes import Notes
    from ctxmode.memory.sqlite import SqliteStore
    from ctxmode.memory.store import Store
    from ctxmode.sources.store import Sources
    from ctxmode.stats.ledger import Ledger

Part = TypeVar("Part")


class Stores:
    def __init__(self, project: Project, lock_wait_s: float | None = None) -> None:
        self.project = project
        self.settings = load_settings(project)
        self.repository = project.repository
        self._lock_wait_s = lock_wait_s
        self._parts: dict[str, Any] = {}
        self._opening = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for part in self._parts.values():
            if hasattr(part, "db"):
                part.db.close()

    @property
    def secrets(self) -> dict[bytes, str]:
        from ctxmode.run.environment import known_secrets

        return self._once("secrets", lambda: known_secrets(self.project.base))

    @property
    def sources(self) -> "Sources":
        from ctxmode.sources.store import Sources

        return self._once("sources", lambda: Sources(self.project.data_folder, self.secrets, self._lock_wait_s))

    @property
    def ledger(self) -> "Ledger":
        from ctxmode.stats.ledger import Ledger

        return self._once("ledger", lambda: Ledger(self.project.data_folder, self._lock_wait_s))

    @property
    def history(self) -> "SqliteStore":
        """The events of this repository's chats, in all of its worktrees."""
        return self._store("history", lambda: Project(self.repository, self.repository).data_folder / "history.db")

    @property
    def memory(self) -> "SqliteStore":
        """What the user saved, in all projects."""
        return self._store("memory", lambda: home() / "memory.db")

    def forget_chats(self, session: str | None) -> None:
        """One chat's history, or all, with what hooks copied from it into memory."""
        from ctxmode.memory.items import MESSAGE, Where
        from ctxmode.memory.notes import is_fallback

        uids, notes = self.history.uids(Where(session=session)), self.saved_notes
        copies = [*self.memory.uids(Where([MESSAGE], uids=uids.values()))] if notes else []
        # A fallback note quotes its chat. One that the user imported has no history here.
        chats = {chat for chat in self.chats.sessions() if session in (None, chat)}
        copies += [
            note.id
            for note in (self.memory.find(notes.where) if notes else ())
            if is_fallback(note) and note.session in chats
        ]
        if copies:
            with self.memory.write() as writer:
                writer.remove(Where(ids=copies))
            self.memory.scrub()
        self.chats.forget(session)

    def use_memory(self, store: "Store") -> None:
        self._parts["memory"] = store

    @property
    def chats(self) -> "Chats":
        from ctxmode.chats.chat import Chats

        return Chats(self.history)

    @property
    def notes(self) -> "Notes":
        from ctxmode.memory.notes import Notes

        return Notes(self.memory, printable(str(self.repository)))

    @property
    def saved_notes(self) -> "Notes | None":
        """For what is recalled unasked: None if there can be none."""
        return self.notes if (home() / "memory.db").exists() else None

    @property
    def conversations(self) -> "Conversations":
        from ctxmode.memory.conversations import Conversations

        return Conversations(self.memory, printable(str(self.private_folder() or self.repository)))

    def private_folder(self) -> Path | None:
        """The repository, worktree or opened folder whose settings now say that it shares nothing."""
        return next((one for one in dict.fromkeys([self.repository, *self.project[::-1]]) if not is_shared(one)), None)

    @property
    def checkout(self) -> str:
        """Tells this worktree's stored outputs from those of the repository's others."""
        return self.project.data_folder.name[-12:]

    @property
    def databases(self) -> "list[Database]":
        return [self.sources.db, self.ledger.db, self.history.db, self.memory.db]

    def display(self, path: Path | str) -> str:
        """Relative to the project where it lies inside."""
        path = Path(path)
        inside = path.is_relative_to(self.project.root)
        return printable(path.relative_to(self.project.root).as_posix() if inside else os.fspath(path))

    def _store(self, name: str, path: Callable[[], Path]) -> "SqliteStore":
        from ctxmode.memory.sqlite import SqliteStore

        return self._once(
            name, lambda: SqliteStore(path(), self.secrets, self._lock_wait_s, is_durable=name == "memory")
        )

    def _once(self, name: str, make: Callable[[], Part]) -> Part:
        with self._opening:
            if name not in self._parts:
                self._parts[name] = make()
            part: Part = self._parts[name]
            return part
