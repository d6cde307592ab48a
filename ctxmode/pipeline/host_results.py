"""Storing a large result of one of the host's tools, and writing its digest."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ctxmode.base.errors import StoreError
from ctxmode.formats.kinds import TextKind
from ctxmode.hosts.payloads import GEMINI, Event
from ctxmode.hosts.replies import Response
from ctxmode.hosts.tooluse import FETCH, SHELL, ToolUse, text_in
from ctxmode.pipeline.present import note_fixes, summarise
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.files import read_file, store_stream
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import FILE, RUN, Source
from ctxmode.stats.ledger import Usage
from ctxmode.text.measure import size

BUDGET_BYTES = 4096
# More would outlast the hook's timeout. The host's own preview and file then stand.
MAX_SPILL_BYTES = 100_000_000
_READS_A_FILE = re.compile(r"(?:read|get|view|open)_?(?:\w+_)?(?:files?(?:_contents?|_text\w*)?|diff)$|diff", re.I)


class _Quietly(NamedTuple):
    workspace: Stores

    def report(self, message: str, done: int = 0, total: int | None = None) -> None:
        """A hook has nobody to tell."""


def replacement(stores: Stores, event: Event, tool: ToolUse) -> tuple[Response, str]:
    """With the handle of what was stored. Both are empty if the result must stay as it is."""
    is_exact = tool.kind != SHELL and (_READS_A_FILE.search(tool.name) or tool.output.startswith("diff --git "))
    if is_exact or (tool.spill and Path(tool.spill).stat().st_size > MAX_SPILL_BYTES):
        return Response(), ""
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
    _count(stores, event, tool, source, text)
    return Response(replacement=text, replacement_file=_for_gemini(event, source.handle, text)), source.handle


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


def _for_gemini(event: Event, handle: str, text: str) -> str:
    """Gemini shows a hook's own text as an error, but can read a file of its temporary folder in a tool's place."""
    chats = Path(event.transcript).parent
    if event.host != GEMINI or chats.name != "chats" or not chats.is_dir():
        return ""
    file = chats.parent / f"ctxmode-{handle}.txt"
    file.write_text(text, encoding="utf-8")
    return str(file)
