"""The list of tools, by toolset."""

from typing import Any

from ctxmode.base.errors import BadInput
from ctxmode.text.measure import one_line
from ctxmode.tools import batch, doctor, execute, fetch, get, index, purge, search, stats
from ctxmode.tools.memory import conversations, graph, notes, users
from ctxmode.tools.tool import Tool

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


def find(tools: list[Tool[Any]], name: str) -> Tool[Any]:
    """Return the tool of this name, or raise BadInput with the names that there are."""
    for tool in tools:
        if tool.name == name:
            return tool
    raise BadInput(f"No tool {one_line(name, 60)}. Use one of: {', '.join(tool.name for tool in tools)}.")
