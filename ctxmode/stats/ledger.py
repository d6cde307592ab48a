"""The ledger: for each call, what was read on the model's behalf and what was sent back."""

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ctxmode.db.database import Database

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
    ],
    [
        # NULL in older rows: their host is not known, so they stay out of the net saving.
        "ALTER TABLE calls ADD COLUMN baseline INTEGER",
        """CREATE TABLE digests (
            handle TEXT NOT NULL,
            call INTEGER NOT NULL,
            subject TEXT NOT NULL,
            follow_ups INTEGER NOT NULL,
            PRIMARY KEY (handle, call)
        ) WITHOUT ROWID""",
        """CREATE TABLE chats (
            session TEXT PRIMARY KEY,
            at REAL NOT NULL,
            tool_list INTEGER NOT NULL,
            instructions INTEGER NOT NULL,
            instruction_block INTEGER NOT NULL
        ) WITHOUT ROWID""",
    ],
]
FILE_NAME = "stats.db"
ROW_BYTES = 140

_DAY = "date(at, 'unixepoch', 'localtime')"
_ORPHANS = "DELETE FROM digests WHERE call NOT IN (SELECT id FROM calls)"
_IN_SESSION = "(?1 IS NULL OR session = ?1)"


class Usage(NamedTuple):
    """The bytes of one call, or of many added up."""

    calls: int = 0
    processed: int = 0
    """Bytes of text. Binary output is apart, since no host would have shown it."""
    within_cap: int = 0
    """The part of `processed` that is within the host's cap for each output."""
    binary: int = 0
    returned: int = 0
    baseline: int = 0
    """What the host would have shown in place of this call. Only this counts towards the net saving."""


class Overhead(NamedTuple):
    """Bytes that a chat pays for having ctxmode, whether it calls a tool or not."""

    tool_list: int = 0
    instructions: int = 0
    instruction_block: int = 0


class Entry(NamedTuple):
    """The calls of one tool, in one session, on one day."""

    session: str
    tool: str
    day: str
    is_old: bool
    """Recorded in format 1, without a baseline."""
    usage: Usage


class Digests(NamedTuple):
    """How many digests there were, and how often the model went back to them."""

    digests: int = 0
    followed: int = 0
    """How many of them needed a follow-up."""
    follow_ups: int = 0


def total(usages: Sequence[Usage]) -> Usage:
    """Add usages up."""
    return Usage(*map(sum, zip(*usages, strict=True)))


class Ledger:
    """One project's statistics. Its `session` column holds a chat's id, and None in a query stands for all."""

    def __init__(self, folder: Path, lock_wait_s: float | None = None) -> None:
        self.db = Database(folder / FILE_NAME, MIGRATIONS, lock_wait_s)

    def record(
        self,
        session: str,
        tool: str,
        handle: str,
        usage: Usage,
        digested: Mapping[str, str] | None = None,
        followed: Iterable[str] = (),
    ) -> None:
        """Enter a call.

        `digested` has the subject of each handle that it cut, and `followed` the handles it went back to.
        """
        with self.db.write() as connection:
            call = connection.execute(
                "INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (time.time(), session, tool, handle, *usage),
            ).lastrowid
            for cut, subject in digested.items() if digested else ():
                connection.execute("INSERT OR REPLACE INTO digests VALUES (?, ?, ?, 0)", (cut, call, subject))
            for read in followed:
                connection.execute(
                    """UPDATE digests SET follow_ups = follow_ups + 1
                       WHERE handle = ?1 AND call = (SELECT max(call) FROM digests WHERE handle = ?1)""",
                    (read,),
                )

    def charge(self, session: str, overhead: Overhead) -> None:
        """Enter a chat's overhead, once however many servers the chat meets."""
        with self.db.write() as connection:
            connection.execute("INSERT OR IGNORE INTO chats VALUES (?, ?, ?, ?, ?)", (session, time.time(), *overhead))

    def entries(self, session: str | None) -> list[Entry]:
        """Return the calls by chat, tool and day, the most recent first."""
        with self.db.read() as connection:
            rows = connection.execute(
                f"""SELECT session, tool, {_DAY}, baseline IS NULL, sum(calls), sum(processed), sum(within_cap),
                           sum(binary), sum(returned), coalesce(sum(baseline), 0)
                    FROM calls WHERE {_IN_SESSION} GROUP BY 1, 2, 3, 4 ORDER BY max(id) DESC""",
                (session,),
            ).fetchall()
        return [Entry(name, tool, day, bool(is_old), Usage(*sums)) for name, tool, day, is_old, *sums in rows]

    def overheads(self, session: str | None) -> list[tuple[str, str, Overhead]]:
        """Return the id, day and overhead of each chat."""
        with self.db.read() as connection:
            query = f"SELECT session, {_DAY}, tool_list, instructions, instruction_block FROM chats WHERE {_IN_SESSION}"
            return [
                (name, day, Overhead(*rest)) for name, day, *rest in connection.execute(query, (session,)).fetchall()
            ]

    def digests(self, session: str | None) -> dict[str, Digests]:
        """Return the counts of digests by subject."""
        with self.db.read() as connection:
            rows = connection.execute(
                f"""SELECT subject, count(*), sum(follow_ups > 0), sum(follow_ups)
                    FROM digests JOIN calls ON calls.id = call WHERE {_IN_SESSION} GROUP BY subject""",
                (session,),
            ).fetchall()
        return {subject: Digests(*counts) for subject, *counts in rows}

    def followed(self, session: str | None) -> list[tuple[str, str, int, int]]:
        """Return, by chat and day, how often digests were gone back to, and what those digests seemed to save."""
        with self.db.read() as connection:
            return connection.execute(
                f"""SELECT session, {_DAY}, sum(turns), sum(max(coalesce(baseline, 0) - returned, 0))
                    FROM (SELECT call, sum(follow_ups) AS turns FROM digests WHERE follow_ups GROUP BY call)
                    JOIN calls ON calls.id = call WHERE {_IN_SESSION} GROUP BY 1, 2""",
                (session,),
            ).fetchall()

    def sessions(self) -> set[str]:
        """Return the id of every chat that has an entry."""
        with self.db.read() as connection:
            rows = connection.execute("SELECT session FROM calls UNION SELECT session FROM chats").fetchall()
        return {session for (session,) in rows}

    def latest(self, session: str | None, limit: int) -> list[tuple[str, str, Usage]]:
        """Return the tool, handle and usage of the last calls, newest first."""
        with self.db.read() as connection:
            rows = connection.execute(
                f"""SELECT tool, handle, calls, processed, within_cap, binary, returned, coalesce(baseline, 0)
                    FROM calls WHERE {_IN_SESSION} ORDER BY id DESC LIMIT ?2""",
                (session, limit),
            ).fetchall()
        return [(tool, handle, Usage(*usage)) for tool, handle, *usage in rows]

    def forget(self, session: str | None) -> None:
        """Delete the entries of one chat, or of all."""
        with self.db.write() as connection:
            connection.execute(f"DELETE FROM calls WHERE {_IN_SESSION}", (session,))
            connection.execute(f"DELETE FROM chats WHERE {_IN_SESSION}", (session,))
            connection.execute(_ORPHANS)

    def forget_digests(self, handles: Iterable[str]) -> None:
        """Delete the subjects of these sources, since a subject is a part of a command. The byte counts stay."""
        with self.db.write() as connection:
            connection.executemany("DELETE FROM digests WHERE handle = ?", ((handle,) for handle in handles))

    def expire(self, before: float, max_bytes: int) -> None:
        """Delete entries from before a time, and the oldest that are over a size. 0 is no limit."""
        most_rows = -(-max_bytes // ROW_BYTES)
        with self.db.write() as connection:
            connection.execute(
                "DELETE FROM calls WHERE at < ?1 OR (?2 AND id <= (SELECT max(id) FROM calls) - ?2)",
                (before, most_rows),
            )
            connection.execute(_ORPHANS)
            # A chat that made no call has only this row, so chats have the same limits of their own.
            connection.execute(
                """DELETE FROM chats WHERE at < ?1
                   OR (?2 AND session NOT IN (SELECT session FROM chats ORDER BY at DESC LIMIT ?2))""",
                (before, most_rows),
            )
        self.db.release_space()
