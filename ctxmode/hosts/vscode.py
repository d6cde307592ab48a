"""The adapter for Copilot Chat in VS Code."""

from ctxmode.hosts.adapter import HostAdapter, Json, stated_exit_code_and_output
from ctxmode.hosts.tooluse import ToolUse


class Adapter(HostAdapter):
    """VS Code lets a hook add context and refuse a call, but replace no result."""

    name = "vscode"

    def implied_exit_code_and_output(self, tool: ToolUse) -> tuple[int | None, str]:
        """Take silence for success, unless the command goes on in the background."""
        code, output = stated_exit_code_and_output(tool.output)
        return (0, output) if code is None and not tool.is_background else (code, output)

    def add_context(self, text: str, top: Json, nested: Json) -> None:
        """Say it in both places: Copilot CLI reads the same hook file, and its payloads can look the same."""
        top["additionalContext"] = nested["additionalContext"] = text
