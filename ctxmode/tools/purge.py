"""ctx_purge."""

from typing import Literal, Self

from pydantic import model_validator

from ctxmode.base.errors import BadInput
from ctxmode.session.call import Call
from ctxmode.session.paths import sources_named
from ctxmode.session.reply import Reply
from ctxmode.sources.source import Source
from ctxmode.text.measure import byte_count, clip, count, one_line
from ctxmode.tools.tool import Arguments, Text, Tool, argument
from ctxmode.upkeep.damage import remains
from ctxmode.upkeep.purging import purge_chat, purge_sources


class PurgeArguments(Arguments):
    confirm: bool = argument("Must be true. Without it, the reply says what would go.", False)
    source: Text | None = argument("Only this handle, or the sources with exactly this label, path or URL.")
    scope: Literal["session", "project"] | None = argument(
        "Also clears that scope's chat history and statistics. Default: `project`."
    )
    session_id: Text | None = argument("A session as `ctx_stats` names it. Default: this one.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.session_id and self.scope == "project":
            raise ValueError("sessionId goes with scope session. Leave one of them out.")
        return self


def purge(call: Call, args: PurgeArguments) -> Reply:
    """Delete what the arguments name, or without `confirm`, say what would go."""
    chat_id = args.session_id or (call.chat_id if args.scope == "session" else None)
    chosen = _named(call, args.source, chat_id) if args.source else _of_chat(call, chat_id)
    doomed = [source for source in chosen if not source.is_running]
    running = " ".join(source.handle for source in chosen if source.is_running)
    what = f"{count(len(doomed), 'source')} ({byte_count(sum(source.size for source in doomed))})"
    if not args.source:
        what += f" and the chat history and statistics of {f'session {chat_id}' if chat_id else 'this project'}"
    kept = f" Still running, so kept: {clip(running, 200)}." if running else ""
    if not args.confirm:
        step = "To go ahead, set confirm (in a shell, --confirm)."
        text = f"Nothing was removed. This would delete {what}, for good.{kept} {step}"
        return Reply(text, {"would_remove": what}, is_error=True)
    call.report("purging")
    freed = purge_sources(call.stores, doomed) if args.source else purge_chat(call.stores, doomed, chat_id)
    text = f"Purged {what}. Freed {byte_count(freed)} of disk.{kept}{remains(call.stores)}"
    return Reply(text, {"removed": len(doomed), "freed": freed})


def _of_chat(call: Call, chat_id: str | None) -> list[Source]:
    """Return what one chat stored, or with None, every source."""
    stores = call.stores
    chosen = stores.sources.of_chat(chat_id)
    if chat_id and not chosen and chat_id not in (call.chat_id, *stores.ledger.sessions(), *stores.chats.ids()):
        raise BadInput(f"No session {one_line(chat_id, 60)}. ctx_stats with scope project lists them.")
    return chosen


def _named(call: Call, name: str, chat_id: str | None) -> list[Source]:
    """Return the source with this handle, or every copy of those with this label, path or URL."""
    named = sources_named(call.stores, call.session.paths.cwd, name)
    if [source.handle for source in named] != [name]:
        named = call.stores.sources.with_earlier_copies(named)
    chosen = [source for source in named if chat_id in (None, source.chat_id)]
    if not chosen:
        raise BadInput(f'No source "{one_line(name, 80)}". Give a handle, or a whole label, path or URL.')
    return chosen


PURGE = Tool(
    "ctx_purge",
    "Delete stored data, only if the user asks.",
    PurgeArguments,
    purge,
    "destroys",
    blank_is_an_error=True,
)
