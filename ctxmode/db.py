"""SQLite connections and migrations, for files that several threads and processes use at once."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ctxmode.config import make_folder
from ctxmode.errors import StoreBusy, StoreError, StoreTooNew

Migration = Sequence[str]
"""The statements that take a file from one format version to the next. A released one is never edited."""

LOCK_WAIT_S = 30.0
WAL_KEPT_BYTES = 4 << 20


class Database:
    """One file, made on first use. Its format version is the number of migrations applied to it."""

    def __init__(
        self, path: Path, migrations: Sequence[Migration], lock_wait_s: float | None = None, *, is_durable: bool = False
    ) -> None:
        self._synchronous = "FULL" if is_durable else "NORMAL"
        self.path = path
        self._lock_wait_s = lock_wait_s or LOCK_WAIT_S
        self._migrations = migrations
        self._idle: list[sqlite3.Connection] = []
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction. Fetch all rows: an open cursor keeps the write-ahead log growing."""
        try:
            with self._lock:
                connection = self._idle.pop() if self._idle else None
            connection = connection or self._connect()
            try:
                yield connection
            finally:
                self._release(connection)
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                raise
            raise self._explain(error) from error

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which holds the write lock from its start."""
        with self.read() as connection, _transaction(connection):
            self._version(connection)  # A newer ctxmode may have migrated the file since we opened it.
            yield connection

    def shrink(self) -> None:
        """Give free pages back to the disk, leaving no deleted text in the file or its log."""
        with self.read() as connection:
            connection.execute("VACUUM")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def release_space(self) -> None:
        """Give free pages back without rewriting the file."""
        with self.read() as connection:
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE)")

    def check(self) -> None:
        """Raises unless the file is sound and a write reaches it."""
        with self.write() as connection:
            connection.execute(f"PRAGMA user_version = {self._version(connection)}")
        with self.read() as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchall()[0]
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))

    def disk_bytes(self) -> int:
        files = (self.path, self.path.with_name(self.path.name + "-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def _release(self, connection: sqlite3.Connection) -> None:
        with self._lock:
            if self._closed:
                connection.close()
            else:
                self._idle.append(connection)

    def _connect(self) -> sqlite3.Connection:
        try:
            _make_private(self.path)
        except OSError as error:
            raise StoreError(
                f"Cannot create {self.path}: {error.strerror}. Set CTXMODE_HOME to a folder that you can write to."
            ) from error
        connection = sqlite3.connect(
            self.path, timeout=self._lock_wait_s, isolation_level=None, check_same_thread=False
        )
        try:
            version = self._version(connection)  # First, so that a newer store is left untouched.
            if version == 0:
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            _use_wal(connection, self._lock_wait_s)
            # In WAL mode NORMAL survives a killed process. A power cut can lose the last commits, but not the file.
            connection.execute(f"PRAGMA synchronous = {self._synchronous}")
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute(f"PRAGMA journal_size_limit = {WAL_KEPT_BYTES}").fetchall()
            if version < len(self._migrations):
                self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchall()[0][0]
        if version > len(self._migrations):
            raise StoreTooNew(
                f"{self.path} has format {version}, and this ctxmode reads up to {len(self._migrations)}. "
                "It was left untouched. Upgrade ctxmode and restart the server."
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with _transaction(connection):
            for migration in self._migrations[self._version(connection) :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _explain(self, error: sqlite3.DatabaseError) -> StoreError:
        if _is_busy(error):
            return StoreBusy(f"{self.path} is locked by another process. Try again, or close other ctxmode servers.")
        if isinstance(error, sqlite3.OperationalError):
            return StoreError(
                f"Cannot use {self.path}: {error}. Check the disk's free space and the file's permissions, "
                "or set CTXMODE_HOME to another folder."
            )
        return StoreError(f"{self.path} is damaged: {error}. Move it away and restart the server, to start a new one.")


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _use_wal(connection: sqlite3.Connection, wait_s: float) -> None:
    # SQLite does not wait for the lock that this switch needs, so two first users can collide.
    deadline = time.monotonic() + wait_s
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


_creating = threading.Lock()


def _make_private(path: Path) -> None:
    # Closing any descriptor of a file drops this process's POSIX locks on it, so never open one that SQLite may have.
    with _creating:
        if path.exists():
            return
        make_folder(path.parent)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
