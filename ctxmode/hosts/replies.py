"""What each host lets a hook do, and how it is told. Nothing here can allow a call or change one."""

from typing import Any, NamedTuple

from ctxmode.hosts.payloads import (
    AFTER,
    BEFORE,
    CLAUDE,
    CODEX,
    COPILOT,
    CURSOR,
    GEMINI,
    PROMPT,
    START,
    VSCODE,
    Event,
)
from ctxmode.hosts.tooluse import FETCH, MCP, SHELL


class Abilities(NamedTuple):
    speaks_at: tuple[str, ...]
    """When context can be added."""
    replaces: tuple[str, ...]
    """The kinds of tool whose result can be replaced, with its status."""
    restarts: bool = False
    """Whether the session's start fires again after compaction."""


ABILITIES = {
    VSCODE: Abilities((START, PROMPT, BEFORE, AFTER), ()),
    CLAUDE: Abilities((START, PROMPT, BEFORE, AFTER), (SHELL, FETCH, MCP), restarts=True),
    COPILOT: Abilities((START, PROMPT, BEFORE, AFTER), (SHELL, FETCH, MCP)),
    CODEX: Abilities((START, PROMPT, BEFORE, AFTER), (MCP,), restarts=True),
    GEMINI: Abilities((START, PROMPT, AFTER), (SHELL, FETCH, MCP)),
    CURSOR: Abilities((START, AFTER), (MCP,)),
}


class Response(NamedTuple):
    context: str = ""
    denial: str = ""
    replacement: str = ""
    replacement_file: str = ""
    """The same text in a file that the host's own tool may read."""


def can_speak(event: Event) -> bool:
    is_mute = event.name == "afterFileEdit" or (event.host in (CURSOR, COPILOT) and _is_failure(event))
    return event.phase in ABILITIES[event.host].speaks_at and not is_mute


def can_replace(event: Event) -> bool:
    tool = event.tool
    if not tool or tool.kind not in ABILITIES[event.host].replaces or _is_failure(event):
        return False
    if tool.kind == SHELL:
        return tool.exit_code is not None
    return not tool.failed and (event.host in (CLAUDE, CURSOR) or not _other_blocks(tool.response))


def render(event: Event, response: Response) -> dict[str, Any]:
    top: dict[str, Any] = {}
    nested: dict[str, Any] = {}
    if response.context and event.host == CURSOR:
        top["additional_context"] = response.context
    elif response.context:
        nested["additionalContext"] = response.context
        if event.host in (VSCODE, COPILOT):  # They share a file, and their payloads can be the same.
            top["additionalContext"] = response.context
    if response.denial and event.host == CURSOR:
        top |= {"permission": "deny", "agent_message": response.denial}
    elif response.denial and event.host == GEMINI:
        top |= {"decision": "deny", "reason": response.denial}
    elif response.denial:
        nested |= {"permissionDecision": "deny", "permissionDecisionReason": response.denial}
    if response.replacement:
        _replace(event, response, top, nested)
    return top | ({"hookSpecificOutput": {"hookEventName": event.name, **nested}} if nested else {})


def _replace(event: Event, response: Response, top: dict[str, Any], nested: dict[str, Any]) -> None:
    assert event.tool
    text, old = response.replacement, event.tool.response
    blocks = [{"type": "text", "text": text}, *_other_blocks(old)]
    if event.host == COPILOT:
        top["modifiedResult"] = {"resultType": "success", "textResultForLlm": text}
    elif event.host == CODEX:
        top |= {"continue": False, "stopReason": text}
    elif event.host == CURSOR:
        top["updated_mcp_tool_output"] = {"content": blocks}
    elif event.host == GEMINI and response.replacement_file:
        nested["tailToolCallRequest"] = {"name": "read_file", "args": {"file_path": response.replacement_file}}
    elif event.host == GEMINI:  # It arrives as an error, and its first line gives the real status.
        top |= {"decision": "deny", "reason": text}
    elif event.tool.kind == MCP or not isinstance(old, dict):
        nested["updatedToolOutput"] = blocks if isinstance(old, list) else text
    else:
        kept = {key: value for key, value in old.items() if not key.startswith("persistedOutput")}
        nested["updatedToolOutput"] = kept | ({"stdout": text, "stderr": ""} if "stdout" in old else {"result": text})


def _is_failure(event: Event) -> bool:
    return event.name.lower().endswith("failure")


def _other_blocks(response: Any) -> list[Any]:
    """Images and the like, which a digest cannot stand for."""
    blocks = response.get("content", response.get("llmContent")) if isinstance(response, dict) else response
    return (
        [block for block in blocks if isinstance(block, dict) and "text" not in block]
        if isinstance(blocks, list)
        else []
    )
