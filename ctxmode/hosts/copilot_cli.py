"""The adapter for Copilot CLI."""

from ctxmode.hosts.adapter import Abilities, HostAdapter, Json, stated_exit_code_and_output
from ctxmode.hosts.event import Event, Response
from ctxmode.hosts.tooluse import FETCH, MCP, SHELL, ToolUse


class Adapter(HostAdapter):
    """Copilot CLI lets a hook replace any result, but ignores what it says after a tool has failed."""

    name = "copilot-cli"
    abilities = Abilities(speaks_on_failure=False, replaces=(SHELL, FETCH, MCP))
    project_variable = "COPILOT_PROJECT_DIR"

    def is_mcp_tool(self, name: str) -> bool:
        """Recognise SERVER-TOOL too."""
        return "-" in name or super().is_mcp_tool(name)

    def implied_exit_code_and_output(self, tool: ToolUse) -> tuple[int | None, str]:
        """Read the code from the output's last line."""
        return stated_exit_code_and_output(tool.output)

    def add_context(self, text: str, top: Json, nested: Json) -> None:
        """Say it in both places: VS Code reads the same hook file, and its payloads can look the same."""
        top["additionalContext"] = nested["additionalContext"] = text

    def add_replacement(self, event: Event, response: Response, top: Json, nested: Json) -> None:
        """Give the new text as a result that succeeded. Its first line has the command's own status."""
        top["modifiedResult"] = {"resultType": "success", "textResultForLlm": response.replacement}
