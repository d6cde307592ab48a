"""Sources: every output, file and page, whole and compressed, under a handle. This is the user's data.

Hooks store output too, so this module needs the standard library only.
"""

import json
import re
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ctxmode.base.errors import BadInput, SourceGone
from ctxmode.db.database import DamageFound, Database
from ctxmode.formats.kinds import TextKind
from ctxmode.privacy.mask import masked
from ctxmode.sources.codec import unpack
from ctxmode.sources.held import bytes_in, passages_in
from ctxmode.text.decode import printable
from ctxmode.text.lines import Passage, passages
from ctxmode.text.measure import one_line

RUN, PAGE, FILE = "r", "p", "f"

MIGRATIONS = [
    [
        # Counters only ever rise, so no handle is given twice. 'identity' tells a derived index whose it is.
        "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID",
        "INSERT INTO counters VALUES ('identity', random())",
        """CREATE TABLE sources (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            number INTEGER NOT NULL,
            origin TEXT NOT NULL,
            format TEXT NOT NULL,
            session TEXT NOT NULL,
            created_at REAL NOT NULL,
            size INTEGER NOT NULL DEFAULT 0,
            lines INTEGER NOT NULL DEFAULT 0,
            binary_size INTEGER NOT NULL DEFAULT 0,
            complete INTEGER NOT NULL DEFAULT 0,
            searchable INTEGER NOT NULL DEFAULT 1,
            revision INTEGER NOT NULL DEFAULT 0,
            facts TEXT NOT NULL DEFAULT '{}',
            UNIQUE (kind, number)
        )""",
        "CREATE INDEX sources_by_origin ON sources (kind, origin)",
        "CREATE INDEX sources_by_revision ON sources (revision)",
        # A block is a zlib stream of the bytes from `start`, which lies in line `first_line`.
        """CREATE TABLE blocks (
            source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
            start INTEGER NOT NULL,
            first_line INTEGER NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (source, start)
        )""",
        "CREATE INDEX blocks_by_line ON blocks (source, first_line, start)",
        # A label that was taken away is remembered, so that purging it reaches what it used to name.
        """CREATE TABLE labels (
            label TEXT NOT NULL,
            source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
            current INTEGER NOT NULL,
            PRIMARY KEY (label, source)
        ) WITHOUT ROWID""",
        "CREATE INDEX labels_by_source ON labels (source)",
    ]
]
REPLACEMENT_SQL = [
    # No number is above its source's id, so one bound serves them all.
    "INSERT INTO sqlite_sequence VALUES ('sources', :floor)",
    f"INSERT INTO counters VALUES ('{RUN}', :floor), ('{PAGE}', :floor), ('{FILE}', :floor)",
    "INSERT INTO counters SELECT 'damaged up to', :floor WHERE :after_damage",
]

_HANDLE = re.compile(r"([a-z])([0-9]{1,18})")
# SQLite has no checksums, so a cell may hold anything. The casts make every row readable.
_COLUMNS = """id, CAST(kind AS BLOB), CAST(number AS INTEGER), CAST(origin AS BLOB), CAST(format AS BLOB),
    CAST(session AS BLOB), CAST(created_at AS REAL), CAST(size AS INTEGER), CAST(lines AS INTEGER),
    CAST(binary_size AS INTEGER), complete, searchable, CAST(revision AS INTEGER), CAST(facts AS BLOB)"""
_AMONG = "IN (SELECT value FROM json_each(?))"
BLOCKS_PER_READ = 16
PAGES_PER_VACUUM = 500


@dataclass(frozen=True, slots=True)
class Source:
    id: int
    kind: str
    number: int
    origin: str
    """A run's code, a file's absolute path or a page's URL. Empty for text that was passed in."""
    format: TextKind
    session: str
    created_at: float
    size: int = 0
    lines: int = 0
    binary_size: int = 0
    complete: bool = False
    searchable: bool = True
    """False once a newer source has replaced it. It can still be read by its handle."""
    revision: int = 0
    facts: dict[str, Any] = field(default_factory=dict)
    """What only its kind has: a run's status, a file's hash, a page's title."""
    held: "tuple[Block, ...] | None" = None
    """For a run that could not be stored: its blocks, of which the middle ones may be missing."""

    @property
    def handle(self) -> str:
        """Empty if it is not in the store."""
        return f"{self.kind}{self.number}" if self.held is None else ""

    @property
    def is_binary(self) -> bool:
        return self.binary_size * 2 > self.size


class Block(NamedTuple):
    start: int
    first_line: int
    data: bytes


class Totals(NamedTuple):
    size: int
    lines: int
    binary_size: int


class Sources:
    def __init__(self, folder: Path, secrets: Mapping[bytes, str], lock_wait_s: float | None = None) -> None:
        self.db = Database(folder / "sources.db", MIGRATIONS, lock_wait_s, replacement_sql=REPLACEMENT_SQL)
        self.secrets = secrets
        """Values that whoever writes here must mask, besides the formats that are always masked."""

    def masked(self, text: str) -> str:
        return masked(printable(text), self.secrets)

    @contextmanager
    def write(self) -> Iterator["SourceWriter"]:
        with self.db.write() as connection:
            yield SourceWriter(connection, self.db)

    def discard(self, source: Source) -> None:
        """Delete it on a nearly full disk, where the log has no room for blanked pages, nor for one long vacuum."""
        with self.db.read() as connection:
            blanks = connection.execute("PRAGMA secure_delete").fetchall()[0][0]
            connection.execute("PRAGMA secure_delete = OFF").fetchall()
            try:
                connection.execute("DELETE FROM sources WHERE id = ?", (source.id,))
                for _ in range(0, connection.execute("PRAGMA freelist_count").fetchall()[0][0], PAGES_PER_VACUUM):
                    connection.executescript(f"PRAGMA incremental_vacuum({PAGES_PER_VACUUM}); PRAGMA wal_checkpoint")
            finally:
                connection.execute(f"PRAGMA secure_delete = {blanks:d}").fetchall()

    def get(self, handle: str) -> Source:
        parsed = _HANDLE.fullmatch(handle.strip().lower())
        if not parsed:
            raise BadInput(
                f'"{one_line(handle, 60)}" is not a handle. Use one such as r7 or f3, from an earlier reply.'
            )
        kind, number = parsed[1], int(parsed[2])
        if found := self._select("kind = ? AND number = ?", kind, number):
            return found[0]
        latest = self.counter(kind)
        if 0 < number <= latest:
            again = {RUN: "Run the command", PAGE: "Fetch the page"}.get(kind, "Index it")
            raise BadInput(f"No source {kind}{number}: it {self._fate(kind, number)}. {again} again.")
        hint = f"The latest is {kind}{latest}." if latest else "Use a handle from an earlier reply in this project."
        raise BadInput(f"No source {kind}{number} in this project. {hint}")

    def _fate(self, kind: str, number: int) -> str:
        with self.db.read() as connection:
            rows = connection.execute("SELECT name, value FROM counters WHERE name LIKE ?", (f"expired {kind} %",))
            for name, when in rows.fetchall():
                if int(name.split()[2]) <= number <= int(name.split()[3]):
                    return f"expired on {time.strftime('%Y-%m-%d', time.localtime(when))} (retention.outputs)"
        if number <= self.counter("damaged up to"):
            return "was in a store that was damaged. `ctx doctor --fix` recovers what it can"
        return "was purged"

    def by_id(self, ids: Collection[int]) -> dict[int, Source]:
        return {source.id: source for source in self._select(f"id {_AMONG}", json.dumps(list(ids)))}

    def current(self, kind: str, origins: Collection[str]) -> dict[str, Source]:
        """The latest whole copy of each of these files or pages."""
        found = self._select(f"kind = ? AND origin {_AMONG} AND complete ORDER BY id", kind, json.dumps(list(origins)))
        return {source.origin: source for source in found}

    def earlier_runs(self, run: Source, limit: int) -> list[Source]:
        """Finished runs of the same code, newest first."""
        same = "kind = ? AND origin = ? AND id < ? AND complete ORDER BY id DESC LIMIT ?"
        return self._select(same, RUN, run.origin, run.id, limit)

    def named(self, name: str, *, partly: bool = False) -> list[Source]:
        """The sources with this handle, label, path or URL."""
        if (parsed := _HANDLE.fullmatch(name)) and (
            found := self._select("kind = ? AND number = ?", parsed[1], int(parsed[2]))
        ):
            return found
        test = "instr(lower({}), lower(?1))" if partly else "{} = ?1"
        labelled = f"id IN (SELECT source FROM labels WHERE {test.format('label')} AND (current OR NOT searchable))"
        return self._select(f"{labelled} OR (kind != '{RUN}' AND {test.format('origin')})", name)

    def with_earlier_copies(self, sources: Collection[Source]) -> list[Source]:
        """These, and the copies of the same files and pages that they replaced."""
        ids = json.dumps([source.id for source in sources])
        origins = json.dumps([source.origin for source in sources if source.kind != RUN and source.origin])
        return self._select(f"id {_AMONG} OR (kind != '{RUN}' AND origin {_AMONG})", ids, origins)

    def labelled(self, label: str) -> list[Source]:
        return self._select("id IN (SELECT source FROM labels WHERE label = ? AND current)", label)

    def of_session(self, session: str | None) -> list[Source]:
        """What one session stored, or with None, every source."""
        return self._select("?1 IS NULL OR session = ?1", session)

    def stored_before(self, when: float) -> list[Source]:
        return self._select("created_at < ?", when)

    def revised_after(self, revision: int, limit: int) -> list[Source]:
        return self._select("revision > ? AND typeof(revision) = 'integer' ORDER BY revision LIMIT ?", revision, limit)

    def label_of(self, source: Source) -> str:
        with self.db.read() as connection:
            rows = connection.execute(
                "SELECT label FROM labels WHERE source = ? ORDER BY -current", (source.id,)
            ).fetchall()
        return rows[0][0] if rows else ""

    def recent_labels(self, limit: int) -> list[str]:
        with self.db.read() as connection:
            query = "SELECT label FROM labels WHERE current GROUP BY label ORDER BY max(source) DESC LIMIT ?"
            return [label for (label,) in connection.execute(query, (limit,)).fetchall()]

    def counter(self, name: str) -> int:
        with self.db.read() as connection:
            rows = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchall()
        return rows[0][0] if rows else 0

    def blocks(self, source: Source, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """The bytes from start to end. A run that is still growing is read only as far as `source` knows."""
        end = source.size if end is None else min(end, source.size)
        if source.held is not None:
            yield from bytes_in(source.held, start, end)
            return
        while start < end:
            with self.db.read() as connection:
                rows = connection.execute(
                    """SELECT start, data FROM blocks WHERE source = ?1 AND start < ?3
                       AND start >= (SELECT max(start) FROM blocks WHERE source = ?1 AND start <= ?2)
                       ORDER BY start LIMIT ?4""",
                    (source.id, start, end, BLOCKS_PER_READ),
                ).fetchall()
            if not rows:
                raise _gone(source, "read")
            for block_start, packed in rows:
                try:
                    data = unpack(packed)[start - block_start : end - block_start]
                except (zlib.error, TypeError):
                    data = b""
                if not data or block_start > start:
                    self._fail_on(source)
                start += len(data)
                yield data

    def _fail_on(self, source: Source) -> NoReturn:
        with self.db.read() as connection:
            # If the file has been replaced since the block was read, the new one is not to blame.
            if connection.execute("SELECT 1 FROM sources WHERE id = ?", (source.id,)).fetchall():
                raise DamageFound(f"a block of {source.handle} cannot be unpacked")
        raise _gone(source, "read")

    def read(self, source: Source, start: int = 0, end: int | None = None) -> bytes:
        return b"".join(self.blocks(source, start, end))

    def passages(self, source: Source, from_line: int = 1) -> Iterator[Passage]:
        """The text from a line onwards."""
        for passage in self._passages_near(source, from_line) if source.held is None else passages_in(source.held):
            skip = from_line - passage.first_line
            if skip <= 0:
                yield passage
            elif len(parts := passage.text.split("\n", skip)) > skip:
                yield Passage(from_line, parts[skip])

    def _passages_near(self, source: Source, line: int) -> Iterator[Passage]:
        with self.db.read() as connection:
            rows = connection.execute(
                """SELECT start, first_line FROM blocks WHERE source = ? AND first_line < ?
                   ORDER BY first_line DESC, start DESC LIMIT 1""",
                (source.id, line),
            ).fetchall()
        start, first_line = rows[0] if rows else (0, 1)
        return passages(self.blocks(source, start), first_line)

    def _select(self, condition: str, *values: object) -> list[Source]:
        with self.db.read() as connection:
            rows = connection.execute(f"SELECT {_COLUMNS} FROM sources WHERE {condition}", values).fetchall()
        return [_source(row) for row in rows]


class SourceWriter:
    """Changes that are saved together or not at all."""

    def __init__(self, connection: sqlite3.Connection, database: Database) -> None:
        self._sql = connection
        self._database = database

    def create(self, kind: str, origin: str, form: TextKind, session: str, facts: dict[str, Any]) -> Source:
        number, now = self._next(kind), time.time()
        # A file or page is searchable once it is whole and has a label, so a half-read one is never found.
        searchable = kind == RUN
        cursor = self._sql.execute(
            """INSERT INTO sources (kind, number, origin, format, session, created_at, searchable, facts)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            (kind, number, origin, form, session, now, searchable, json.dumps(facts)),
        )
        assert cursor.lastrowid
        self._database.note_issued(cursor.lastrowid)
        return Source(cursor.lastrowid, kind, number, origin, form, session, now, searchable=searchable, facts=facts)

    def append(self, source: Source, blocks: Iterable[Block], totals: Totals, *, complete: bool) -> None:
        """Add blocks. One that starts where the last did replaces it: a live run's last block grows."""
        updated = self._sql.execute(
            "UPDATE sources SET size = ?, lines = ?, binary_size = ?, complete = ?, revision = ? WHERE id = ?",
            (*totals, complete, self._next("revision"), source.id),
        )
        if not updated.rowcount:
            raise _gone(source, "written")
        rows = ((source.id, *block) for block in blocks)
        self._sql.executemany("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)", rows)

    def note(self, source: Source, **facts: object) -> None:
        """Merge these into the source's facts. None removes one."""
        self._sql.execute(
            "UPDATE sources SET facts = json_patch(facts, ?) WHERE id = ?", (json.dumps(facts), source.id)
        )

    def label(self, label: str, sources: Iterable[Source]) -> None:
        """Make these searchable, under this label if there is one."""
        ids = [source.id for source in sources]
        if label:
            self._sql.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, 1)", [(label, id_) for id_ in ids])
        hidden = self._sql.execute(f"SELECT id FROM sources WHERE id {_AMONG} AND NOT searchable", (json.dumps(ids),))
        self.set_searchable([id_ for (id_,) in hidden.fetchall()], True)

    def keep_only(self, label: str, sources: Iterable[Source]) -> int:
        """Take the label from all other files and pages. One with no label left leaves search. Returns how many."""
        dropped = self._sql.execute(
            f"""SELECT source FROM labels JOIN sources ON id = source
                WHERE label = ? AND current AND kind != '{RUN}' AND source NOT {_AMONG}""",
            (label, json.dumps([source.id for source in sources])),
        ).fetchall()
        taking = "UPDATE labels SET current = 0 WHERE label = ? AND source = ?"
        self._sql.executemany(taking, [(label, *row) for row in dropped])
        still = "SELECT 1 FROM labels WHERE source = ? AND current"
        self.set_searchable([row[0] for row in dropped if not self._sql.execute(still, row).fetchall()], False)
        return len(dropped)

    def supersede(self, new: Source) -> None:
        """Let this copy of a file or page take the labels of the earlier ones, and their place in search."""
        earlier = self._sql.execute(
            "SELECT id FROM sources WHERE kind = ? AND origin = ? AND searchable AND id != ?",
            (new.kind, new.origin, new.id),
        ).fetchall()
        copying = "INSERT OR REPLACE INTO labels SELECT label, ?, 1 FROM labels WHERE source = ? AND current"
        self._sql.executemany(copying, [(new.id, old) for (old,) in earlier])
        self.retire([old for (old,) in earlier])
        if earlier:
            self.set_searchable([new.id], True)

    def retire(self, ids: Collection[int]) -> None:
        """Take these out of search, whatever their labels."""
        self._sql.executemany("UPDATE labels SET current = 0 WHERE source = ?", [(id_,) for id_ in ids])
        self.set_searchable(ids, False)

    def expire(self, sources: Collection[Source]) -> None:
        """Delete, and note the day for each run of handles, as a counter named for its first and last."""
        self.delete(sources)
        ordered = sorted((source.kind, source.number) for source in sources)
        for _, run in groupby(enumerate(ordered), lambda pair: (pair[1][0], pair[1][1] - pair[0])):
            handles = [handle for _, handle in run]
            name = f"expired {handles[0][0]} {handles[0][1]} {handles[-1][1]}"
            self._sql.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (name, int(time.time())))

    def delete(self, sources: Iterable[Source]) -> None:
        self._sql.executemany("DELETE FROM sources WHERE id = ?", [(source.id,) for source in sources])

    def set_searchable(self, ids: Iterable[int], searchable: bool) -> None:
        for id_ in ids:
            self._sql.execute(
                "UPDATE sources SET searchable = ?, revision = ? WHERE id = ?",
                (searchable, self._next("revision"), id_),
            )

    def _next(self, counter: str) -> int:
        self._sql.execute(
            "INSERT INTO counters VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET value = value + 1", (counter,)
        )
        value: int = self._sql.execute("SELECT value FROM counters WHERE name = ?", (counter,)).fetchall()[0][0]
        return value


def _gone(source: Source, use: str) -> SourceGone:
    return SourceGone(f"{source.handle} was purged, expired or set aside while it was being {use}.")


def stored_text_kind(stored: str) -> TextKind:
    """Return the format of this name. An unknown one is plain text."""
    return TextKind(stored) if stored in list(TextKind) else TextKind.PROSE


def _source(row: tuple[Any, ...]) -> Source:
    cells: list[Any] = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in row]
    id_, kind, number, origin, form, session, created_at, size, lines, binary, complete, searchable, revision, facts = (
        cells
    )
    return Source(
        id_,
        kind,
        number,
        origin,
        stored_text_kind(form),
        session,
        created_at,
        size,
        lines,
        binary,
        bool(complete),
        bool(searchable),
        revision,
        _facts(facts),
    )


def _facts(stored: str) -> dict[str, Any]:
    try:
        facts = json.loads(stored)
    except ValueError:
        facts = None
    if isinstance(facts, dict):
        return facts
    return {"state": "status unknown", "seconds": None, "notices": ["What was recorded about this source is damaged."]}
