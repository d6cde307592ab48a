"""The one road out of the store: show a source under its headline, whole if it fits and else as a digest.

Nothing here writes. What a reply's accounting needs to know is in the `Shown` that it returns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ctxmode.base.progress import OnProgress, ignore_progress
from ctxmode.digest.choose import digest, failures_in
from ctxmode.digest.model import DigestRequest, Failure
from ctxmode.formats.table import choose_reader
from ctxmode.pipeline.compare import EarlierRuns
from ctxmode.pipeline.fixes import fix_lines
from ctxmode.pipeline.headlines import headline, name_of
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.details import FILE, RUN
from ctxmode.sources.source import Source
from ctxmode.text.decode import SAMPLE_BYTES, looks_binary, plain
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import clip, count, line_cost, size
from ctxmode.text.ranges import consecutive_ranges
from ctxmode.text.words import matcher

# Colour codes can be most of an output's bytes, so one this many times the budget may still fit.
MAX_SHRINK = 8
BINARY_ENDING_LINES = 5


@dataclass(frozen=True, slots=True)
class Request:
    """How a source is to be shown."""

    budget_bytes: int
    intent: str = ""
    label: str = ""
    """Names a run among several."""
    with_fixes: bool = True
    on_progress: OnProgress = ignore_progress


@dataclass(frozen=True, slots=True)
class Shown:
    """A source as a reply shows it."""

    source: Source
    text: str
    spans: Sequence[tuple[int, int]] = ()
    """The first and last line of each stretch that the text quotes."""
    is_complete: bool = False
    """True if nothing that was asked for is left out."""
    failures: Sequence[Failure] = ()

    def with_remark(self, remark: str) -> "Shown":
        """Return it with this text added to its first line."""
        top, newline, rest = self.text.partition("\n")
        return replace(self, text=top + remark + newline + rest)


def present(stores: Stores, source: Source, request: Request) -> Shown:
    """Show a source within the budget. Its notices, and any saved fix for its error, come under the headline."""
    budget = request.budget_bytes
    fixes = fix_lines(stores, [source], budget // 2 - 10) if request.with_fixes else ""
    notices = clip("\n".join(source.details.notices), (budget - 2 * size(fixes)) // 3)
    notices = "\n".join(filter(None, [notices, fixes]))
    shown = _content(stores, source, replace(request, budget_bytes=budget - line_cost(notices)))
    return shown.with_remark(f"\n{notices}") if notices else shown


def verbatim(stores: Stores, source: Source, budget: int, label: str = "") -> Shown | None:
    """Show the whole source under its headline, or return None if that does not fit."""
    if source.size > budget * MAX_SHRINK or source.is_binary:
        return None
    text = headline(stores, source, budget, sized=False, label=label)
    if source.size:
        text += "\n" + plain(stores.sources.read(source)).removesuffix("\n")
    if size(text) > budget:
        return None
    return Shown(source, text, [(1, source.lines)] if source.size else [], is_complete=True)


def _content(stores: Stores, source: Source, request: Request) -> Shown:
    budget = request.budget_bytes
    wanted = _digest_request(stores, source, request.intent)
    earlier = EarlierRuns(stores, source)
    if whole := verbatim(stores, source, budget, request.label):
        failures = failures_in(stores.sources.passages(source), wanted, choose_reader) if wanted.failed else ()
        changes = earlier.changes(failures, min(budget // 5, budget - size(whole.text) - size(" · ")))
        whole = replace(whole, failures=failures)
        return whole.with_remark(f" · {changes}") if changes else whole  # Below, it would read as output.
    room = budget - line_cost(_footer(source, 0))
    top = headline(stores, source, room, label=request.label)
    for_changes = min(budget // 10, max(room - size(top), 0)) if earlier.previous else 0
    usual = earlier.usual() if wanted.failed else frozenset()
    wanted = replace(wanted, budget_bytes=room - size(top) - for_changes, usual=usual)
    result = digest(_text_of(stores, source, request.on_progress), wanted, choose_reader)
    text = "\n".join([top, *result.lines])
    changes = earlier.changes(result.failures, min(budget // 5, room - size(text) - 1))
    text = "\n".join(filter(None, [text, changes, _footer(source, len(result.quoted))]))
    return Shown(source, text, consecutive_ranges(result.quoted), failures=result.failures)


def _digest_request(stores: Stores, source: Source, intent: str) -> DigestRequest:
    """Gather what steers a digest: the caller's intent, the user's rules, and a run's status."""
    subject = source.origin if source.kind == RUN else name_of(stores, source)
    rules = [rule for rule in stores.settings.digest_rules if matcher([rule.command])(subject)]
    request = DigestRequest(
        0,
        intent=intent,
        name=subject if source.kind == FILE and source.origin else "",
        keep=[pattern for rule in rules for pattern in rule.keep],
        drop=[pattern for rule in rules for pattern in rule.drop],
    )
    if source.kind != RUN:
        return request
    return replace(request, failed=source.run.status.failed, stderr_spans=source.run.status.stderr_spans)


def _text_of(stores: Stores, source: Source, on_progress: OnProgress) -> Iterator[Passage]:
    """Yield the parts of a source that are text."""
    if source.is_binary:
        if source.kind == RUN:
            yield from _words_of_binary_run(stores, source)
        return
    for passage in stores.sources.passages(source):
        on_progress(f"reading {source.handle}", passage.first_line, source.lines)
        if source.binary_size and looks_binary(passage.text[:SAMPLE_BYTES].encode()):
            yield from filter(_is_text, numbered([passage]))
        else:
            yield passage


def _words_of_binary_run(stores: Stores, source: Source) -> Iterator[Passage]:
    """Yield what was said on stderr or at the very end, since only that can be words."""
    spans = [*source.run.status.stderr_spans, (source.lines - BINARY_ENDING_LINES + 1, source.lines)]
    done = 0
    for first, last in sorted(spans):
        for line in numbered(stores.sources.passages(source, max(first, done + 1))):
            if line.first_line > last:
                break
            if _is_text(line):
                yield line
        done = max(done, last)


def _is_text(line: Passage) -> bool:
    """Return True if the line is mostly ASCII. Short runs of random bytes are often printable, but seldom that."""
    text = line.text.strip("\0").replace("\t", " ")
    return len(text) > 5 and text.isprintable() and len(text.encode("ascii", "ignore")) > len(text) * 0.8


def _footer(source: Source, lines_shown: int) -> str:
    """Say how much was left out, and how to get it."""
    if not source.handle:
        return "The rest is not shown, and could not be kept."
    if source.is_binary:
        return f"Not shown: ctx_get {source.handle} with grep, or in a shell, ctx get {source.handle} --raw"
    hidden = source.lines - lines_shown
    return f"{count(hidden, 'line') if hidden else 'Cuts'} not shown: ctx_get {source.handle} with lines or grep"
