"""Tell what an error of SQLite's means."""

import sqlite3

_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)


class DamageFound(sqlite3.DatabaseError):
    """Raise this inside `Database.read` or `write` for damage to the file that SQLite itself cannot see."""


def is_unwritable(error: Exception) -> bool:
    """Return True if the error can come from a full or read-only disk."""
    return isinstance(error, OSError) or primary_code(error) in _UNWRITABLE


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Return True if the error shows that the file is damaged. A full disk, a failed read or a refusal does not."""
    if isinstance(error, DamageFound) or primary_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return True
    # Text that is not UTF-8, and a garbled format number in the header, have no error code of their own.
    return str(error).startswith(("Could not decode", "unsupported file format"))


def is_busy(error: Exception) -> bool:
    return primary_code(error) == sqlite3.SQLITE_BUSY


def primary_code(error: Exception) -> int:
    """Return SQLite's result code without its extended part, or 0 if the error did not come from SQLite."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
