"""Storing a large result of one of the host's tools, and writing its digest."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ctxmode.base.errors import StoreError
from ctxmode.formats.kinds import TextKind
from ctxmode.hosts.payloads import Event
from ctxmode.hosts.tooluse import FETCH, SHELL, ToolUse, text_in
from ctxmode.pipeline.present import note_fixes, summarise
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.files import read_file, store_stream
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import FILE, RUN, Source
from ctxmode.stats.ledger import Usage
from ctxmode.text.measure import size

BUDGET_BYTES = 4096


class _Quietly(NamedTuple):
    workspace: Stores

    def report(self, message: str, done: int = 0, total: int | None = None) -> None:
        """A hook has nobody to tell."""


class Reduced(NamedTuple):
    """The digest of a result of one of the host's tools."""

    text: str
    handle: str
    account: Callable[[], None]
    """Enters the saving in the ledger. Call it only once the host has been given `text`."""


def reduce_result(stores: Stores, event: Event, tool: ToolUse) -> Reduced:
    """Store the result, and return its digest."""
    sources = stores.sources
    if tool.kind == SHELL:
        facts = {"language": "shell", "cwd": sources.masked(event.cwd), "by_host": True}
        facts |= asdict(Status(State.EXITED, tool.exit_code, seconds=None))
        source = store_stream(
            sources, _content(tool), RUN, sources.masked(tool.command), TextKind.LOG, event.session, **facts
        )
        source = note_fixes(stores, source)
    else:
        form = TextKind.MARKDOWN if tool.kind == FETCH else TextKind.PROSE
        notices = ["untrusted web content"] if tool.kind == FETCH else []
        source = store_stream(sources, _content(tool), FILE, "", form, event.session, notices=notices, by_host=True)
        with sources.write() as writer:
            writer.label(sources.masked(tool.urls[0] if tool.kind == FETCH and tool.urls else tool.name), [source])
        source = sources.get(source.handle)
    intent = tool.input.get("prompt") or tool.input.get("query") if tool.kind == FETCH else ""
    text = summarise(_Quietly(stores), source, BUDGET_BYTES, intent if isinstance(intent, str) else "")
    return Reduced(text, source.handle, partial(_count, stores, event, tool, source, text))


def _count(stores: Stores, event: Event, tool: ToolUse, source: Source, text: str) -> None:
    from ctxmode.stats import subjects
    from ctxmode.stats.baseline import baseline_of

    host = baseline_of(event.host, stores.settings.host_cap)
    within_cap = min(size(stores.sources.masked(tool.output)), host.cap)
    # Of a result that it spilled, Claude Code gives a hook far more than it gives the model.
    shown = min(within_cap, host.beyond_cap) if tool.spill else within_cap
    usage = Usage(1, source.size - source.binary_size, within_cap, source.binary_size, size(text), shown)
    if tool.kind == SHELL:
        subject = subjects.of_run("shell", source.origin)
    else:
        subject = subjects.PAGE_SUBJECT if tool.kind == FETCH else subjects.of_tool(stores.sources.masked(tool.name))
    digested = {source.handle: subject} if source.handle in subjects.cut_in(text) else {}
    try:
        stores.ledger.record(event.session, f"host {tool.kind}", source.handle, usage, digested)
    except StoreError as error:
        from ctxmode.hosts.trace import note_fault

        note_fault(f"A digest was not counted: {error}")  # The digest matters more than its statistics.


def _content(tool: ToolUse) -> Iterable[bytes]:
    if not tool.spill:
        return [tool.output.encode(errors="replace")]
    if tool.kind != SHELL and tool.spill.endswith(".json"):  # Claude Code keeps a result's blocks as JSON.
        blocks = json.loads(Path(tool.spill).read_bytes())
        if isinstance(blocks, list) and all(isinstance(block, dict) and "text" in block for block in blocks):
            return [text_in(blocks).encode(errors="replace")]
    return read_file(Path(tool.spill))
