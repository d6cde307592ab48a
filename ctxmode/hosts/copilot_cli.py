"""The adapter for Copilot CLI."""

import os
import re
from pathlib import Path

from ctxmode.hosts.adapter import Abilities, HostAdapter, Json, stated_exit_code_and_output
from ctxmode.hosts.event import Event, Response
from ctxmode.hosts.tooluse import FETCH, MCP, READ, SHELL, ToolUse, text_at

# The first version in which a subagent's events were seen to have an id of their own.
TELLS_AGENTS_APART = (1, 0, 102)
_LOSES_CONTEXT = re.compile(r"session\.(?:compaction|truncation|snapshot_rewind|context_cleared|resume)")


class Adapter(HostAdapter):
    """Copilot CLI lets a hook replace any result, but ignores what it says after a tool has failed."""

    name = "copilot-cli"
    abilities = Abilities(
        speaks_on_failure=False, replaces=(SHELL, FETCH, MCP, READ), agents_with_all_tools=("general-purpose",)
    )
    project_variable = "COPILOT_PROJECT_DIR"

    def is_mcp_tool(self, name: str) -> bool:
        """Recognise SERVER-TOOL too."""
        return "-" in name or super().is_mcp_tool(name)

    def implied_exit_code_and_output(self, tool: ToolUse) -> tuple[int | None, str]:
        """Read the code from the output's last line."""
        return stated_exit_code_and_output(tool.output)

    def transcript_of(self, event: Event) -> str:
        """Return the chat's log of events."""
        folder = Path(os.environ.get("COPILOT_HOME") or "~/.copilot").expanduser()
        return str(folder / "session-state" / os.path.basename(event.chat_id) / "events.jsonl")  # noqa: PTH119

    def has_kept_context(self, event: Event, position: int) -> bool:
        """Require a log that shows a recent version, and no compaction or truncation. Both go on in the background."""
        from ctxmode.hosts.transcripts import has_a_long_pause, records_from

        start = next(records_from(self.transcript_of(event), 0), {})
        version = tuple(map(int, re.findall(r"\d+", text_at(start.get("data"), "copilotVersion"))))
        records = list(records_from(self.transcript_of(event), position))
        was_cut = any(_LOSES_CONTEXT.match(text_at(record, "type")) for record in records)
        return version >= TELLS_AGENTS_APART and not was_cut and not has_a_long_pause(records)

    def text_before_edit(self, tool: ToolUse, old: str, new: str) -> str:
        """Undo the edit on the file as it is now."""
        path = Path(text_at(tool.input, "path"))
        text = path.read_bytes().decode(errors="replace") if os.path.isfile(path) else ""
        return text.replace(new, old) if new and text.count(new) == 1 else ""

    def add_context(self, text: str, top: Json, nested: Json) -> None:
        """Say it in both places: VS Code reads the same hook file, and its payloads can look the same."""
        top["additionalContext"] = nested["additionalContext"] = text

    def add_replacement(self, event: Event, response: Response, top: Json, nested: Json) -> None:
        """Give the new text as a result that succeeded. Its first line has the command's own status."""
        top["modifiedResult"] = {"resultType": "success", "textResultForLlm": response.replacement}
