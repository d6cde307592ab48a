"""How a source is shown: a first line that says what it is, then all of it or its digest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from ctxmode.base.errors import StoreError
from ctxmode.digest.choose import digest, failures_in
from ctxmode.digest.model import DigestRequest
from ctxmode.formats.table import choose_reader
from ctxmode.memory.notes import fix_line
from ctxmode.memory.signature import SAMPLED_BYTES, names_an_error
from ctxmode.pipeline.compare import EarlierRuns
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.status import Status
from ctxmode.sources.store import FILE, PAGE, RUN, Source
from ctxmode.text.decode import looks_binary, plain
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import CUT, byte_count, clip, count, one_line, size
from ctxmode.text.words import matcher

NOT_KEPT = "(not kept)"
"""Stands where the handle would."""
MAX_NAME_BYTES = 160
# Colour codes can be most of an output's bytes, so one this many times the budget may still fit.
MAX_SHRINK = 8
BINARY_ENDING_LINES = 5
PIPED_BYTES = 20_000
MIN_FIX_BYTES, MAX_FIX_BYTES = 200, 600


class Reader(Protocol):
    """A tool's call, or a hook."""

    @property
    def workspace(self) -> Stores: ...

    def report(self, message: str, done: int = 0, total: int | None = None) -> None: ...


def name_of(workspace: Stores, source: Source) -> str:
    if source.kind == RUN:
        return one_line(workspace.sources.label_of(source) or source.origin, 60)
    if source.kind == PAGE:
        return clip(source.origin, MAX_NAME_BYTES)
    name = workspace.display(source.origin) if source.origin else workspace.sources.label_of(source) or "text"
    name = name.replace("\n", " ")
    return name if len(name) <= MAX_NAME_BYTES else CUT + name[-MAX_NAME_BYTES:]


def headline(workspace: Stores, source: Source, max_bytes: int, *, sized: bool = True, label: str = "") -> str:
    """Starts with the handle. If it must be cut, the names go and the facts stay."""
    amount = f"{count(source.lines, 'line')}, {byte_count(source.size)}"
    if source.is_binary:
        amount = f"binary, {byte_count(source.size)}"
    elif not source.size:
        amount = "no output" if source.kind == RUN else "empty"
    amounts = [amount] if sized or not source.size else []
    if source.kind == RUN:
        status = Status.load(source.facts)
        facts = " · ".join([status.headline(), *amounts, *status.remarks(source.lines)])
        name = label and f"[{one_line(label, min(60, max_bytes - size(facts) - 10))}] "
        return clip(f"{source.handle or NOT_KEPT} {name}{facts}", max_bytes)
    remarks = ["untrusted web content"] * (source.kind == PAGE)
    facts = " · ".join(["", *amounts, *remarks])
    name = clip(name_of(workspace, source), max_bytes - size(f"{source.handle} {facts}"))
    return clip(f"{source.handle} {name}{facts}", max_bytes)


def verbatim(workspace: Stores, source: Source, budget: int, label: str = "") -> str | None:
    """The whole source under its headline, if that fits."""
    if source.size > budget * MAX_SHRINK or source.is_binary:
        return None
    top = headline(workspace, source, budget, sized=False, label=label)
    body = plain(workspace.sources.read(source)).removesuffix("\n")
    whole = f"{top}\n{body}" if source.size else top
    return whole if size(whole) <= budget else None


def summarise(
    call: Reader, source: Source, budget: int, intent: str = "", label: str = "", *, with_fixes: bool = True
) -> str:
    fixes = fix_lines(call.workspace, [source], budget // 2 - 10) if with_fixes else ""
    notices = clip("\n".join(source.facts.get("notices", ())), (budget - 2 * size(fixes)) // 3)
    notices = "\n".join(filter(None, [notices, fixes]))
    text = _content(call, source, budget - size(notices) - bool(notices), intent, label)
    top, newline, rest = text.partition("\n")
    return f"{top}\n{notices}{newline}{rest}" if notices else text


def ends_of(workspace: Stores, source: Source, max_bytes: int) -> str:
    """The text of a source, less its middle if each end is that long."""
    spans = [(0, max_bytes), (max(max_bytes, source.size - max_bytes), source.size)]
    return "" if source.is_binary else plain(b"".join(workspace.sources.read(source, *span) for span in spans))


def note_fixes(workspace: Stores, run: Source) -> Source:
    """If it failed, mark it with the notes that describe its error. Only their ids, as a note may be forgotten."""
    notes = workspace.saved_notes
    has_failed = Status.load(run.facts).failed
    is_piped = run.facts.get("language") == "shell" and "|" in run.origin  # Its status is its last part's.
    if not notes or not (has_failed or is_piped) or not notes.recent(1):
        return run
    output = ends_of(workspace, run, SAMPLED_BYTES if has_failed else PIPED_BYTES)
    ids = [item.id for item in notes.describing(output)] if has_failed or names_an_error(output) else []
    if ids and run.handle:
        with workspace.sources.write() as writer:
            writer.note(run, fixes=ids)
    return replace(run, facts={**run.facts, "fixes": ids})


def fix_lines(workspace: Stores, runs: Sequence[Source], max_bytes: int) -> str:
    ids = list(dict.fromkeys(id_ for run in runs for id_ in run.facts.get("fixes", ())))
    try:
        found = workspace.memory.find(workspace.notes.where._replace(ids=ids)) if ids else []
    except StoreError as error:
        return clip(f"memory is not working: {error}", max_bytes)
    found = sorted(found, key=lambda item: ids.index(item.id))[: max(max_bytes // MIN_FIX_BYTES, 1)]
    return "\n".join(fix_line(item, min(max_bytes // len(found) - 1, MAX_FIX_BYTES)) for item in found)


def _content(call: Reader, source: Source, budget: int, intent: str, label: str) -> str:
    workspace = call.workspace
    request = _request(workspace, source, intent)
    history = EarlierRuns(workspace, source)
    if whole := verbatim(workspace, source, budget, label):
        found = failures_in(workspace.sources.passages(source), request, choose_reader) if request.failed else ()
        changes = history.changes(found, min(budget // 5, budget - size(whole) - size(" · ")))
        top, newline, body = whole.partition("\n")
        return f"{top} · {changes}{newline}{body}" if changes else whole  # Below, it would read as output.
    room = budget - size(_footer(source, 0)) - 1
    top = headline(workspace, source, room, label=label)
    reserved = min(budget // 10, max(room - size(top), 0)) if history.previous else 0
    request = replace(
        request, budget_bytes=room - size(top) - reserved, usual=history.usual() if request.failed else ()
    )
    result = digest(_text_of(call, source, request), request, choose_reader)
    text = "\n".join([top, *result.rows])
    changes = history.changes(result.failures, min(budget // 5, room - size(text) - 1))
    return "\n".join(filter(None, [text, changes, _footer(source, result.lines_shown)]))


def _request(workspace: Stores, source: Source, intent: str) -> DigestRequest:
    subject = source.origin if source.kind == RUN else name_of(workspace, source)
    rules = [rule for rule in workspace.settings.digest_rules if matcher([rule.command])(subject)]
    request = DigestRequest(
        0,
        intent=intent,
        name=subject if source.kind == FILE and source.origin else "",
        keep=[pattern for rule in rules for pattern in rule.keep],
        drop=[pattern for rule in rules for pattern in rule.drop],
    )
    if source.kind != RUN:
        return request
    status = Status.load(source.facts)
    return replace(request, failed=status.failed, stderr_spans=status.stderr_spans)


def _text_of(call: Reader, source: Source, request: DigestRequest) -> Iterator[Passage]:
    sources = call.workspace.sources
    if not source.is_binary:
        for passage in sources.passages(source):
            call.report(f"reading {source.handle}", passage.first_line, source.lines)
            if not source.binary_size or not looks_binary(passage.text[:4096].encode()):
                yield passage
            else:
                yield from filter(_is_text, numbered([passage]))
        return
    # Of binary output, only what was said on stderr or at the very end can be words.
    spans = [*request.stderr_spans, (source.lines - BINARY_ENDING_LINES + 1, source.lines)]
    done = 0
    for first, last in sorted(spans) if source.kind == RUN else ():
        for line in numbered(sources.passages(source, max(first, done + 1))):
            if line.first_line > last:
                break
            if _is_text(line):
                yield line
        done = max(done, last)


def _is_text(line: Passage) -> bool:
    """Short runs of random bytes are often printable, but seldom mostly ASCII."""
    text = line.text.strip("\0").replace("\t", " ")
    return len(text) > 5 and text.isprintable() and len(text.encode("ascii", "ignore")) > len(text) * 0.8


def _footer(source: Source, lines_shown: int) -> str:
    if not source.handle:
        return "The rest is not shown, and could not be kept."
    if source.is_binary:
        return f"Not shown: ctx_get {source.handle} with grep, or in a shell, ctx get {source.handle} --raw"
    hidden = source.lines - lines_shown
    return f"{count(hidden, 'line') if hidden else 'Cuts'} not shown: ctx_get {source.handle} with lines or grep"


def facts_of(source: Source) -> dict[str, Any]:
    """A source as `--json` gives it."""
    facts: dict[str, Any] = {"handle": source.handle, "lines": source.lines, "bytes": source.size}
    if source.kind == RUN:
        status = Status.load(source.facts)
        facts |= {"status": status.ending(), "exit_code": status.shell_code, "seconds": status.seconds}
    return facts
