"""Keeping search true to files that have changed since they were indexed."""

from collections.abc import Iterable
from pathlib import Path

from ctxmode.base.errors import CtxError
from ctxmode.privacy.exclusions import Exclusions
from ctxmode.session.call import Call
from ctxmode.sources.files import stamp_of, store_files
from ctxmode.sources.store import FILE, Source


def stale(sources: Iterable[Source]) -> list[Source]:
    files = {source.id: source for source in sources if source.kind == FILE and source.origin}
    return [source for source in files.values() if stamp_of(Path(source.origin)) != source.facts.get("stamp")]


def refresh(call: Call, sources: list[Source]) -> dict[int, int]:
    """Store each file again, or take it out of search if it is gone or may not be read. Returns new ids by old."""
    workspace = call.workspace
    paths = [Path(source.origin) for source in sources if _may_read(call, source.origin)]
    intake = store_files(workspace.sources, paths, call.session, lambda _: call.report("refreshing files"))
    current = {source.origin: source.id for source in intake.stored}
    with workspace.sources.write() as writer:
        writer.retire([source.id for source in sources if source.origin not in current])
    return {source.id: current[source.origin] for source in sources if source.origin in current}


def _may_read(call: Call, origin: str) -> bool:
    try:
        path = call.workspace.resolve(origin)
        return not Exclusions(call.workspace.project.base).reason(path)
    except CtxError:
        return False  # Deleted or forbidden: either way it leaves search.
