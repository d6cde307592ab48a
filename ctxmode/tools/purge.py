"""ctx_purge."""

from typing import Literal, Self

from pydantic import model_validator

from ctxmode.base.errors import BadInput
from ctxmode.base.project import home
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import RUN, Source
from ctxmode.stats.report import PAGE_NAME
from ctxmode.text.measure import byte_count, clip, count, one_line
from ctxmode.tools.tool import Arguments, Text, Tool, argument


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
    workspace = call.workspace
    session = args.session_id or (call.session if args.scope == "session" else None)
    chosen = _choose(call, args.source, session)
    live = [source for source in chosen if source.kind == RUN and Status.load(source.facts).state == State.RUNNING]
    doomed = [source for source in chosen if source not in live]
    what = f"{count(len(doomed), 'source')} ({byte_count(sum(source.size for source in doomed))})"
    if not args.source:
        what += f" and the chat history and statistics of {f'session {session}' if session else 'this project'}"
    kept = f" Still running, so kept: {clip(' '.join(source.handle for source in live), 200)}." if live else ""
    if not args.confirm:
        step = "To go ahead, set confirm (in a shell, --confirm)."
        text = f"Nothing was removed. This would delete {what}, for good.{kept} {step}"
        return Reply(text, {"would_remove": what}, is_error=True)
    call.report("purging")
    before = sum(database.disk_bytes() for database in workspace.databases)
    with workspace.sources.write() as writer:
        writer.delete(doomed)
    workspace.index.clear()  # It holds the words of what was deleted.
    workspace.ledger.forget_digests(source.handle for source in doomed)
    (home() / PAGE_NAME).unlink(missing_ok=True)  # It names commands and sessions.
    if args.source:
        _forget_run_events(call, doomed)
    else:
        workspace.ledger.forget(session)
        workspace.forget_chats(session)
    for database in workspace.databases:
        database.shrink()
    freed = max(0, before - sum(database.disk_bytes() for database in workspace.databases))
    return Reply(f"Purged {what}. Freed {byte_count(freed)} of disk.{kept}", {"removed": len(doomed), "freed": freed})


def _forget_run_events(call: Call, sources: list[Source]) -> None:
    """The history quotes a run's command and first error."""
    if handles := {source.handle for source in sources if source.kind == RUN}:
        call.workspace.chats.forget_runs(handles, call.workspace.checkout)


def _choose(call: Call, name: str | None, session: str | None) -> list[Source]:
    workspace = call.workspace
    sources = workspace.sources
    if not name:
        chosen = sources.of_session(session)
        if not chosen and session not in (
            None,
            call.session,
            *workspace.ledger.sessions(),
            *workspace.chats.sessions(),
        ):
            raise BadInput(f"No session {one_line(session or '', 60)}. ctx_stats with scope project lists them.")
        return chosen
    named = workspace.named(name)
    if [source.handle for source in named] != [name]:
        named = sources.with_earlier_copies(named)
    chosen = [source for source in named if session in (None, source.session)]
    if not chosen:
        raise BadInput(f'No source "{one_line(name, 80)}". Give a handle, or a whole label, path or URL.')
    return chosen


PURGE = Tool(
    "ctx_purge",
    "Delete stored outputs, files and pages for good. Only when the user asks.",
    PurgeArguments,
    purge,
    "destroys",
    blank_is_an_error=True,
)
