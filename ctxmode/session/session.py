"""What the tools work on: one project's stores, and the runs and threads of one session."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxmode.base.errors import BadInput, Cancelled, CtxError
from ctxmode.base.project import Project, home
from ctxmode.base.settings import OFF
from ctxmode.db.database import Database
from ctxmode.memory.access import Access
from ctxmode.memory.facts import FactsInStore
from ctxmode.memory.graph.homes import Home, InFile, InStore
from ctxmode.memory.meaning import Meaning, is_installed
from ctxmode.memory.opening import open_azure
from ctxmode.pipeline.stores import Stores
from ctxmode.search.index import Index
from ctxmode.session.guard import Guard
from ctxmode.sources.codec import prefer_speed
from ctxmode.sources.store import Source
from ctxmode.stats.baseline import client_named
from ctxmode.text.decode import printable
from ctxmode.text.measure import one_line
from ctxmode.upkeep.damage import DamageNews
from ctxmode.upkeep.forgetting import is_sweep_due, sweep
from ctxmode_sandbox import Runner

log = logging.getLogger(__name__)

# Calls come in bursts. Indexing starts after one, so that it does not compete with the next call.
INDEX_DELAY_S = 0.3
CLOSE_WAIT_S = 10.0


class Workspace(Stores):
    """Nothing is opened or started until it is used. Leaving the `with` block ends it all."""

    def __init__(self, project: Project, session: str, *, client: str = "", terminal_cwd: Path | None = None) -> None:
        """`terminal_cwd` is given when the user types the calls, and may then name any path."""
        super().__init__(project)
        prefer_speed()
        self.session = session
        """For calls whose chat is not known."""
        self.cwd = terminal_cwd or project.root
        self.host_cap = self.settings.host_cap or client_named(client).cap
        self.index = Index(project.data_folder, self.sources, project.base)
        self.runner = Runner()
        self.guard = Guard(project, self.settings, self.runner, trusts_paths=terminal_cwd is not None)
        self.damage = DamageNews(self)
        self.closing = threading.Event()
        self._working = self._added_bytes = 0
        self._is_sweeping = False
        self._changed = threading.Condition()
        self._index_at: float | None = None

    def close(self) -> None:
        """End every run, and wait for each to save its output."""
        self.closing.set()
        with self._changed:
            self._changed.wait_for(lambda: not self._working, CLOSE_WAIT_S)
        self.runner.close()
        self.guard.close()
        self.index.db.close()
        super().close()

    @property
    def databases(self) -> list[Database]:
        return [*super().databases, self.index.db]

    @property
    def access(self) -> Access:
        def make() -> Access:
            facts = (open_azure() if "users" in self.settings.toolsets else None) or FactsInStore(self.memory)
            return Access(
                self.memory, facts, self.graph, self.notes.space, self.meaning, folder=lambda: self.conversations.here
            )

        return self._once("access", make)

    @property
    def graph(self) -> Home:
        def make() -> Home:
            file = os.environ.get("MEMORY_FILE_PATH")
            return InFile(self.project.root / Path(file).expanduser()) if file else InStore(self.memory, "")

        return self._once("graph", make)

    @property
    def meaning(self) -> Meaning | None:
        model = self.settings.semantic_model
        return self._once("meaning", lambda: Meaning(model, home()) if model != OFF and is_installed() else None)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Work that `close` waits for. It must watch `closing`."""
        with self._changed:
            self._working += 1
        try:
            yield
        finally:
            with self._changed:
                self._working -= 1
                self._changed.notify_all()

    def in_background(self, work: Callable[[], None]) -> None:
        started = threading.Event()

        def guarded() -> None:
            with self.working():
                started.set()
                try:
                    work()
                except Cancelled:
                    log.debug("background work ended with the session")
                except CtxError as error:
                    log.warning("%s", error)

        threading.Thread(target=guarded, daemon=True).start()
        started.wait()

    def tidy(self, added_bytes: int, *, in_background: bool = False) -> None:
        """Apply the limits on age and size, if it is time."""
        with self._changed:
            self._added_bytes += added_bytes
            if self._is_sweeping or not is_sweep_due(self, self._added_bytes):
                return
            self._added_bytes, self._is_sweeping = 0, True
        self.in_background(self._sweep) if in_background else self._sweep()

    def _sweep(self) -> None:
        try:
            sweep(self)
        finally:
            self._is_sweeping = False

    def index_soon(self) -> None:
        """Index new sources in the background, so that the next search need not."""
        with self._changed:
            scheduled = self._index_at is not None
            self._index_at = time.monotonic() + INDEX_DELAY_S
        if not scheduled:
            self.in_background(self._index_when_quiet)

    def _index_when_quiet(self) -> None:
        while not self.closing.wait(INDEX_DELAY_S):
            with self._changed:
                if time.monotonic() >= (self._index_at or 0):
                    self._index_at = None
                    break
        self.index.catch_up(self._unless_closing)

    def _unless_closing(self, _: int) -> None:
        if self.closing.is_set():
            raise Cancelled("The session is ending.")

    def resolve(self, path: str, *, is_cwd: bool = False) -> Path:
        """Every path that a tool is given passes through here."""
        try:
            resolved = (self.cwd / Path(path).expanduser()).resolve()
            self.guard.check_path(
                resolved, named=Path(os.path.normpath(self.cwd / Path(path).expanduser())), is_cwd=is_cwd
            )
            resolved.stat()
        except FileNotFoundError:
            where = "" if Path(path).is_absolute() else f" Relative paths start at {self.cwd}."
            raise BadInput(f"{one_line(path, 300)} does not exist. Check the path.{where}") from None
        except (OSError, ValueError, RuntimeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise BadInput(f"Cannot use the path {one_line(path, 300)}: {cause}. Check it.") from error
        return resolved

    def resolve_folder(self, path: str | None) -> Path:
        folder = self.resolve(path or ".", is_cwd=True)
        if not folder.is_dir():
            raise BadInput(f"cwd: {folder} is not a folder. Give a folder, or leave cwd out.")
        return folder

    def named(self, name: str, *, partly: bool = False) -> list[Source]:
        """The sources with this handle, label, URL or path, however the last two are spelled."""
        path = os.path.normpath(self.cwd / os.path.expanduser(name))  # noqa: PTH111 (Path's raises for "~word")
        for spelling in (name, name.partition("#")[0] if "://" in name else name, self.display(path), path):
            if found := self.sources.named(printable(spelling), partly=partly):
                return found
        return []
