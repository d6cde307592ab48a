"""ctx_fetch_and_index."""

import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import unquote

from pydantic import model_validator

from ctxmode.base.errors import FetchFailed, Refused, SiteDown
from ctxmode.db.terms import terms
from ctxmode.formats.kinds import TextKind
from ctxmode.formats.markdown import Heading, headings_in, sections_named
from ctxmode.pipeline.present import facts_of, headline, summarise, verbatim
from ctxmode.search.index import Scope
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.sources.files import store_stream
from ctxmode.sources.store import PAGE, Source
from ctxmode.text.decode import printable
from ctxmode.text.measure import byte_count, clip, count, duration, leading, one_line, size, span
from ctxmode.tools.get import GetArguments, get
from ctxmode.tools.search import Question, answer
from ctxmode.tools.tool import (
    DEFAULT_BUDGET,
    MIN_BUDGET,
    WIDE_BUDGET,
    Arguments,
    Budget,
    ListOf,
    Records,
    Text,
    Tool,
    argument,
    budget_argument,
)

DEFAULT_TTL_MS = 24 * 3600 * 1000
# With fewer headings than this, an outline says less than a digest.
MIN_OUTLINE_HEADINGS = 2


class Request(Arguments):
    url: Text
    source: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given


class FetchArguments(Arguments):
    url: str | None = argument("An http or https address. With `#section` and no `queries`, the reply is that section.")
    requests: Records[Request] = argument(
        "Several pages, in place of `url`. One that fails does not stop the rest.", []
    )
    source: str | None = argument("A label. Fetching under it again replaces what had it. Default: the URL.")
    queries: ListOf[Text] = argument("Reply with the matches in place of the outline.", [])
    force: bool = argument("Download even if a fresh copy is stored.", False)
    ttl: int = argument("How old a stored copy may be, in milliseconds. Default: 24 hours.", DEFAULT_TTL_MS, ge=0)
    concurrency: int = argument("How many download at once. Default: 4.", 4, ge=1, le=16)
    budget: Budget = budget_argument(f"{DEFAULT_BUDGET:,}, or {WIDE_BUDGET:,} for several URLs or queries")

    @model_validator(mode="after")
    def _url_or_requests(self) -> Self:
        if bool(self.url) == bool(self.requests):
            raise ValueError("give either url or requests.")
        return self


@dataclass(frozen=True, slots=True)
class Fetched:
    source: Source
    downloaded: int | None
    """None for a stored copy."""
    remark: str = ""
    fragment: str = ""


def fetch(call: Call, args: FetchArguments) -> Reply:
    for query in args.queries:
        terms(query)  # Refuse a bad query before anything is downloaded.
    requests = args.requests or [Request(url=args.url or "")]
    urls = [printable(request.url.strip()).partition("#")[0] for request in requests]
    max_age_s = -1 if args.force else args.ttl / 1000
    distinct = list(dict.fromkeys(urls))
    with ThreadPoolExecutor(args.concurrency) as pool:
        results = dict(zip(distinct, pool.map(lambda url: _attempt(call, url, max_age_s), distinct), strict=True))
    places = dict.fromkeys((url, request.url.partition("#")[2]) for request, url in zip(requests, urls, strict=True))
    pages = [replace(page, fragment=part) for url, part in places if isinstance(page := results[url], Fetched)]
    failures = [result for result in results.values() if isinstance(result, str)]
    if not pages:
        raise FetchFailed("\n".join(failures))
    replaced = _label(
        call,
        [(request.source or args.source or url, results[url]) for request, url in zip(requests, urls, strict=True)],
    )
    budget = args.budget or (WIDE_BUDGET if len(places) > 1 or len(args.queries) > 1 else DEFAULT_BUDGET)
    problems = leading(failures, budget // 3)
    if len(problems) < len(failures):
        problems.append(f"{count(len(failures) - len(problems), 'more URL')} failed.")
    if replaced:
        problems.append(f"{count(replaced, 'source')} lost that label.")
    room = budget - sum(size(problem) + 1 for problem in problems)
    data: dict[str, Any] = {
        "pages": [
            {**facts_of(page.source), "url": page.source.origin, "cached": page.downloaded is None} for page in pages
        ],
        "errors": failures,
    }
    if args.queries:
        parts = _headlines(call, pages, room // 2)
        found = answer(
            call, Question(args.queries, Scope([page.source.id for page in pages])), room - size("\n".join(parts)) - 1
        )
        parts.append(found.text)
        data |= found.data
    elif (each := room // len(pages) - 1) >= MIN_BUDGET - 1:
        parts = [_overview(call, page, each) for page in pages]
    else:
        parts = _headlines(call, pages, room)
    processed = list({page.source.id: page.downloaded or 0 for page in pages}.values())
    return Reply("\n".join(parts + problems), data, handle=pages[0].source.handle, processed=processed)


def _attempt(call: Call, url: str, max_age_s: float) -> Fetched | str:
    try:
        return _fetch_one(call, url, max_age_s)
    except (FetchFailed, Refused) as error:
        return call.workspace.sources.masked(
            f"Cannot fetch {one_line(call.workspace.sources.masked(url), 200)}: {error}"
        )


def _fetch_one(call: Call, url: str, max_age_s: float) -> Fetched:
    workspace = call.workspace
    if not url.lower().startswith(("http://", "https://")):
        raise FetchFailed("only http:// and https:// addresses are fetched. For a file, use ctx_index.")
    workspace.guard.check_url(url)
    # Two addresses that differ only in a secret are two pages, so the masked one carries a mark of the real one.
    origin = workspace.sources.masked(url)
    origin += f"#{zlib.crc32(url.encode()) & 0xFFFFFF:06x}" * (origin != url)
    stored = workspace.sources.current(PAGE, [origin]).get(origin)
    if stored and 0 <= _age_s(stored) < max_age_s:
        return Fetched(stored, None, f"cached {duration(_age_s(stored))} ago")
    # Half a second of imports, which no other tool should pay.
    from ctxmode.web.convert import convert
    from ctxmode.web.download import download

    def tick(done: int) -> None:
        call.report(f"fetching {one_line(origin, 80)}, {byte_count(done)}")

    try:
        conditions = stored.facts.get("conditions", {}) if stored and max_age_s >= 0 else {}
        response = download(url, conditions, tick, workspace.guard.check_url)
    except SiteDown as error:
        if not stored:
            raise
        return Fetched(stored, None, f"stale copy from {duration(_age_s(stored))} ago ({one_line(error.cause, 60)})")
    if stored and response.is_unchanged:
        with workspace.sources.write() as writer:
            writer.note(stored, checked_at=time.time())
        return Fetched(stored, None, "unchanged")
    page = convert(response)
    if not page.text.strip():
        raise FetchFailed("the page has no text. It may need a browser to run its scripts.")
    mask = workspace.sources.masked
    facts = {
        "title": mask(page.title),
        "anchors": {mask(name): (mask(title), nth) for name, (title, nth) in page.anchors.items()},
        "conditions": response.conditions,
        "needs_scripts": page.needs_scripts,
    }
    content = [printable(page.text).encode()]
    source = store_stream(workspace.sources, content, PAGE, origin, page.format, call.session, **facts)
    return Fetched(source, len(response.body))


def _age_s(source: Source) -> float:
    return time.time() - float(source.facts.get("checked_at", source.created_at))


def _label(call: Call, labelled: list[tuple[str, Fetched | str]]) -> int:
    """Returns how many other sources lost a label."""
    # A label that a failed page was to get keeps what it has, so that an outage takes nothing out of search.
    incomplete = {label for label, result in labelled if isinstance(result, str)}
    groups: dict[str, list[Source]] = {}
    mask = call.workspace.sources.masked
    for label, result in labelled:
        if isinstance(result, Fetched):
            groups.setdefault(result.source.origin if "://" in label and mask(label) != label else label, []).append(
                result.source
            )
    with call.workspace.sources.write() as writer:
        for label, sources in groups.items():
            writer.label(mask(label), sources)
        return sum(writer.keep_only(mask(label), groups[label]) for label in groups.keys() - incomplete)


def _age(page: Fetched) -> str:
    remarks = [page.remark, "has little text without its scripts" * page.source.facts.get("needs_scripts", False)]
    return "".join(f" · {remark}" for remark in remarks if remark)


def _top(call: Call, page: Fetched, max_bytes: int) -> str:
    return headline(call.workspace, page.source, max_bytes - size(_age(page))) + _age(page)


def _headlines(call: Call, pages: list[Fetched], room: int) -> list[str]:
    tops = [_top(call, page, min(room, 300)) for page in pages]
    if size("\n".join(tops)) <= room:
        return tops
    return [clip(" ".join(page.source.handle for page in pages) + " fetched", room)]


def _overview(call: Call, page: Fetched, budget: int) -> str:
    """The page if it fits, else its outline, else its digest."""
    source, age = page.source, _age(page)
    if page.fragment and (section := _section(call, page, budget)):
        return section
    text = verbatim(call.workspace, source, budget - size(age))
    if not text and source.format is TextKind.MARKDOWN:
        found = headings_in(call.workspace.sources.passages(source))
        if len(found) >= MIN_OUTLINE_HEADINGS:
            footer = f"Read: ctx_get {source.handle} with section or lines. Ask: ctx_search."
            top = _top(call, page, budget - size(footer) - 1)
            return "\n".join([top, *_outline(found, budget - size(top) - size(footer) - 1), footer])
    top, newline, rest = (text or summarise(call, source, budget - size(age))).partition("\n")
    return top + age + newline + rest


def _section(call: Call, page: Fetched, budget: int) -> str:
    """The part of the page that the address points at."""
    source, name = page.source, unquote(page.fragment)
    name, nth = source.facts.get("anchors", {}).get(name, (name, 0))
    found = headings_in(call.workspace.sources.passages(source))
    if nth >= len(sections := sections_named(found, name, source.lines)):
        return ""
    age = _age(page)
    room = max(budget - size(age), MIN_BUDGET)
    top, _, rest = get(
        call, GetArguments(handle=source.handle, lines=span(*sections[nth]), budget=room)
    ).text.partition("\n")
    return clip(f"{top}{age}\n{rest}", budget)


def _outline(found: list[Heading], room: int) -> list[str]:
    """Every heading, or as many of the highest levels as fit."""
    rows = {heading: f"{heading.line} {'#' * heading.level} {clip(heading.title, 100)}" for heading in found}
    if len(leading(rows.values(), room)) == len(rows):
        return list(rows.values())
    by_level = sorted(found, key=lambda heading: heading.level)
    note = f"+{count(len(found), 'more heading')}"
    kept = by_level[: len(leading((rows[heading] for heading in by_level), room - size(note) - 1))]
    return leading(
        [*(rows[heading] for heading in sorted(kept)), f"+{count(len(found) - len(kept), 'more heading')}"], room
    )


FETCH_AND_INDEX = Tool(
    "ctx_fetch_and_index",
    "Fetch web pages as searchable Markdown, cached 24 h. Returns an outline, or with queries the matching passages.",
    FetchArguments,
    fetch,
    "stores",
    open_world=True,
)
