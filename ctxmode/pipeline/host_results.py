"""Store a large result of one of the host's tools, and digest it."""

import json
from collections.abc import Iterable
from pathlib import Path

from ctxmode.formats.spec import TextKind
from ctxmode.hosts.event import Event
from ctxmode.hosts.tooluse import FETCH, MCP, SHELL, ToolUse, text_at, text_in
from ctxmode.pipeline.account import digested_subjects
from ctxmode.pipeline.compare import remember_failures
from ctxmode.pipeline.fixes import note_fixes
from ctxmode.pipeline.ingest import Incoming, ingest
from ctxmode.pipeline.present import present
from ctxmode.pipeline.printed import with_text_of_document
from ctxmode.pipeline.shown import DIGEST_BYTES, Request, Shown
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.details import RunDetails, ToolResultDetails
from ctxmode.sources.files import read_file
from ctxmode.sources.status import State, Status
from ctxmode.stats import subjects
from ctxmode.stats.baseline import baseline_of, client_named
from ctxmode.stats.ledger import Usage
from ctxmode.text.measure import size


def reduce_result(stores: Stores, event: Event, tool: ToolUse) -> Shown:
    """Store the result and return its digest. Call `account_for_result` once the host has been given that."""
    source = ingest(stores, _incoming(event, tool))
    if tool.kind == SHELL:
        source = with_text_of_document(stores, note_fixes(stores, source))
    intent = text_at(tool.input, "prompt", "query") if tool.kind == FETCH else ""
    extra_page_bytes = client_named(event.host).page - DIGEST_BYTES
    return present(stores, source, Request(DIGEST_BYTES, intent, extra_page_bytes=extra_page_bytes))


def account_for_result(stores: Stores, event: Event, tool: ToolUse, shown: Shown) -> None:
    """Enter a digest that the host was given in the ledger."""
    source = shown.source
    remember_failures(stores, source, shown.failures)
    host = baseline_of(event.host, stores.settings.host_cap)
    within_cap = min(size(stores.sources.masked(tool.output)), host.cap)
    # Of a result that it spilled, Claude Code gives a hook far more than it gives the model.
    baseline = min(within_cap, host.beyond_cap) if tool.spill else within_cap
    usage = Usage(1, source.size - source.binary_size, within_cap, source.binary_size, size(shown.text), baseline)
    digested = digested_subjects([shown])
    if tool.kind == MCP:
        digested = dict.fromkeys(digested, subjects.of_tool(stores.sources.masked(tool.name)))
    stores.ledger.record(event.chat_id, f"host {tool.kind}", source.handle, usage, digested)


def _incoming(event: Event, tool: ToolUse) -> Incoming:
    content = _content(tool)
    if tool.kind == SHELL:
        status = Status(State.EXITED, tool.exit_code, seconds=None)
        return Incoming(content, RunDetails("shell", event.cwd, status, by_host=True), event.chat_id, tool.command)
    if tool.kind == FETCH:
        label = tool.urls[0] if tool.urls else tool.name
        return Incoming(content, ToolResultDetails(is_from_web=True), event.chat_id, "", TextKind.MARKDOWN, label)
    return Incoming(content, ToolResultDetails(), event.chat_id, "", TextKind.PROSE, tool.name)


def _content(tool: ToolUse) -> Iterable[bytes]:
    """Return the whole result, which is in a file of the host's if the payload has only its start."""
    if not tool.spill:
        return [tool.output.encode(errors="replace")]
    if tool.kind != SHELL and tool.spill.endswith(".json"):  # Claude Code keeps a result's blocks as JSON.
        blocks = json.loads(Path(tool.spill).read_bytes())
        if isinstance(blocks, list) and all(isinstance(block, dict) and "text" in block for block in blocks):
            return [text_in(blocks).encode(errors="replace")]
    return read_file(Path(tool.spill))
