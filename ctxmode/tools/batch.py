"""ctx_batch_execute."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import model_validator

from ctxmode.base.errors import StoreError
from ctxmode.db.terms import terms
from ctxmode.pipeline.present import NOT_KEPT, fix_lines, headline, summarise, verbatim
from ctxmode.search.index import Scope
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply, about
from ctxmode.session.running import DEFAULT_TIMEOUT_MS, Order, Run, reply_to
from ctxmode.sources.held import HELD_BYTES
from ctxmode.sources.status import Status
from ctxmode.sources.store import Source
from ctxmode.text.measure import clip, count, leading, share, size
from ctxmode.tools.execute import Timeout, await_run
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

MAX_CONCURRENCY = 16
# The reply does not wait for more than this to be indexed. Larger output is digested with the queries as its intent.
MAX_SEARCHED_BYTES = 8_000_000
# With queries, output this small is still shown whole: that is cheaper than asking for it.
SHOWN_ANYWAY_BYTES = 300


class Command(Arguments):
    label: str | None = None
    command: Text

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return {"command": given} if isinstance(given, str) else given


class BatchArguments(Arguments):
    commands: Records[Command] = argument("Shell commands. One that fails does not stop the rest.", ..., min_length=1)
    queries: ListOf[Text] = argument("Search the outputs, and reply with the matches and any failures.", [])
    concurrency: int = argument("How many run at once. Default: 1, in order.", 1, ge=1, le=MAX_CONCURRENCY)
    timeout: Timeout = argument(f"Milliseconds for each command. Default: {DEFAULT_TIMEOUT_MS:,}.")
    cwd: str | None = argument("The working directory. Default: the project root.")
    budget: Budget = budget_argument(f"{WIDE_BUDGET:,}, or {DEFAULT_BUDGET:,} for one command and one query")


def batch_execute(call: Call, args: BatchArguments) -> Reply:
    cwd = call.workspace.resolve_folder(args.cwd)
    for query in args.queries:
        terms(query)  # Refuse a bad query before anything has run.
    for command in args.commands:
        call.workspace.guard.check_code("shell", command.command, cwd)

    def run(command: Command) -> Run:
        call.check()
        timeout_ms, held_bytes = args.timeout or DEFAULT_TIMEOUT_MS, HELD_BYTES // len(args.commands)
        order = Order("shell", command.command, cwd, timeout_ms, command.label or "", held_bytes=held_bytes)
        return await_run(call, Run(call, order))

    with ThreadPoolExecutor(args.concurrency) as pool:
        runs = list(pool.map(run, args.commands))
    for earlier in runs:
        earlier.confirm()  # The store may have been set aside or swept while the others ran.
    return reply_to(runs, lambda sources: _reply(call, args, sources))


def _reply(call: Call, args: BatchArguments, sources: list[Source]) -> Reply:
    labels = [call.workspace.sources.masked(command.label or command.command) for command in args.commands]
    budget = args.budget or (WIDE_BUDGET if len(sources) > 1 or len(args.queries) > 1 else DEFAULT_BUDGET)
    searched = [source for source in sources if args.queries and source.handle and source.size <= MAX_SEARCHED_BYTES]
    fixes = fix_lines(call.workspace, sources, budget // 2)
    text = _outputs(call, sources, labels, searched, budget - size(fixes) - bool(fixes), " ".join(args.queries))
    text += fixes and f"\n{fixes}"
    if searched and budget - size(text) > MIN_BUDGET // 2:
        question = Question(args.queries, Scope([source.id for source in searched]))
        room = budget - size(text) - 2
        try:
            text += "\n\n" + answer(call, question, room).text
        except StoreError as error:
            notice = clip(f"The outputs could not be searched: {error}", budget // 4)
            digests = _outputs(call, sources, labels, [], budget - size(notice) - 1, " ".join(args.queries))
            text = f"{digests}\n{notice}"
    return about(text, *sources)


def _outputs(
    call: Call, sources: list[Source], labels: list[str], searched: list[Source], budget: int, intent: str
) -> str:
    """Every status first. What is left is shared out, so that one large output cannot crowd out the others."""
    workspace = call.workspace
    tops = [headline(workspace, source, MIN_BUDGET, label=label) for source, label in zip(sources, labels, strict=True)]
    spare = budget - size("\n".join(tops))
    if spare < 0:
        return _statuses(sources, budget)
    needs = [
        0
        if source in searched and source.size > SHOWN_ANYWAY_BYTES and not Status.load(source.facts).failed
        else source.size + MIN_BUDGET * source.is_binary
        for source in sources
    ]
    needs = [
        need + 3 * size("\n".join(source.facts.get("notices", ()))) for need, source in zip(needs, sources, strict=True)
    ]
    extras = share(needs, spare // 2 if searched else spare)
    parts = []
    for source, label, top, extra in zip(sources, labels, tops, extras, strict=True):
        room = size(top) + extra
        if extra >= MIN_BUDGET // 2:
            parts.append(summarise(call, source, room, intent, label, with_fixes=False))
        else:
            parts.append(verbatim(workspace, source, room, label) or top)
    return "\n".join(parts)


def _statuses(sources: list[Source], budget: int) -> str:
    """For a budget too small for a line each: handles by status, failures first."""
    groups: dict[str, list[str]] = {}
    for source in sorted(sources, key=lambda source: not Status.load(source.facts).failed):
        groups.setdefault(Status.load(source.facts).ending(), []).append(source.handle or NOT_KEPT)
    rows = [f"{' '.join(handles)} {ending}" for ending, handles in groups.items()]
    numbers = [source.number for source in sources if source.handle]
    rest = f"ctx_get r{min(numbers)} to r{max(numbers)}" if numbers else "it could not be kept"
    footer = f"No room for the output of {count(len(sources), 'command')}: {rest}"
    return "\n".join([*leading(rows, budget - size(footer)), footer])


BATCH_EXECUTE = Tool(
    "ctx_batch_execute",
    "Run several shell commands in one call. Each gets its status, digest and handle. With queries, returns the "
    "matching passages.",
    BatchArguments,
    batch_execute,
    "destroys",
    open_world=True,
)
