"""A call of one of the host's tools, and its result, in one shape for all hosts."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

SHELL, READ, EDIT, FETCH, PLAN, ASK, OURS, MCP, OTHER = "shell read edit fetch plan ask ours mcp other".split()
VSCODE_TOOLS = ("run_in_terminal", "fetch_webpage", "replace_string_in_file", "multi_replace_string_in_file")
_KINDS = {
    SHELL: "bash powershell shell run_in_terminal run_shell_command exec_command",
    READ: "read view read_file",
    EDIT: """edit multiedit write create notebookedit delete strreplace apply_patch replace write_file create_file
        replace_string_in_file multi_replace_string_in_file insert_edit_into_file edit_notebook_file""",
    FETCH: "webfetch web_fetch fetch_webpage",
    PLAN: "todowrite taskcreate taskupdate manage_todo_list write_todos update_plan update_todo todo_write sql",
    ASK: "askuserquestion ask_user askquestions vscode_askquestions request_user_input",
}
_OUR_TOOL = (
    r"(?:^|[_:-])(ctx_(?:execute(?:_file)?|batch_execute|index|fetch_and_index|search|get|stats|doctor|purge)"
    r"|save_memory|search_memory|get_recent_context|save_conversation|read_graph|search_nodes|open_nodes|GetMemories)$"
)
_RANGES = ("offset", "limit", "view_range", "start_line", "end_line", "startLine", "endLine")
_PATHS = ("file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file")
# A read of more lines than this is no look at one place.
MAX_RANGE_LINES = 1000


class ToolUse(NamedTuple):
    kind: str
    name: str
    """For our own tools, without the host's prefix."""
    input: Mapping[str, Any]
    response: Any = None
    """As the host sent it, since a replacement must have its shape."""
    output: str = ""
    spill: str = ""
    """The file that holds the output, when the payload has only its start."""
    exit_code: int | None = None
    failed: bool | None = None

    @property
    def command(self) -> str:
        return text_at(self.input, "command", "cmd")

    @property
    def is_background(self) -> bool:
        flags = ("run_in_background", "is_background", "isBackground", "detach")
        return any(map(self.input.get, flags)) or self.input.get("mode") == "async"

    @property
    def paths(self) -> list[str]:
        several = self.input.get("replacements")
        parts = [self.input, *(part for part in several if isinstance(part, dict))] if isinstance(several, list) else []
        patch = text_at(self.input, "command", "input", "patch") if self.kind == EDIT else ""
        patched = re.findall(r"^\*\*\* (?:\w+ File|Move to): (.+?)\s*$", patch, re.M) if patch else []
        return [path for part in parts or [self.input] if (path := text_at(part, *_PATHS))] + patched

    @property
    def urls(self) -> list[str]:
        listed = self.input.get("urls")
        named = [url for url in listed if isinstance(url, str)] if isinstance(listed, list) else []
        return named or re.findall(r"https?://[^\s\"<>]+", text_at(self.input, "url", "prompt"))

    @property
    def is_ranged(self) -> bool:
        given = {name: self.input[name] for name in _RANGES if self.input.get(name) is not None}
        span = given.get("view_range")
        first = given.get("startLine", given.get("start_line", 1))
        last = given.get("endLine", given.get("end_line", given.get("limit", -1)))
        if isinstance(span, list) and len(span) == 2:
            first, last = span
        if not isinstance(first, int) or not isinstance(last, int):
            return True
        return 0 <= last - first <= MAX_RANGE_LINES or (last < 0 and (first > 1 or "offset" in given))


def text_at(record: Any, *keys: str) -> str:
    """The first of these that is text."""
    values = (record.get(key) for key in keys) if isinstance(record, dict) else ()
    return next((value for value in values if isinstance(value, str) and value), "")


def text_in(content: Any, depth: int = 0) -> str:
    """The text of a string, a list of blocks, or a result that holds one."""
    if isinstance(content, str) or depth > 4:
        return content if isinstance(content, str) else ""
    if isinstance(content, list):
        return "\n".join(filter(None, (text_in(part, depth + 1) for part in content)))
    if not isinstance(content, dict):
        return ""
    if "stdout" in content or "stderr" in content:
        return "\n".join(filter(None, (text_at(content, "stdout").removesuffix("\n"), text_at(content, "stderr"))))
    keys = ("text", "text_result_for_llm", "textResultForLlm", "llmContent", "content", "result", "output")
    return next((text_in(content[key], depth + 1) for key in keys if key in content), "")


def tool_use(host: str, event: str, payload: Mapping[str, Any]) -> ToolUse:
    if event == "afterFileEdit":
        return ToolUse(EDIT, event, payload)
    name = text_at(payload, "tool_name", "toolName")
    given = _decoded(payload.get("tool_input", payload.get("toolArgs")))
    kind = next((kind for kind, names in _KINDS.items() if name.lower() in names.split()), OTHER)
    if kind == OTHER and (name.lower().startswith(("mcp_", "mcp:")) or (host == "copilot-cli" and "-" in name)):
        ours = re.search(_OUR_TOOL, name)
        kind, name = (OURS if ours or "ctxmode" in name else MCP), ours[1] if ours else name
    results = (payload[key] for key in ("tool_response", "tool_result", "toolResult", "tool_output") if key in payload)
    response = next(results, None)
    response = _decoded(response) if host == "cursor" else response
    error = text_at(payload, "error", "error_message")
    tool = ToolUse(kind, name, given if isinstance(given, dict) else {"input": given}, response, text_in(response))
    if error or event.lower().endswith("failure"):
        tool = tool._replace(output=error, failed=True)
    elif isinstance(response, dict) and (response.get("error") or response.get("isError")):
        tool = tool._replace(failed=True)
    if host == "gemini":
        tool = tool._replace(output=re.sub(r"\A<untrusted_context>\n|\n</untrusted_context>\Z", "", tool.output))
    tool = tool._replace(spill=_spill(tool))
    return _with_status(host, tool) if kind == SHELL and (error or response is not None) else tool


def _decoded(value: Any) -> Any:
    with suppress(ValueError, RecursionError):  # Then it is plain text.
        return json.loads(value) if isinstance(value, str) else value
    return value


def _spill(tool: ToolUse) -> str:
    """A tool can print such a notice itself, so only a file named as the host names its own is believed."""
    notice = tool.output[:600] if len(tool.output) < 4000 and "aved to" in tool.output else ""
    found = re.match(r"[^\n]{0,300}?[Ss]aved to:? ([^\n]+?\.(?:txt|json))\.?(?:\n|$)", notice) if notice else None
    named = found[1].replace("\\", "/") if found else ""
    is_hosts = "-copilot-tool-output-" in named.rpartition("/")[2] or named.split("/")[-2:-1] == ["tool-results"]
    path = text_at(tool.response, "persistedOutputPath") or (named if is_hosts and "/../" not in named else "")
    return path if os.path.isfile(path) and not os.path.islink(path) else ""  # noqa: PTH114 (never raise)


def _with_status(host: str, tool: ToolUse) -> ToolUse:
    """Takes the host's own words off the output. Some say nothing when a command succeeds, and Codex never says."""
    output, code = tool.output, None
    fields = tool.response if isinstance(tool.response, dict) else {}
    cut = max(len(output) - 300, 0)
    if host == "gemini":
        ending = re.search(r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): .*)+\Z", output[cut:])
        told = ending[0] if ending else ""
        found = re.search(r"Exit Code: (-?\d{1,10})", told)
        is_plain = output.startswith("Output: ") and "Signal" not in told and not tool.failed
        code, output = int(found[1]) if found else 0 if is_plain else None, output.removesuffix(told)
        output = output.removeprefix("Output: ")
    elif tool.failed and (found := re.match(r"Exit code (-?\d{1,10})\n?", output)):
        code, output = int(found[1]), output[found.end() :]
    elif type(fields.get("exitCode")) is int:
        code = fields["exitCode"]
    elif host in ("copilot-cli", "vscode"):
        ending = re.search(r"\n*(?:<[^<\n]*exit code |Command exited with code )(-?\d{1,10})>?\s*\Z", output[cut:])
        code = int(ending[1]) if ending else 0 if host == "vscode" and not tool.is_background else None
        output = output.removesuffix(ending[0]) if ending else output
    elif host == "claude-code" and not tool.failed:
        is_unclear = any(map(fields.get, ("interrupted", "backgroundTaskId", "returnCodeInterpretation", "isImage")))
        code = None if is_unclear else 0
    return tool._replace(output=output, exit_code=code, failed=tool.failed if code is None else bool(code))
