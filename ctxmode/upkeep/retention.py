"""Drop what is past its limit of age or size."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ctxmode.base.errors import CtxError
from ctxmode.base.project import home, make_folder
from ctxmode.base.settings import Settings
from ctxmode.chats import seen
from ctxmode.chats.chat import Chats
from ctxmode.db.quarantine import process_lock
from ctxmode.memory.items import ENTITY, FACT, MESSAGE, NOTE, RELATION, Where
from ctxmode.memory.sqlite import SqliteStore
from ctxmode.memory.store import Store
from ctxmode.pipeline.stores import Stores
from ctxmode.search.index import Index
from ctxmode.sources.details import RUN, FileDetails
from ctxmode.sources.source import Source
from ctxmode.sources.store import Sources
from ctxmode.stats.ledger import Ledger
from ctxmode.upkeep.forgetting import forget_vectors, remove_items

log = logging.getLogger(__name__)

KINDS = {"notes": [NOTE], "graph": [ENTITY, RELATION], "conversations": [MESSAGE], "users": [FACT]}
DAY_S = 86_400
SWEEP_EVERY_S = 3600
SWEEP_WAIT_S = 5.0
# Dropping a little more than needed leaves room, so that not every run drops something.
AFTER_DROPPING = 0.85
# A chat that has been silent this long will not be resumed.
CHAT_STATE_DAYS = 90


def is_sweep_due(settings: Settings, added_bytes: int) -> bool:
    """Return True once an hour, and as soon as this process has stored a noticeable part of the quota."""
    stamp, quota = home() / "swept", settings.retention.get("outputs.bytes")
    if quota and added_bytes > quota * (1 - AFTER_DROPPING):
        return True
    return home().is_dir() and (not stamp.exists() or abs(time.time() - stamp.stat().st_mtime) > SWEEP_EVERY_S)


def sweep(stores: Stores) -> None:
    """Apply every limit in all projects, since nobody comes back to an abandoned one.

    A fault in one spares the rest.
    """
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
    steps.append(partial(seen.remove_chats, None, time.time() - DAY_S))
    for step in steps:
        try:
            step()
        except (CtxError, OSError) as error:
            log.warning("Old data was not dropped: %s", error)


def expire(store: Store, limits: Mapping[str, float]) -> int:
    """Remove the saved memories that are past a limit, and return how many. They have none unless the user set one."""
    return remove_items(
        store, [id_ for name, kinds in KINDS.items() for id_ in _expired(store, Where(kinds), limits, name)]
    )


def _expire_saved(stores: Stores, limits: Mapping[str, float]) -> None:
    if stores.saved_notes and expire(stores.memory, limits):
        forget_vectors()


def _expire_records(folder: Path, limits: Mapping[str, float]) -> None:
    """Apply the limits to one project's history and statistics."""
    if (folder / "history.db").exists():
        with closing(SqliteStore(folder / "history.db", {})) as history:
            chats = Chats(history)
            chats.expire_states(time.time() - (limits.get("history.days") or CHAT_STATE_DAYS) * DAY_S)
            chats.forget_events(_expired(history, Where(), limits, "history"))
    if (folder / "stats.db").exists() and (limits.get("stats.days") or limits.get("stats.bytes")):
        ledger = Ledger(folder)
        with closing(ledger.db):
            ledger.expire(_cutoff(limits, "stats"), int(limits.get("stats.bytes", 0)))


def _expired(store: Store, where: Where, limits: Mapping[str, float], name: str) -> list[int]:
    """Return the ids of the items that are too old, or that do not fit the quota."""
    ids: list[int] = []
    if cutoff := _cutoff(limits, name):
        ids += store.uids(where._replace(before=cutoff))
    if max_bytes := limits.get(f"{name}.bytes"):
        ids += store.beyond(where, int(max_bytes))
    return ids


def _cutoff(limits: Mapping[str, float], name: str) -> float:
    """Return the time before which things of this kind expire, or 0 if they never do."""
    return time.time() - days * DAY_S if (days := limits.get(f"{name}.days")) else 0


def _expire_outputs(folders: Sequence[Path], limits: Mapping[str, float]) -> None:
    """Drop old sources. Indexed files and text have no age limit, and under the quota they go last."""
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
    """Return when a source was last written. A long run begins before short ones, yet its reply comes last."""
    return max(source.created_at, source.run.status.seen_at) if source.kind == RUN else source.created_at


def _files(folder: Path) -> Iterator[Path]:
    return (file for name in ("sources.db", "index.db") if (file := folder / name).exists())


def _is_indexed(source: Source) -> bool:
    return isinstance(source.details, FileDetails) and source.searchable


def _is_live(source: Source) -> bool:
    """Return True if a source is still being written."""
    if source.kind == RUN:
        return source.is_running
    return not source.complete and time.time() - source.created_at < SWEEP_EVERY_S
