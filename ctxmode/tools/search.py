"""ctx_search."""

from collections.abc import Callable
from typing import Literal

from ctxmode.base.errors import BadInput
from ctxmode.memory.recall import Found, whole
from ctxmode.pipeline import remembered
from ctxmode.pipeline.hits import DEFAULT_LIMIT, Question
from ctxmode.search.index import Scope
from ctxmode.session.call import Call
from ctxmode.session.paths import sources_named
from ctxmode.session.reply import Reply
from ctxmode.session.searching import answer
from ctxmode.text.measure import one_line
from ctxmode.text.words import words
from ctxmode.tools.tool import WIDE_BUDGET, Arguments, Budget, ListOf, Text, Tool, argument, budget_argument

# Past this, more snippets seldom add an answer, so the rest of the default budget is left unspent.
USUAL_BYTES = 3500
# How much of a query an event or a note must hold, to take room from stored outputs and files.
MIN_COVERAGE = 0.3
NOTHING_STORED = "No match: nothing is stored yet. Use ctx_index on a file or folder first."


class SearchArguments(Arguments):
    queries: ListOf[Text] = argument("Words, identifiers or questions. None of it is syntax.", ..., min_length=1)
    source: str | None = argument(
        "Search only this handle, or the sources whose label, path or URL contains this text. `history` is the "
        "events of chats, where the query `*` gives the latest, and `memory` is the notes.",
        hint="Handle, part of a label or path, or history",
    )
    limit: int = argument(f"Hits for each query. Default: {DEFAULT_LIMIT}.", DEFAULT_LIMIT, ge=1, le=100)
    content_type: Literal["code", "prose"] | None = argument("`code` is source files and text with a code block.")
    sort: Literal["relevance", "timeline"] = argument("`timeline` puts the best hits oldest first.", "relevance")
    budget: Budget = budget_argument(f"{USUAL_BYTES:,}, or {WIDE_BUDGET:,} for several queries")


def search_tool(call: Call, args: SearchArguments) -> Reply:
    """Search the sources, the history and the notes, or the part of them that `source` names."""
    only, recalled = _places(call, args)
    is_code = None if args.content_type is None else args.content_type == "code"
    question = Question(args.queries, Scope(only, is_code), args.limit, args.sort == "timeline", recalled)
    text, hits = answer(call, question, args.budget or (WIDE_BUDGET if len(args.queries) > 1 else USUAL_BYTES))
    if not hits and not call.stores.sources.counter("revision") and not recalled("*"):
        return Reply(NOTHING_STORED, {"hits": []})
    # `source` is a handle or a label. Only the hits tell which handles a label stands for.
    followed = {args.source, *(hit["handle"] for hit in hits)} if args.source else set()
    return Reply(text, {"hits": hits}, followed=followed)


def _places(call: Call, args: SearchArguments) -> tuple[list[int] | None, Callable[[str], list[Found]]]:
    """Return the ids of the sources to search, or None for all, and the search of what is remembered."""
    stores, sources = call.stores, call.stores.sources

    def everything(query: str) -> list[Found]:
        found = [] if args.content_type == "code" else remembered.matching(stores, query, args.limit)
        if words(query) and sources.counter("revision"):
            return remembered.beside_sources(stores, found, MIN_COVERAGE, with_runs=args.sort == "timeline")
        return found if args.sort == "timeline" or not sources.counter("revision") else []

    if not args.source:
        return None, everything
    named = sources_named(stores, call.session.paths.cwd, args.source, partly=True)
    only = [source.id for source in named if source.searchable]
    is_history, is_notes = args.source in remembered.HISTORY_NAMES, args.source in remembered.NOTES_NAMES
    if is_history or is_notes:  # A label or a path may have such a name too, and is then searched as well.
        return only, lambda query: remembered.matching(stores, query, args.limit, history=is_history, notes=is_notes)
    if not named and (item := remembered.by_handle(stores, args.source)):
        return [], lambda _: [whole(item)]
    if named and not only:
        raise BadInput(f"{named[-1].handle} was replaced, and is no longer searched. Use ctx_get with grep on it.")
    if not only and sources.counter("revision"):
        labels = ", ".join(one_line(label, 60) for label in sources.recent_labels(8))
        known = f"Recent labels: {labels}." if labels else "Leave source out to search everything."
        raise BadInput(f'No source matches "{one_line(args.source, 80)}". {known}')
    return only, lambda _: []


SEARCH = Tool(
    "ctx_search",
    "Search everything run, indexed, fetched or said in this project, also in earlier chats. Returns ranked snippets "
    "with handle and lines. Put all questions in one call.",
    SearchArguments,
    search_tool,
    "reads",
)
