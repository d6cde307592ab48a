"""Search the index, and keep the results true to files that have changed since they were indexed."""

from collections.abc import Sequence
from pathlib import Path

from ctxmode.base.errors import CtxError
from ctxmode.pipeline.files import has_changed, ingest_files
from ctxmode.pipeline.hits import Answer, Question, write_answer
from ctxmode.privacy.exclusions import Exclusions
from ctxmode.search.index import Scope
from ctxmode.search.ranking import Results, search
from ctxmode.session.call import Call
from ctxmode.session.paths import Paths
from ctxmode.sources.source import Source
from ctxmode.text.measure import byte_count

MAX_REFRESHES = 3


def answer(call: Call, question: Question, budget: int) -> Answer:
    """Search for each query, and write the hits within the budget."""
    return write_answer(call.stores, question, _fresh_results(call, question), budget)


def _fresh_results(call: Call, question: Question) -> dict[str, Results]:
    """Search, and again if a hit came from a file that has changed. A file is read again once at most."""
    scope = question.scope
    refreshed: set[str] = set()
    refreshes = 0
    while True:
        results = _search(call, question, scope)
        found = {hit.source.id: hit.source for result in results.values() for hit in result.hits}
        changed = [source for source in found.values() if source.origin not in refreshed and has_changed(source)]
        if not changed or refreshes == MAX_REFRESHES:
            break
        refreshes += 1
        refreshed.update(source.origin for source in changed)
        new_ids = _refresh(call, changed)
        if scope.only:
            scope = scope._replace(only=[*scope.only, *new_ids])
    for result in results.values():
        result.hits[:] = [hit for hit in result.hits if hit.source not in changed]
    return results


def _search(call: Call, question: Question, scope: Scope) -> dict[str, Results]:
    stores = call.stores
    stores.index.catch_up(lambda done: call.report(f"indexing, {byte_count(done)} done"), scope.only)
    results = {}
    for query in question.queries:
        call.check()
        results[query] = search(stores.index, stores.sources, query, question.limit, scope, stores.project.base)
    return results


def _refresh(call: Call, sources: Sequence[Source]) -> list[int]:
    """Store each file again, or take it out of search if it is gone or may not be read. Return the current ids."""
    exclusions = Exclusions(call.stores.project.base)
    paths = [Path(source.origin) for source in sources if _may_read(call.session.paths, exclusions, source.origin)]
    intake = ingest_files(call.stores, paths, call.chat_id, lambda _: call.report("refreshing files"))
    current = {source.origin: source.id for source in intake.stored}
    with call.stores.sources.write() as writer:
        writer.retire([source.id for source in sources if source.origin not in current])
    return list(current.values())


def _may_read(paths: Paths, exclusions: Exclusions, origin: str) -> bool:
    try:
        return not exclusions.reason(paths.resolve(origin))
    except CtxError:
        return False  # Deleted or forbidden: either way it leaves search.
