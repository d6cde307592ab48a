"""The ledger: for each call, what was read on the model's behalf and what was sent back."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ctxmode.db import Database

MIGRATIONS = [
    [
        """CREATE TABLE calls (
            id INTEGER PRIMARY KEY,
            at REAL NOT NULL,
            session TEXT NOT NULL,
            tool TEXT NOT NULL,
            handle TEXT NOT NULL,
            calls INTEGER NOT NULL,
            processed INTEGER NOT NULL,
            within_cap INTEGER NOT NULL,
            binary INTEGER NOT NULL,
            returned INTEGER NOT NULL
        )""",
        "CREATE INDEX calls_by_session ON calls (session)",
    ]
]
FILE_NAME = "stats.db"
ROW_BYTES = 140

# How much of a command's output each host shows the model, by a part of the name it gives in MCP's clientInfo.
HOST_CAPS = {"visual studio code": 20_000, "claude": 30_000, "copilot": 20_000, "codex": 40_000, "gemini": 40_000}
DEFAULT_HOST_CAP = 30_000

_SUMS = "sum(calls), sum(processed), sum(within_cap), sum(binary), sum(returned)"
_IN_SESSION = "(?1 IS NULL OR session = ?1)"


def host_cap(client_name: str) -> int:
    return next((cap for name, cap in HOST_CAPS.items() if name in client_name.lower()), DEFAULT_HOST_CAP)


class Usage(NamedTuple):
    calls: int = 0
    processed: int = 0
    """Bytes of text. Binary output is apart, since no host would have shown it."""
    within_cap: int = 0
    """The part of `processed` that the host would have shown."""
    binary: int = 0
    returned: int = 0


def total(usages: Sequence[Usage]) -> Usage:
    return Usage(*map(sum, zip(*usages, strict=True)))


class Ledger:
    def __init__(self, folder: Path, lock_wait_s: float | None = None) -> None:
        self.db = Database(folder / FILE_NAME, MIGRATIONS, lock_wait_s)

    def record(self, session: str, tool: str, handle: str, usage: Usage) -> None:
        with self.db.write() as connection:
            connection.execute(
                "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (time.time(), session, tool, handle, *usage),
            )

    def by(self, column: Literal["tool", "session"], session: str | None = None) -> dict[str, Usage]:
        """Sums for each tool or session, the most recently used first."""
        with self.db.read() as connection:
            query = f"SELECT {column}, {_SUMS} FROM calls WHERE {_IN_SESSION} GROUP BY {column} ORDER BY max(id) DESC"
            return {name: Usage(*sums) for name, *sums in connection.execute(query, (session,)).fetchall()}

    def latest(self, session: str | None, limit: int) -> list[tuple[str, str, Usage]]:
        """The tool, handle and usage of the last calls, newest first."""
        with self.db.read() as connection:
            rows = connection.execute(
                f"""SELECT tool, handle, calls, processed, within_cap, binary, returned FROM calls
                    WHERE {_IN_SESSION} ORDER BY id DESC LIMIT ?2""",
                (session, limit),
            ).fetchall()
        return [(tool, handle, Usage(*usage)) for tool, handle, *usage in rows]

    def forget(self, session: str | None) -> None:
        with self.db.write() as connection:
            connection.execute(f"DELETE FROM calls WHERE {_IN_SESSION}", (session,))

    def expire(self, before: float, max_bytes: int) -> None:
        with self.db.write() as connection:
            connection.execute(
                "DELETE FROM calls WHERE at < ?1 OR (?2 AND id <= (SELECT max(id) FROM calls) - ?2)",
                (before, -(-max_bytes // ROW_BYTES)),
            )
        self.db.release_space()
