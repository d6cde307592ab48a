"""ctx_get."""

from ctxmode.base.errors import BadInput
from ctxmode.memory.items import Item
from ctxmode.pipeline.excerpts import excerpt
from ctxmode.pipeline.headlines import as_data
from ctxmode.pipeline.remembered import by_handle, top_line
from ctxmode.pipeline.shown import Request
from ctxmode.query.view import Selection, View, read_page
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.text.measure import size
from ctxmode.tools.tool import A_PAGE, Arguments, Budget, Text, Tool, argument, budget_argument

MAX_CONTEXT_LINES = 200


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
    context: int | None = argument(
        "Lines to show on each side of a `grep` match. Default: 5 for up to 3 matches, 2 for up to 20, else 1.",
        ge=0,
        le=MAX_CONTEXT_LINES,
    )
    section: str | None = argument("A Markdown heading, or a part of one. Its subsections come too.", hint="Heading")
    select: str | None = argument(
        "A JSON path (RFC 9535) into JSON or JSON Lines. `lines` and `grep` then apply to the values, one a line.",
        hint="JSON path",
    )
    budget: Budget = budget_argument(A_PAGE)


def get(call: Call, args: GetArguments) -> Reply:
    """Show the selected lines of a source, a memory or an event."""
    request = call.request(args.budget or call.page_bytes)
    selection = Selection(args.lines, args.grep, args.section, args.select, args.context)
    if item := by_handle(call.stores, args.handle):
        return _remembered(item, selection, request)
    source = call.stores.sources.get(args.handle)
    shown = excerpt(call.stores, source, selection, request)
    return Reply(shown.text, as_data(source), handle=source.handle, followed=[source.handle])


def _remembered(item: Item, selection: Selection, request: Request) -> Reply:
    if selection.select or selection.section:
        raise BadInput(f"{item.handle} is plain text. Use lines or grep.")
    lines = item.text.split("\n")
    page = read_page(View.of_lines(item.handle, lines), selection, top_line(item), request.budget_bytes, request.hints)
    return Reply(page.text, {"handle": item.handle, "lines": len(lines), "bytes": size(item.text)}, handle=item.handle)


GET = Tool(
    "ctx_get",
    "Read exact lines of a stored output, file or page by handle, in place of running it again. Also shows a "
    "background run's state.",
    GetArguments,
    get,
    "reads",
)
