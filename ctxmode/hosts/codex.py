"""The adapter for Codex."""

from ctxmode.hosts.adapter import Abilities, HostAdapter, Json
from ctxmode.hosts.event import Event, Response
from ctxmode.hosts.tooluse import MCP, ToolUse, text_at


class Adapter(HostAdapter):
    """Codex gives a hook no exit code, so only other servers' results are replaced."""

    name = "codex"
    abilities = Abilities(replaces=(MCP,), restarts=True)

    def finished_command(self, event: Event, tool: ToolUse) -> ToolUse:
        """Read the exit code from the transcript, where Codex has written it by now."""
        from ctxmode.hosts.transcripts import latest_records

        for record in latest_records(event.transcript, holding=b'"exit_code"'):
            item = record["payload"].get("item") if isinstance(record.get("payload"), dict) else None
            if event.id and item and text_at(item, "id") == event.id and type(item.get("exit_code")) is int:
                return tool._replace(exit_code=item["exit_code"], failed=item["exit_code"] != 0)
        return tool._replace(exit_code=None, failed=None)

    def add_replacement(self, event: Event, response: Response, top: Json, nested: Json) -> None:
        """Stop the result, which makes Codex show the reason in its place."""
        top |= {"continue": False, "stopReason": response.replacement}
