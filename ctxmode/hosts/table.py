"""Find the adapter for a payload. The payload decides, since hosts run each other's hook files."""

from importlib import import_module

from ctxmode.base.errors import BadInput
from ctxmode.hosts.adapter import HostAdapter, Payload
from ctxmode.hosts.event import Event
from ctxmode.hosts.tooluse import text_at

VSCODE, CLAUDE, COPILOT, CODEX, GEMINI, CURSOR = HOSTS = (
    "vscode", "claude-code", "copilot-cli", "codex", "gemini", "cursor"
)  # fmt: skip

_GEMINI_EVENTS = ("BeforeAgent", "BeforeTool", "AfterTool", "PreCompress", "AfterAgent")
_COPILOT_KEYS = ("tool_result", "initial_prompt", "stop_reason", "toolName")
_VSCODE_TOOLS = ("run_in_terminal", "fetch_webpage", "replace_string_in_file", "multi_replace_string_in_file")


def adapter_for(host: str, *, is_replay: bool = False) -> HostAdapter:
    """Return the `Adapter` of the module that is named after the host. A hook imports no other."""
    if host not in HOSTS:
        raise BadInput(f"no host {host!r}. Use one of: {', '.join(HOSTS)}")
    adapter: HostAdapter = import_module(f"ctxmode.hosts.{host.replace('-', '_')}").Adapter()
    adapter.is_replay = is_replay
    return adapter


def parse(named_host: str, named_event: str, payload: object) -> tuple[HostAdapter, Event]:
    """Read a payload with its host's adapter. The names from the hook's command count only where it says nothing."""
    if not isinstance(payload, dict):
        raise BadInput("the payload is not a JSON object")
    event_name = text_at(payload, "hook_event_name", "hookEventName") or named_event
    adapter = adapter_for(_host_of(payload, event_name, named_host))
    return adapter, adapter.parse(event_name, payload)


def _host_of(payload: Payload, event_name: str, named_host: str) -> str:
    transcript = text_at(payload, "transcript_path", "transcriptPath").replace("\\", "/")
    if "cursor_version" in payload or "conversation_id" in payload:
        return CURSOR
    if event_name in _GEMINI_EVENTS or "/.gemini/" in transcript:
        return GEMINI
    if "turn_id" in payload or "/rollout-" in transcript:
        return CODEX
    if "copilot-chat/" in transcript.lower() or text_at(payload, "tool_name") in _VSCODE_TOOLS:
        return VSCODE
    if any(key in payload for key in _COPILOT_KEYS) or transcript.endswith("/events.jsonl"):
        return COPILOT
    if "prompt_id" in payload or "/.claude/projects/" in transcript:
        return CLAUDE
    if "timestamp" in payload and named_host != GEMINI:
        is_copilots = not (transcript or "tool_use_id" in payload) or "custom_instructions" in payload
        return COPILOT if is_copilots else VSCODE
    return named_host
