"""Entering a call, or what a chat pays for having the tools, in the ledger."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxmode.base.errors import StoreError
from ctxmode.hosts.payloads import HOSTS as HOSTS_WITH_HOOKS
from ctxmode.pipeline.stores import Stores
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.sources.store import RUN, Source
from ctxmode.stats import subjects
from ctxmode.stats.baseline import baseline_of, client_named
from ctxmode.stats.ledger import Overhead, Usage
from ctxmode.text.measure import size

log = logging.getLogger(__name__)


def record(
    call: Call, tool: str, reply: Reply, sent: str, *, calls: int = 1, arguments: Mapping[str, Any] | None = None
) -> None:
    """`sent` is the text as it left. `calls` is 0 for a background run's output, which comes after its call."""
    returned = size(sent)
    usage = Usage(
        calls,
        sum(reply.processed) + reply.passed_in,
        sum(min(amount, call.workspace.host_cap) for amount in reply.processed),
        reply.binary,
        returned,
        _baseline(call, reply, returned) if calls else 0,  # No host shows a background run's output unasked.
    )
    try:
        call.workspace.ledger.record(
            call.session, tool, reply.handle, usage, _digested(reply), _followed(tool, reply, arguments or {})
        )
    except StoreError as error:
        log.warning("This call was not counted: %s", error)  # The reply matters more than its statistics.


def charge(stores: Stores, session: str, overhead: Overhead) -> None:
    try:
        stores.ledger.charge(session, overhead)
    except StoreError as error:
        log.warning("The tool list of this chat was not counted: %s", error)


def instruction_block_bytes(root: Path, client: str) -> int:
    """What `ctx init` put in the files that this host reads. For an unknown host, the most that any host reads."""
    from ctxmode.setup.table import HOSTS, Scope

    names = [host] if (host := client_named(client).host) else HOSTS_WITH_HOOKS
    scopes = (Scope(root), Scope(root, is_user=True))
    return max(sum(_block_bytes(scope.path(HOSTS[name].instructions)) for scope in scopes) for name in names)


def _block_bytes(path: Path | None) -> int:
    from ctxmode.setup.instructions import END, START

    try:
        content = path.read_bytes() if path and path.is_file() else b""
    except OSError as error:
        log.warning("The instruction block was not counted: %s", error)
        return 0
    block, end, _ = content.partition(START.encode())[2].partition(END.encode())
    return len(START) + len(block) + len(end) if end else 0


def _baseline(call: Call, reply: Reply, returned: int) -> int:
    """Only output, a file or a page that was asked for. Indexing, searching and recalling replace nothing."""
    host = baseline_of(call.client, call.workspace.settings.host_cap)
    if pages := reply.data.get("pages"):
        # As Markdown, which is how a host shows a page too.
        shown = host.shown({page["handle"]: page["bytes"] for page in pages if not page["cached"]}.values())
        return shown if host.shows_pages else min(shown, returned)
    # For code that read a file, this is what it printed: the host could have run the same code.
    return host.shown(source.size - source.binary_size for source in reply.sources if not source.is_binary)


def _digested(reply: Reply) -> dict[str, str]:
    pages = reply.data.get("pages", ())
    cut = subjects.cut_in(reply.text) if reply.sources or pages else ()
    digested = {source.handle: _subject(source) for source in reply.sources if source.handle in cut}
    return digested | {page["handle"]: subjects.PAGE_SUBJECT for page in pages if page["handle"] in cut}


def _subject(source: Source) -> str:
    if source.kind == RUN:
        return subjects.of_run(source.facts.get("language", "shell"), source.origin)
    return subjects.of_file(source.origin)


def _followed(tool: str, reply: Reply, arguments: Mapping[str, Any]) -> set[str]:
    if tool == "ctx_get" and reply.handle:
        return {reply.handle}
    if tool == "ctx_search" and isinstance(scope := arguments.get("source"), str) and scope and not reply.is_error:
        # The scope is a handle or a label. Only the hits tell which handles a label stands for.
        return {scope, *(hit["handle"] for hit in reply.data["hits"])}
    return set()
