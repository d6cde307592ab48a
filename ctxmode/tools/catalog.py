"""The tools and the instructions of each toolset. Every turn of every chat pays for their words."""

import json
from collections.abc import Sequence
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
INSTRUCTIONS = {
    "core": 'ctxmode ("Context Mode") stores output whole and returns what answers, with a handle for ctx_get: never '
    "rerun to see more. Use your own tools for short commands and files to edit. Times are in ms, budget in bytes. "
    '"ctx stats", "ctx doctor": call that tool and show its reply.',
    "notes": "After a summary of this chat, or if it got no ctxmode brief, call get_recent_context.",
    "graph": "Look up people, systems and decisions with search_nodes, and record lasting facts in the graph.",
    "conversations": "For code from another repository or window, call get_related_context with its names first.",
    "users": "Call GetMemories once per conversation, and SaveMemory for lasting facts about the user.",
}


def instructions_for(toolsets: Sequence[str]) -> str:
    """Return what a server with these toolsets tells its model."""
    return "\n".join(INSTRUCTIONS[name] for name in dict.fromkeys(toolsets))


def listing_of(tools: Sequence[Tool[Any]]) -> str:
    """Return the tool list as a model is given it. The annotations are only for the host."""
    told = [{"name": tool.name, "description": tool.description, "inputSchema": tool.schema()} for tool in tools]
    return json.dumps(told, separators=(",", ":"), ensure_ascii=False)


def find(tools: list[Tool[Any]], name: str) -> Tool[Any]:
    """Return the tool of this name, or raise BadInput with the names that there are."""
    for tool in tools:
        if tool.name == name:
            return tool
    raise BadInput(f"No tool {one_line(name, 60)}. Use one of: {', '.join(tool.name for tool in tools)}.")
