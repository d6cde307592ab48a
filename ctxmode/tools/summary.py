"""How a source is shown: a first line that says what it is, then all of it or its digest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ctxmode.digest.choose import digest, failures_in
from ctxmode.digest.model import Request
from ctxmode.index.sources import FILE, PAGE, RUN, Source
from ctxmode.run.status import Status
from ctxmode.text.decode import looks_binary, plain
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import CUT, byte_count, clip, count, one_line, size
from ctxmode.text.words import matcher
from ctxmode.tools.history import History
from ctxmode.tools.tool import Call, Reply
from ctxmode.tools.workspace import Workspace

MAX_NAME_BYTES = 160
# Colour codes can be most of an output's bytes, so one this many times the budget may still fit.
MAX_SHRINK = 8
BINARY_ENDING_LINES = 5


def name_of(workspace: Workspace, source: Source) -> str:
    if source.kind == RUN:
        return one_line(workspace.sources.label_of(source) or source.origin, 60)
    if source.kind == PAGE:
        return clip(source.origin, MAX_NAME_BYTES)
    name = workspace.display(source.origin) if source.origin else workspace.sources.label_of(source) or "text"
    name = name.replace("\n", " ")
    return name if len(name) <= MAX_NAME_BYTES else CUT + name[-MAX_NAME_BYTES:]


def headline(workspace: Workspace, source: Source, max_bytes: int, *, sized: bool = True, label: str = "") -> str:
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
        return clip(f"{source.handle} {name}{facts}", max_bytes)
    remarks = ["untrusted web content"] * (source.kind == PAGE)
    facts = " · ".join(["", *amounts, *remarks])
    name = clip(name_of(workspace, source), max_bytes - size(f"{source.handle} {facts}"))
    return clip(f"{source.handle} {name}{facts}", max_bytes)


def verbatim(workspace: Workspace, source: Source, budget: int, label: str = "") -> str | None:
    """The whole source under its headline, if that fits."""
    if source.size > budget * MAX_SHRINK or source.is_binary:
        return None
    top = headline(workspace, source, budget, sized=False, label=label)
    body = plain(workspace.sources.read(source)).removesuffix("\n")
    whole = f"{top}\n{body}" if source.size else top
    return whole if size(whole) <= budget else None


def summarise(call: Call, source: Source, budget: int, intent: str = "", label: str = "") -> str:
    notices = clip("\n".join(source.facts.get("notices", ())), budget // 3)
    text = _content(call, source, budget - size(notices) - bool(notices), intent, label)
    top, newline, rest = text.partition("\n")
    return f"{top}\n{notices}{newline}{rest}" if notices else text


def _content(call: Call, source: Source, budget: int, intent: str, label: str) -> str:
    workspace = call.workspace
    request = _request(workspace, source, intent)
    history = History(workspace, source)
    if whole := verbatim(workspace, source, budget, label):
        found = failures_in(workspace.sources.passages(source), request) if request.failed else ()
        changes = history.changes(found, min(budget // 5, budget - size(whole) - size(" · ")))
        top, newline, body = whole.partition("\n")
        return f"{top} · {changes}{newline}{body}" if changes else whole  # Below, it would read as output.
    room = budget - size(_footer(source, 0)) - 1
    top = headline(workspace, source, room, label=label)
    reserved = min(budget // 10, max(room - size(top), 0)) if history.previous else 0
    request = replace(
        request, budget_bytes=room - size(top) - reserved, usual=history.usual() if request.failed else ()
    )
    result = digest(_text_of(call, source, request), request)
    text = "\n".join([top, *result.rows])
    changes = history.changes(result.failures, min(budget // 5, room - size(text) - 1))
    return "\n".join(filter(None, [text, changes, _footer(source, result.lines_shown)]))


def _request(workspace: Workspace, source: Source, intent: str) -> Request:
    subject = source.origin if source.kind == RUN else name_of(workspace, source)
    rules = [rule for rule in workspace.settings.digest_rules if matcher([rule.command])(subject)]
    request = Request(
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


def _text_of(call: Call, source: Source, request: Request) -> Iterator[Passage]:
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


def about(text: str, *sources: Source) -> Reply:
    """A reply for which these sources were read on the model's behalf."""
    return Reply(
        text,
        facts_of(sources[0]) if len(sources) == 1 else {"sources": [facts_of(source) for source in sources]},
        handle=sources[0].handle if sources else "",
        processed=[0 if source.is_binary else source.size - source.binary_size for source in sources],
        binary=sum(source.size if source.is_binary else source.binary_size for source in sources),
    )
