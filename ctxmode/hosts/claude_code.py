"""The adapter for Claude Code."""

from ctxmode.hosts.adapter import Abilities, HostAdapter, Json, other_blocks
from ctxmode.hosts.event import Event, Response
from ctxmode.hosts.tooluse import FETCH, MCP, SHELL, ToolUse

_SIGNS_OF_DOUBT = ("interrupted", "backgroundTaskId", "returnCodeInterpretation", "isImage")


class Adapter(HostAdapter):
    """Claude Code reports a command that fails in an event of its own, whose result cannot be replaced."""

    name = "claude-code"
    abilities = Abilities(
        replaces=(SHELL, FETCH, MCP), replaces_failed_commands=False, keeps_images=True, restarts=True
    )
    project_variable = "CLAUDE_PROJECT_DIR"

    def implied_exit_code_and_output(self, tool: ToolUse) -> tuple[int | None, str]:
        """Take silence for success, unless the result has a sign that the command did not simply end."""
        fields = tool.response if isinstance(tool.response, dict) else {}
        is_unclear = tool.failed or any(map(fields.get, _SIGNS_OF_DOUBT))
        return None if is_unclear else 0, tool.output

    def add_replacement(self, event: Event, response: Response, top: Json, nested: Json) -> None:
        """Give the new result the shape of the old, which the host checks."""
        assert event.tool
        text, old = response.replacement, event.tool.response
        if isinstance(old, list):
            nested["updatedToolOutput"] = [{"type": "text", "text": text}, *other_blocks(old)]
        elif event.tool.kind == MCP or not isinstance(old, dict):
            nested["updatedToolOutput"] = text
        else:
            kept = {key: value for key, value in old.items() if not key.startswith("persistedOutput")}
            nested["updatedToolOutput"] = kept | (
                {"stdout": text, "stderr": ""} if "stdout" in old else {"result": text}
            )
