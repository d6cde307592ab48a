"""The list of tools, and the one way that the server and the command line call them."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ctxmode.base.errors import BadInput, CtxError
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.text.measure import clip, one_line, size
from ctxmode.tools import batch, doctor, execute, fetch, get, index, purge, search, stats
from ctxmode.tools.memory import conversations, graph, notes, users
from ctxmode.tools.tool import MAX_BUDGET, MIN_BUDGET, Tool

log = logging.getLogger(__name__)

TOOLSETS: dict[str, list[Tool[Any]]] = {
    "core": [
        execute.EXECUTE,
        execute.EXECUTE_FILE,
        batch.BATCH_EXECUTE,
        index.INDEX,
        fetch.FETCH_AND_INDEX,
        search.SEARCH,
        get.GET,
        stats.STATS,
        doctor.DOCTOR,
        purge.PURGE,
    ],
    "notes": notes.TOOLS,
    "graph": graph.TOOLS,
    "conversations": conversations.TOOLS,
    "users": users.TOOLS,
}


def invoke(call: Call, tool: Tool[Any], given: Mapping[str, Any]) -> Reply:
    """Validate and call. Whatever happens, the result is a reply within the budget."""
    try:
        with call.workspace.working():
            reply = tool.function(call, tool.parse(given))
    except CtxError as error:
        reply = Reply(str(error), is_error=True)
    except Exception as error:
        log.exception("%s failed", tool.name)
        cause = one_line(f"{type(error).__name__}: {error}", 500)
        reply = Reply(f"{tool.name} hit an internal error: {cause}. Run ctx doctor, and report it.", is_error=True)
    if reply.is_final or reply.structured:
        news = "" if call.member else call.workspace.damage.take(reply.text, MAX_BUDGET)
        return replace(reply, aside=f"{reply.aside}\n{news}".strip()) if news else reply
    # Stored text is masked already. This is for errors that quote their input, and for older stores.
    text, budget = call.workspace.sources.masked(reply.text), _budget(given, tool.usual_budget)
    if not call.member and (news := call.workspace.damage.take(text, budget - size(text) - 1)):
        text += f"\n{news}"
    return replace(reply, text=text if size(text) <= budget else clip(text, budget))


def find(tools: list[Tool[Any]], name: str) -> Tool[Any]:
    for tool in tools:
        if tool.name == name:
            return tool
    raise BadInput(f"No tool {one_line(name, 60)}. Use one of: {', '.join(tool.name for tool in tools)}.")


def _budget(given: Mapping[str, Any], usual: int) -> int:
    """Read apart from validation, since it also bounds the reply that says that validation failed."""
    try:
        return min(max(int(float(given["budget"])), MIN_BUDGET), MAX_BUDGET)
    except (KeyError, TypeError, ValueError, OverflowError):
        return usual
