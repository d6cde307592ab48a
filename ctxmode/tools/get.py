"""ctx_get."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ctxmode.base.errors import BadInput
from ctxmode.formats.kinds import TextKind
from ctxmode.formats.markdown import headings_in, sections_named
from ctxmode.pipeline.present import facts_of, fix_lines, headline, summarise
from ctxmode.pipeline.remembered import by_handle, top_line
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.sources.status import Status
from ctxmode.sources.store import RUN, Source
from ctxmode.text import ranges
from ctxmode.text.decode import plain
from ctxmode.text.lines import Passage, blanked, numbered
from ctxmode.text.measure import CUT, byte_count, clip, count, head, one_line, size, span
from ctxmode.text.ranges import Range
from ctxmode.tools.tool import WIDE_BUDGET, Arguments, Budget, Text, Tool, argument, budget_argument

MAX_CONTEXT_BYTES = 240


class GetArguments(Arguments):
    handle: Text = argument("A handle from an earlier reply, such as `r7`.", ...)
    lines: str | None = argument(
        "`730-760`, `730`, `730-`, `-40` (the last 40), or several with commas. `1@5000` starts inside a long line.",
        hint="730-760, or -40 for the end",
    )
    grep: str | None = argument(
        "A regular expression, or plain text. Case counts only if it has a capital. A colon marks each matching line.",
        hint="Regex",
    )
    section: str | None = argument("A Markdown heading, or a part of one. Its subsections come too.", hint="Heading")
    select: str | None = argument(
        "A JSON path (RFC 9535) into JSON or JSON Lines. `lines` and `grep` then apply to the values, one a line.",
        hint="JSON path",
    )
    budget: Budget = budget_argument(f"{WIDE_BUDGET:,}")


@dataclass(frozen=True, slots=True)
class View:
    """Numbered lines: a source's own, or the values that `select` picked from it."""

    total_lines: int
    read_from: Callable[[int], Iterable[Passage]]

    def read(self, wanted: Iterable[Range]) -> Iterator[Passage]:
        for part in wanted:
            yield from ranges.within(self.read_from(part.first), part)


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    offset: int
    text: str
    mark: str = " "

    @property
    def prefix(self) -> str:
        return ranges.position(self.line, self.offset) + self.mark + CUT * bool(self.offset)


def get(call: Call, args: GetArguments) -> Reply:
    budget = args.budget or WIDE_BUDGET
    if item := by_handle(call.workspace, args.handle):
        if args.select or args.section:
            raise BadInput(f"{item.handle} is plain text. Use lines or grep.")
        lines = item.text.split("\n")
        view = View(len(lines), lambda first: [Passage(first, "\n".join(lines[first - 1 :]))])
        text = _read(item.handle, view, TextKind.PROSE, args, top_line(item), budget)
        return Reply(text, {"handle": item.handle, "lines": len(lines), "bytes": size(item.text)}, handle=item.handle)
    source = call.workspace.sources.get(args.handle)
    top = headline(call.workspace, source, budget // 2)
    if source.complete and not source.searchable:
        top += " · replaced or excluded"
    if source.facts.get("background") and (fixes := fix_lines(call.workspace, [source], budget // 4)):
        top += f" · {fixes}"
    if source.is_binary and not (args.lines or args.grep):
        text = summarise(call, source, budget)
    elif not source.size:
        text = top
    else:
        view = _selected(call, source, args.select) if args.select else _whole(call, source)
        text = _read(source.handle, view, source.format, args, top, budget)
    return Reply(text, facts_of(source), handle=source.handle)


def _whole(call: Call, source: Source) -> View:
    def read_from(line: int) -> Iterator[Passage]:
        for passage in call.workspace.sources.passages(source, line):
            call.report(f"reading {source.handle}", passage.first_line, source.lines)
            yield passage

    return View(source.lines, read_from)


def _read(handle: str, view: View, form: TextKind, args: GetArguments, top: str, budget: int) -> str:
    wanted = ranges.parse(args.lines, view.total_lines) if args.lines else [Range(1, view.total_lines)]
    if not wanted:  # No error: it is how a background run is polled.
        return f"{top}\nNo such lines: the last is {view.total_lines}."
    if args.select:
        top += f" · {count(view.total_lines, 'value')}"
    if args.section:
        wanted, remark = _section(view, handle, form, args.section, wanted)
        top += remark
    rows: Iterable[Row] = (Row(line, offset, text) for line, text, offset in numbered(view.read(wanted)))
    if args.grep:
        verdict, rows = _grep(view, wanted, args.grep, budget)
        top += f" · {verdict}"
    same = " and ".join(name for name in ("select", "grep") if getattr(args, name))

    def footer(line: int, offset: int) -> str:
        return f'More: ctx_get {handle} lines "{ranges.rest(wanted, line, offset)}"' + (same and f", same {same}")

    return "\n".join([top, *_fill(rows, budget - size(top), footer)])


def _fill(rows: Iterable[Row], room: int, footer: Callable[[int, int], str]) -> list[str]:
    """As many rows as fit. If some are left, the last ones make way for the address of the rest."""
    taken: list[Row] = []
    for row in rows:
        taken.append(row)
        room -= size(row.prefix) + size(row.text) + 1
        if room < 0:
            break
    else:
        return [row.prefix + row.text for row in taken]
    while True:
        row = taken.pop()
        room += size(row.prefix) + size(row.text) + 1
        if not taken or room > size(footer(row.line, row.offset)):
            break
    if taken:
        return [*(row.prefix + row.text for row in taken), footer(row.line, row.offset)]
    room -= size(row.prefix + CUT + footer(row.line, row.offset + len(row.text))) + 2
    part = head(row.text, room) or row.text[:1]
    return [row.prefix + part + CUT, footer(row.line, row.offset + len(part))]


def _selected(call: Call, source: Source, path: str) -> View:
    from ctxmode.query.select import MAX_JSON_BYTES, select

    if source.size > MAX_JSON_BYTES:
        raise BadInput(f"select reads up to {byte_count(MAX_JSON_BYTES)}, and {source.handle} is larger. Use grep.")
    text = plain(call.workspace.sources.read(source))
    stderr = Status.load(source.facts).stderr_spans if source.kind == RUN else ()
    if stderr:  # A warning is no part of the JSON, unless all of it went there.
        stdout = blanked(Passage(1, text), stderr).text
        text = stdout if stdout.strip() else text
    values = select(text, path)
    return View(len(values), lambda first: (Passage(n, values[n - 1]) for n in range(first, len(values) + 1)))


def _section(view: View, handle: str, form: TextKind, name: str, wanted: list[Range]) -> tuple[list[Range], str]:
    """The wanted lines that lie in the section, and a remark if others have the same name."""
    found = [] if form is TextKind.CODE else headings_in(view.read_from(1))
    if not found:
        raise BadInput(f"{handle} has no Markdown headings. Use lines or grep.")
    fitting = sections_named(found, name, view.total_lines)
    if not fitting:
        titles = clip(" | ".join(heading.title for heading in found), 1000)
        raise BadInput(f'{handle} has no section "{one_line(name, 80)}". Its headings: {titles}')
    for first, last in fitting:
        overlapping = [part for part in wanted if part.first <= last and part.last >= first]
        if overlapping:
            others = ", ".join(span(*other) for other in fitting if other[0] != first)
            inside = [Range(max(a, first), min(z, last), offset * (a >= first)) for a, z, offset in overlapping]
            return inside, others and f" · also at {clip(others, 40)}"
    raise BadInput(f"That section is lines {span(*fitting[0])}, outside the lines asked for. Leave lines out.")


def _grep(view: View, wanted: list[Range], pattern: str, budget: int) -> tuple[str, list[Row]]:
    from ctxmode.query.grep import grep, readings

    for reading, remark in readings(pattern):  # noqa: B007
        matches = grep(view.read(wanted), reading, budget)
        if matches.total:
            break
    verdict = count(matches.total, "match", "matches") + remark * bool(matches.total)
    rows = [Row(match.line, match.offset, match.text + CUT * match.is_cut, ":") for match in matches.first]
    # The fewer the matches, the more the model wants to see around each.
    reach = 5 if matches.total <= 3 else 2 if matches.total <= 20 else 1
    matched = {row.line for row in rows}
    near = sorted({line + step for line in matched for step in range(-reach, reach + 1)} - matched)
    near = [line for line in near if any(part.first <= line <= part.last for part in wanted)]
    return verdict, sorted([*rows, *_context(view, near)], key=lambda row: (row.line, row.offset))


def _context(view: View, lines: list[int]) -> Iterator[Row]:
    waiting = lines[::-1]
    while waiting:
        before = len(waiting)
        for first_line, text, offset in view.read_from(waiting[-1]):
            held = text.split("\n")
            while waiting and (index := waiting[-1] - first_line) < len(held):
                yield Row(waiting.pop(), 0, clip(held[index], MAX_CONTEXT_BYTES))
            if not waiting or (len(waiting) < before and not offset):
                break  # Seek to the next one, which may be far away.
        else:
            return


GET = Tool(
    "ctx_get",
    "Read exact lines of a stored output, file or page by handle, in place of running it again. Also shows a "
    "background run's state.",
    GetArguments,
    get,
    "reads",
)
