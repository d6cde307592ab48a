"""Removing what is stored: at the user's word, or because it is past its age or size limit."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ctxmode.base.errors import CtxError
from ctxmode.base.project import home, make_folder
from ctxmode.chats.chat import Chats
from ctxmode.db.quarantine import process_lock
from ctxmode.memory.graph.homes import EVERY_GRAPH
from ctxmode.memory.items import ENTITY, EVENT_KINDS, FACT, MESSAGE, NOTE, RELATION, Item, Where, new_uid
from ctxmode.memory.meaning import FILE_NAME as VECTORS
from ctxmode.memory.meaning import Meaning
from ctxmode.memory.notes import is_fallback
from ctxmode.memory.sqlite import SqliteStore
from ctxmode.memory.store import Store
from ctxmode.pipeline.stores import Stores
from ctxmode.search.index import Index
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import FILE, RUN, Source, Sources
from ctxmode.stats.ledger import Ledger

log = logging.getLogger(__name__)

KINDS = {"notes": [NOTE], "graph": [ENTITY, RELATION], "conversations": [MESSAGE], "users": [FACT]}
DAY_S = 86_400
SWEEP_EVERY_S = 3600
SWEEP_WAIT_S = 5.0
# Dropping a little more than needed leaves room, so that not every run drops something.
AFTER_DROPPING = 0.85
# A chat that has been silent this long will not be resumed.
CHAT_STATE_DAYS = 90


def forget(stores: Stores, items: Sequence[Item]) -> int:
    """With each copy and each trace on disk. Returns how many items went."""
    uids = [item.uid for item in items if item.kind == MESSAGE or item.kind in EVENT_KINDS]
    saved = [item for item in items if item.kind not in EVENT_KINDS]
    names = {(item.space, item.data["name"]) for item in saved if item.kind == ENTITY}
    relations = stores.memory.find(Where([RELATION])) if names else []
    saved += [one for one in relations if {(one.space, one.data["from"]), (one.space, one.data["to"])} & names]
    # A fallback note quotes its chat's prompt, or names its files.
    fallbacks = [
        note
        for session in {item.session for item in items if item.uid in uids}
        for note in stores.memory.find(Where([NOTE], session=session))
        if is_fallback(note)
    ]
    saved += [*fallbacks, *stores.memory.find(Where([MESSAGE], uids=uids))]
    if stores.settings.team_url:
        with stores.memory.write() as writer:
            for note in (item for item in items if item.kind == NOTE):
                writer.set_mark(f"forgotten:{note.uid}", True)  # So that it is not fetched again.
                writer.set_mark(f"retract:{note.uid}:{note.id}", note.space)  # The server does it only for its author.
    removed = _remove(stores.memory, [item.id for item in saved])
    for file in (home() / "projects").glob("*/history.db") if uids else ():
        with closing(SqliteStore(file, {})) as history:
            events = history.find(Where(uids=uids))
            for session in {item.session for item in events}:
                Chats(history).forget_quotes(session)
            removed += _remove(history, [item.id for item in events])
    _forget_vectors()
    return removed


def is_sweep_due(stores: Stores, added_bytes: int) -> bool:
    """Once an hour, and as soon as this process has stored a noticeable part of the quota."""
    stamp, quota = home() / "swept", stores.settings.retention.get("outputs.bytes")
    if quota and added_bytes > quota * (1 - AFTER_DROPPING):
        return True
    return home().is_dir() and (not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > SWEEP_EVERY_S)


def sweep(stores: Stores) -> None:
    """Apply every limit, in all projects: nobody comes back to an abandoned one. A fault in one spares the rest."""
    try:
        make_folder(home())
        (home() / "swept").touch(0o600)
        # A second sweep would count what the first has dropped but not yet given back, and drop as much again.
        with process_lock(home() / "swept-lock", SWEEP_WAIT_S):
            _sweep(stores)
    except (OSError, sqlite3.OperationalError) as error:
        log.warning("Old data was not dropped: %s", error)


def _sweep(stores: Stores) -> None:
    limits = stores.settings.retention
    folders = sorted((home() / "projects").glob("*"))
    steps = [partial(_expire_outputs, folders, limits), partial(_expire_saved, stores, limits)]
    steps += [partial(_expire_records, folder, limits) for folder in folders]
    for step in steps:
        try:
            step()
        except (CtxError, OSError) as error:
            log.warning("Old data was not dropped: %s", error)


def expire(store: Store, limits: Mapping[str, float]) -> int:
    """Saved memories, which have no limit unless the user has set one."""
    return _remove(store, [id_ for name, kinds in KINDS.items() for id_ in _expired(store, Where(kinds), limits, name)])


def _expire_saved(stores: Stores, limits: Mapping[str, float]) -> None:
    if stores.saved_notes and expire(stores.memory, limits):
        _forget_vectors()


def _expire_records(folder: Path, limits: Mapping[str, float]) -> None:
    if (folder / "history.db").exists():
        with closing(SqliteStore(folder / "history.db", {})) as history:
            Chats(history).expire_states(time.time() - (limits.get("history.days") or CHAT_STATE_DAYS) * DAY_S)
            _remove(history, _expired(history, Where(), limits, "history"))
    if (folder / "stats.db").exists() and (limits.get("stats.days") or limits.get("stats.bytes")):
        ledger = Ledger(folder)
        with closing(ledger.db):
            ledger.expire(_cutoff(limits, "stats"), int(limits.get("stats.bytes", 0)))


def _expired(store: Store, where: Where, limits: Mapping[str, float], name: str) -> list[int]:
    old = store.uids(where._replace(before=cutoff)) if (cutoff := _cutoff(limits, name)) else {}
    return [*old, *(store.beyond(where, int(most)) if (most := limits.get(f"{name}.bytes")) else ())]


def _cutoff(limits: Mapping[str, float], name: str) -> float:
    return time.time() - days * DAY_S if (days := limits.get(f"{name}.days")) else 0


def _remove(store: Store, ids: Sequence[int]) -> int:
    if not ids:
        return 0
    with store.write() as writer:
        removed = writer.remove(Where(ids=ids))
        writer.set_mark(EVERY_GRAPH, new_uid())
    store.scrub()
    return removed


def _forget_vectors() -> None:
    if (home() / VECTORS).exists():
        meaning = Meaning("", home())
        with closing(meaning.db), closing(SqliteStore(home() / "memory.db", {})) as memory:
            meaning.keep_only(memory.uids(Where()))


def _expire_outputs(folders: Sequence[Path], limits: Mapping[str, float]) -> None:
    """Indexed files and text have no age limit, and under the quota they go last."""
    cutoff, quota = _cutoff(limits, "outputs"), limits.get("outputs.bytes")
    used = {folder: sum(file.stat().st_size for file in _files(folder)) for folder in folders}
    excess = sum(used.values()) - quota * AFTER_DROPPING if quota and sum(used.values()) > quota else 0
    with ExitStack() as stack:
        candidates: list[tuple[Source, float, Path]] = []
        shelves = {}
        for folder in (folder for folder in folders if (folder / "sources.db").exists()):
            shelves[folder] = sources = Sources(folder, {})
            stack.callback(sources.db.close)
            try:
                stored = sources.stored_before(time.time() if excess else cutoff)
            except CtxError as error:
                log.warning("Old outputs were not dropped: %s", error)
                continue
            whole = sum(source.size for source in stored) or 1
            candidates += [(one, used[folder] * one.size / whole, folder) for one in stored if not _is_live(one)]
        newest = max((_ended_at(source) for source, _, _ in candidates), default=0)
        doomed: dict[Path, list[Source]] = {}
        for source, cost, folder in sorted(candidates, key=lambda row: (_is_indexed(row[0]), _ended_at(row[0]))):
            # The latest stays whatever its size, as its reply may only just have named it.
            if (excess > 0 and _ended_at(source) < newest) or (source.created_at < cutoff and not _is_indexed(source)):
                doomed.setdefault(folder, []).append(source)
                excess -= cost
        for folder, some in doomed.items():
            try:
                _drop(folder, shelves[folder], some)
            except CtxError as error:
                log.warning("Old outputs were not dropped: %s", error)


def _drop(folder: Path, sources: Sources, doomed: Sequence[Source]) -> None:
    with sources.write() as writer:
        writer.expire(doomed)
    sources.db.release_space()
    index = Index(folder, sources, folder)
    with closing(index.db):
        index.drop([source.id for source in doomed])
        index.db.release_space()


def _ended_at(source: Source) -> float:
    """A long run is older than the short ones that began after it, yet its reply comes last."""
    return max(source.created_at, float(source.facts.get("seen_at", 0)))


def _files(folder: Path) -> Iterator[Path]:
    return (file for name in ("sources.db", "index.db") if (file := folder / name).exists())


def _is_indexed(source: Source) -> bool:
    return source.kind == FILE and source.searchable and not source.facts.get("by_host")


def _is_live(source: Source) -> bool:
    if source.kind == RUN:
        return Status.load(source.facts).state == State.RUNNING
    return not source.complete and time.time() - source.created_at < SWEEP_EVERY_S
