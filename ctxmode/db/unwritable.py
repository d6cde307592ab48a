"""Read a database on a full or read-only disk, where SQLite cannot make the files that it keeps beside it."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ctxmode.base.errors import StoreUnwritable
from ctxmode.db.database import Migration, address_of


@contextmanager
def reading(path: Path, migrations: Sequence[Migration], lock_wait_s: float) -> Iterator[sqlite3.Connection]:
    """Lend a connection for one read. It may hold no lock, so nothing that it meets is taken for damage."""
    try:
        with closing(
            sqlite3.connect(_address(path), timeout=lock_wait_s, isolation_level=None, uri=True)
        ) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()  # The log's index then stays in memory.
            version = connection.execute("PRAGMA user_version").fetchall()[0][0]
            if version == len(migrations):
                connection.execute("PRAGMA query_only = ON")
                yield connection
            else:
                with closing(_migrated_in_memory(connection, version, migrations)) as copy:
                    yield copy
    except (sqlite3.DatabaseError, OSError) as error:
        raise StoreUnwritable(
            f"Cannot use {path}: {error}. Check the disk's free space and the file's permissions, "
            "or set CTXMODE_HOME to another folder."
        ) from error


def _address(path: Path) -> str:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ":memory:"  # Nothing was ever stored.
    log = path.with_name(f"{path.name}-wal")
    if not log.exists() or not log.stat().st_size:
        return address_of(path, "immutable=1")
    can_lock = os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    return address_of(path, "mode=rw" if can_lock or os.name == "nt" else "mode=ro&vfs=unix-none")


def _migrated_in_memory(
    source: sqlite3.Connection, version: int, migrations: Sequence[Migration]
) -> sqlite3.Connection:
    if version > len(migrations):
        raise sqlite3.DatabaseError(f"it has format {version}, which needs a later ctxmode")
    copy = sqlite3.connect(":memory:", isolation_level=None)
    source.backup(copy)
    for migration in migrations[version:]:
        for statement in migration:
            copy.execute(statement)
    copy.execute("PRAGMA query_only = ON")
    return copy
