"""`ctx doctor --fix`: copying what can be read of damaged files into the live stores, under the old handles."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from ctxmode.base.errors import StoreError
from ctxmode.db import quarantine
from ctxmode.db.salvage import Cells, DamagedFile, Shape
from ctxmode.doctor.finding import Finding
from ctxmode.memory.graph.homes import EVERY_GRAPH
from ctxmode.memory.items import ENTITY, RELATION, Item, Where, new_uid
from ctxmode.memory.sqlite import HAS_TOKENS, UNSURE, SqliteStore
from ctxmode.memory.store import ItemWriter, words_of
from ctxmode.session.call import Call
from ctxmode.session.session import Workspace
from ctxmode.sources.store import RUN, SourceWriter, stored_text_kind
from ctxmode.text.measure import clip, count
from ctxmode.upkeep.damage import check_stores, set_aside

# SQLite writes a whole REAL as an integer.
_TYPES: dict[str, tuple[type, ...]] = {"INTEGER": (int,), "REAL": (float, int), "TEXT": (str,), "BLOB": (bytes,)}
_REST_IS_LOST = "What was on its damaged pages is lost."
Record = dict[str, Any]


def recover(call: Call) -> Iterator[Finding]:
    """Saved memories come first. Each file is one transaction, so a fix that was interrupted can be run again."""
    workspace = call.workspace
    check_stores(workspace)  # Sets aside what nothing has come across yet.
    restorers: dict[str, Callable[[DamagedFile], str]] = {
        "memory.db": lambda wreck: _items(wreck, workspace.memory, "memory", "memories", guards_a_server=True),
        "history.db": lambda wreck: _items(wreck, workspace.history, "event", "events"),
        "sources.db": lambda wreck: _sources(wreck, workspace),
        "stats.db": lambda wreck: _calls(wreck, workspace),
        "index.db": lambda _: "nothing is lost, as it is made from the sources.",
        "vectors.db": lambda _: "nothing is lost, as the next search by meaning makes it again.",
    }
    files = set_aside(workspace)
    for name, restore in restorers.items():
        for file in (file for file in files if quarantine.original_name(file) == name):
            call.report(f"recovering {name}")
            try:
                with ExitStack() as stack:
                    outcome = restore(DamagedFile(file, stack))
                yield Finding("fix", "ok", f"{name}: {outcome} The old file is {quarantine.mark_recovered(file)}")
            except (StoreError, OSError) as error:
                yield Finding("fix", "FAIL", f"{file} was not recovered: {error}")
    if not files:
        yield Finding("fix", "ok", "nothing to recover")
        return
    try:
        workspace.index.catch_up(lambda _: call.report("rebuilding the index"))
    except StoreError as error:
        yield Finding("fix", "FAIL", f"the search index was not rebuilt: {error}")
    else:
        yield Finding("fix", "ok", "the search index is up to date")


def _items(wreck: DamagedFile, store: SqliteStore, one: str, many: str, *, guards_a_server: bool = False) -> str:
    recovered, lost = 0, []
    with store.db.write() as connection:
        writer = ItemWriter(store, lambda query, values: connection.execute(query, values).fetchall())
        for record in _records(wreck, connection, "items"):
            data = _parsed(record["data"])
            item = Item(**record | {"data": data})
            if not isinstance(data, dict):
                lost.append(item.handle)
            elif _insert(connection, "items", record):
                store.index(writer.sql, item, words_of(item))
                recovered += 1
        _merge_graphs(writer)
        marks = {record["name"]: record for record in _records(wreck, connection, "marks")}
        remark = _tokens(writer, marks, is_whole="marks" not in wreck.broken)
        for record in marks.values():
            if _parsed(record["value"]) is not None:
                _insert(connection, "marks", record)
        writer.set_mark(EVERY_GRAPH, new_uid())
    parts = [f"recovered {count(recovered, one, many)}.", _losses(wreck, ["items"], lost)]
    return " ".join(filter(None, [*parts, remark * guards_a_server]))


def _merge_graphs(writer: ItemWriter) -> None:
    """An entity or relation may have been made again since the damage. The old one takes what the new one adds."""
    first: dict[tuple[str, ...], Item] = {}
    for item in writer.find(Where([ENTITY, RELATION]), order="added"):
        key = (item.kind, item.space, str(item.data.get("name")) if item.kind == ENTITY else item.text)
        if (old := first.setdefault(key, item)) is item:
            continue
        writer.remove(Where(ids=[item.id]))
        known = old.data.get("observations", [])
        if added := [one for one in item.data.get("observations", ()) if one not in known]:
            data = {**old.data, "observations": [*known, *added]}
            first[key] = old._replace(text="\n".join([old.text, *added]), data=data)
            writer.update(first[key])


def _tokens(writer: ItemWriter, marks: dict[str, Record], *, is_whole: bool) -> str:
    """Authentication goes back off only on proof that it was off. Takes what must not be restored out of `marks`."""
    if marks.pop(HAS_TOKENS, None) or not is_whole:
        writer.set_mark(HAS_TOKENS, True)
    elif writer.mark(HAS_TOKENS) == UNSURE:
        writer.set_mark(HAS_TOKENS, None)
    if is_whole:
        return ""
    for name in [name for name in marks if name.startswith("token:")]:
        del marks[name]  # A stray page may hold a token as it was before it was revoked.
    return "Any tokens of the HTTP server are lost, so it now needs one from `ctx token create`."


def _sources(wreck: DamagedFile, workspace: Workspace) -> str:
    recovered: dict[int, bool] = {}
    sizes, cut, lost = {}, [], []
    with workspace.sources.db.write() as connection:
        sound = _sound_blocks(wreck, connection)
        for record in _records(wreck, connection, "sources"):
            id_, handle, facts = record["id"], f"{record['kind']}{record['number']}", _parsed(record["facts"])
            size = lines = 0
            while size < record["size"] and (block := sound.get((id_, size))):
                size, lines = size + block[0], block[1]
            is_cut = size != record["size"]
            # A part of a file or page would pass for all of it, and they can be read again.
            if not isinstance(facts, dict) or (is_cut and not (size and record["kind"] == RUN)):
                lost.append(handle)
                continue
            if is_cut:
                facts["notices"] = [f"The output after line {lines} was lost with a damaged store."]
                record |= {"size": size, "lines": lines, "binary_size": 0, "facts": json.dumps(facts)}
            record["format"] = stored_text_kind(record["format"])  # Earlier releases take any other value for damage.
            newer = "SELECT 1 FROM sources WHERE kind = :kind AND origin = :origin AND id > :id AND searchable"
            is_replaced = record["kind"] != RUN and record["origin"] and connection.execute(newer, record).fetchall()
            if _insert(connection, "sources", record):
                recovered[id_], sizes[id_] = bool(record["searchable"] and not is_replaced), size
                cut += [handle] * is_cut
        for record in _records(wreck, connection, "blocks"):
            if record["start"] < sizes.get(record["source"], 0) and _unpacked(record):
                _insert(connection, "blocks", record)
        for record in _records(wreck, connection, "labels"):
            if record["source"] in recovered and record["current"] in (0, 1) and len(record["label"]) > 1:
                _insert(connection, "labels", record | {"current": record["current"] and recovered[record["source"]]})
        writer = SourceWriter(connection, workspace.sources.db)
        for id_, is_searchable in recovered.items():
            writer.set_searchable([id_], is_searchable)  # Gives it a new revision, which the index follows.
    partly = f"Only the start is left of {clip(' '.join(cut), 200)}." if cut else ""
    parts = [f"recovered {count(len(recovered), 'source')}.", partly, _losses(wreck, ["sources"], lost, bool(cut))]
    return " ".join(filter(None, parts))


def _sound_blocks(wreck: DamagedFile, connection: sqlite3.Connection) -> dict[tuple[int, int], tuple[int, int]]:
    """By source and start: each block's size and last line."""
    return {
        (record["source"], record["start"]): (len(data), record["first_line"] + data.count(b"\n", 0, -1))
        for record in _records(wreck, connection, "blocks")
        if (data := _unpacked(record))
    }


def _calls(wreck: DamagedFile, workspace: Workspace) -> str:
    with workspace.ledger.db.write() as connection:
        known = {at for (at,) in connection.execute("SELECT at FROM calls").fetchall()}
        records = [record for record in _records(wreck, connection, "calls") if record["at"] not in known]
        # Ids give the order of calls, so these go before the first.
        first = connection.execute("SELECT coalesce(min(id), 1) FROM calls").fetchall()[0][0] - len(records)
        ordered = enumerate(sorted(records, key=lambda record: record["at"]), first)
        recovered = sum(_insert(connection, "calls", record | {"id": id_}) for id_, record in ordered)
    return f"recovered {count(recovered, 'call')}. {_losses(wreck, ['calls'], [])}"


def _losses(wreck: DamagedFile, tables: Sequence[str], handles: Sequence[str], has_cuts: bool = False) -> str:
    parts = [f"Lost: {clip(' '.join(handles), 300)}."] * bool(handles)
    parts += [_REST_IS_LOST] * bool(wreck.broken.intersection(tables))
    return " ".join(parts) or "Nothing is lost." * (not has_cuts)


def _records(wreck: DamagedFile, connection: sqlite3.Connection, table: str) -> Iterator[Record]:
    """The damaged file's rows, by the names and types of the live table's columns."""
    columns: list[Cells] = connection.execute(
        'SELECT name, type, "notnull" FROM pragma_table_info(?)', (table,)
    ).fetchall()
    shape: Shape = [_TYPES.get(kind, (object,)) + (type(None),) * (not not_null) for _, kind, not_null in columns]
    required = connection.execute(
        'SELECT max(cid) FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL', (table,)
    ).fetchall()[0][0]
    for rowid, row in wreck.rows(table, shape):
        record = dict(zip((name for name, _, _ in columns), row, strict=False))
        if len(row) > required:
            yield record | {"id": rowid} if "id" in record else record
        else:
            wreck.broken.add(table)


def _insert(connection: sqlite3.Connection, table: str, record: Record) -> bool:
    """False if it is there already."""
    query = f"INSERT OR IGNORE INTO {table} ({', '.join(record)}) VALUES ({', '.join('?' * len(record))})"
    return bool(connection.execute(query, list(record.values())).rowcount)


def _parsed(text: str) -> Any:
    """None if it is damaged."""
    try:
        return json.loads(text)
    except ValueError:
        return None


def _unpacked(block: Record) -> bytes:
    """Empty if it is damaged."""
    try:
        return zlib.decompress(block["data"])
    except zlib.error:
        return b""
