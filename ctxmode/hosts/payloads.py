"""One kind of event from any host's payload. The payload decides the host, as hosts run each other's hook files."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxmode.base.errors import BadInput
from ctxmode.hosts.tooluse import VSCODE_TOOLS, ToolUse, text_at, tool_use
from ctxmode.text.decode import printable

VSCODE, CLAUDE, COPILOT, CODEX, GEMINI, CURSOR = HOSTS = (
    "vscode", "claude-code", "copilot-cli", "codex", "gemini", "cursor"
)  # fmt: skip
START, PROMPT, BEFORE, AFTER, COMPACT, STOP, END = "start", "prompt", "before", "after", "compact", "stop", "end"

_PHASES = {
    START: "sessionstart",
    PROMPT: "userpromptsubmit userpromptsubmitted beforeagent beforesubmitprompt",
    BEFORE: "pretooluse beforetool",
    AFTER: "posttooluse posttoolusefailure aftertool afterfileedit",
    COMPACT: "precompact precompress",
    STOP: "stop agentstop afteragent afteragentresponse",
    END: "sessionend",
}
_GEMINI_EVENTS = ("BeforeAgent", "BeforeTool", "AfterTool", "PreCompress", "AfterAgent")
_COPILOT_KEYS = ("tool_result", "initial_prompt", "stop_reason", "toolName")
# The payload's own folder follows the agent's `cd`, or is the launch folder.
_PROJECT_VARIABLES = {CLAUDE: "CLAUDE_PROJECT_DIR", COPILOT: "COPILOT_PROJECT_DIR", GEMINI: "GEMINI_PROJECT_DIR"}
_ADDED_BY_HOST = r"<(hook_context|system[-_]reminder|ide_\w+|task-notification|current_datetime)>.*?</\1>"


class Event(NamedTuple):
    host: str
    name: str
    """The host's own name for it."""
    phase: str
    """Empty for an event that ctxmode has no use for."""
    session: str
    cwd: str
    workspace: str
    id: str
    """The same only when one event is delivered twice. Empty if the host gives nothing of the kind."""
    text: str
    """The prompt, or the final answer."""
    cause: str
    """Why a session starts, or is compacted."""
    transcript: str
    tool: ToolUse | None
    is_subagent: bool


def parse(named_host: str, named_event: str, data: bytes) -> Event:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the payload is not JSON: {error}") from error
    if not isinstance(payload, dict):
        raise BadInput("the payload is not a JSON object")
    name = text_at(payload, "hook_event_name", "hookEventName") or named_event
    phase = next((phase for phase, names in _PHASES.items() if name.lower() in names.split()), "")
    transcript = text_at(payload, "transcript_path", "transcriptPath")
    host = _host(named_host, name, transcript.replace("\\", "/"), payload)
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    root = re.sub(r"^/(?=[A-Za-z]:)", "", root) if root else os.environ.get(_PROJECT_VARIABLES.get(host, ""), "")
    cwd = text_at(payload, "cwd") or root
    if not _is_path(cwd) or not _is_path(root):
        raise BadInput("the payload's folder is not a path")
    text = text_at(payload, "prompt") if phase == PROMPT else ""
    if phase == STOP:
        text = text_at(payload, "last_assistant_message", "prompt_response", "text")
    call = text_at(payload, "tool_use_id")
    turn = text_at(payload, "prompt_id", "turn_id", "generation_id") if phase in (PROMPT, STOP) else ""
    return Event(
        host,
        name,
        phase,
        printable(text_at(payload, "conversation_id", "session_id", "sessionId")[:200]) or f"{host}-unnamed",
        cwd,
        root or cwd,
        call or turn or str(payload.get("timestamp", "")),
        (re.sub(_ADDED_BY_HOST, "", text, flags=re.S) if "</" in text else text).strip(),
        text_at(payload, "source", "trigger"),
        transcript,
        tool_use(host, name, payload) if phase in (BEFORE, AFTER) else None,
        bool(payload.get("agent_id")),
    )


def _is_path(text: str) -> bool:
    return "\0" not in text and printable(text) == text and max(map(len, re.split(r"[/\\]", text))) < 256


def _host(named: str, event: str, transcript: str, payload: Mapping[str, Any]) -> str:
    if "cursor_version" in payload or "conversation_id" in payload:
        return CURSOR
    if event in _GEMINI_EVENTS or "/.gemini/" in transcript:
        return GEMINI
    if "turn_id" in payload or "/rollout-" in transcript:
        return CODEX
    if "copilot-chat/" in transcript.lower() or text_at(payload, "tool_name") in VSCODE_TOOLS:
        return VSCODE
    if any(key in payload for key in _COPILOT_KEYS) or transcript.endswith("/events.jsonl"):
        return COPILOT
    if "prompt_id" in payload or "/.claude/projects/" in transcript:
        return CLAUDE
    if "timestamp" in payload and named != GEMINI:
        is_copilots = not (transcript or "tool_use_id" in payload) or "custom_instructions" in payload
        return COPILOT if is_copilots else VSCODE
    if named not in HOSTS:
        raise BadInput(f"no host {named!r}. Use one of: {', '.join(HOSTS)}")
    return named
