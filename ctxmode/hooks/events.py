"""The response to each event."""

import time
from typing import TYPE_CHECKING
from zlib import crc32

from ctxmode.base.settings import ENFORCE
from ctxmode.hooks import idle
from ctxmode.hosts.payloads import AFTER, BEFORE, COMPACT, END, GEMINI, PROMPT, START, STOP, Event
from ctxmode.hosts.replies import ABILITIES, Response, can_speak
from ctxmode.hosts.tooluse import FETCH, OTHER, OURS, READ, SHELL
from ctxmode.hosts.trace import stamp
from ctxmode.pipeline.stores import Stores

if TYPE_CHECKING:
    from ctxmode.chats.chat import Chat

# Two hook files deliver an event within moments of each other.
TWICE_S = 3.0
IDS_KEPT = 30
MAX_OWED_CHARS = 4000


def respond(stores: Stores, event: Event) -> Response:
    if event.phase == BEFORE:
        if not idle.knows(event.session):
            idle.note(event.session, str(stamp(stores.project, event.host)), is_settled=False)
        return _steer(stores, event)
    if not event.phase:
        return Response()
    from ctxmode.hooks import continuity

    if event.phase == STOP and event.transcript and not event.text:
        event = continuity.with_answer(event)
    with stores.chats.open(event.session) as chat:
        if _is_repeat(chat, event):
            return Response()
        if event.phase in (PROMPT, STOP, END, START):
            continuity.settle(stores, chat, event)
        elif event.phase == COMPACT:
            continuity.before_compaction(chat, event)
        owed = continuity.owed(stores, chat, event)
        if event.phase == PROMPT:
            owed.append(continuity.prompted(stores, chat, event))
        _note_state(stores, event, chat)
    response = Response()
    if event.phase == START:
        owed.append(continuity.started(stores, event))
    elif event.phase in (STOP, END):
        continuity.stopped(stores, event)
    elif event.phase == AFTER and event.tool and event.tool.kind not in (READ, OTHER):
        from ctxmode.hooks.results import after

        response = after(stores, event)
    if event.phase == AFTER and BEFORE not in ABILITIES[event.host].speaks_at and can_speak(event):
        owed.append(_steer(stores, event).context)
    context = "\n".join(filter(None, [*owed, response.context]))
    if context and (not can_speak(event) or (event.host == GEMINI and response.replacement)):  # It would drop it.
        with stores.chats.open(event.session) as chat:
            chat.state["owed"] = "\n".join(filter(None, [chat.state.get("owed"), context]))[-MAX_OWED_CHARS:]
            _note_state(stores, event, chat)
        context = ""
    return response._replace(context=context)


def count(stores: Stores, event: Event, response: Response) -> None:
    """What a hook adds to the context is a cost, and the statistics must show it."""
    from ctxmode.stats.ledger import Usage

    if added := len((response.context + response.denial).encode(errors="replace")):
        stores.ledger.record(event.session, "briefs and hints", "", Usage(returned=added))


def _note_state(stores: Stores, event: Event, chat: "Chat") -> None:
    """Inside the chat's transaction, so that two hooks cannot leave the older state."""
    is_settled = not (chat.state.get("owed") or chat.state.get("compacted"))
    idle.note(event.session, str(stamp(stores.project, event.host)), is_settled=is_settled)


def _steer(stores: Stores, event: Event) -> Response:
    tool = event.tool
    assert tool
    if tool.kind == OURS and event.phase == BEFORE:
        stores.chats.claim(event.session, tool.name, tool.input)
    # A subagent may not have our tools.
    if not stores.settings.is_routing or event.is_subagent or tool.kind not in (SHELL, FETCH, READ):
        return Response()
    from ctxmode.hooks.steering import advice

    if not (found := advice(stores, event, tool)):
        return Response()
    with stores.chats.open(event.session) as chat:
        if event.phase == BEFORE and stores.settings.routing == ENFORCE:
            is_first = chat.once(f"denied {crc32(found.call.encode(errors='replace'))}")
            chat.once(f"hint {found.kind}")
            return Response(denial=found.denial() * is_first)
        return Response(context=found.hint() * (can_speak(event) and chat.once(f"hint {found.kind}")))


def _is_repeat(chat: "Chat", event: Event) -> bool:
    """With the same content, and either the same id or nothing between the two."""
    tool = event.tool
    content = ascii((event.phase, event.text, event.cause, tool and (tool.kind, tool.input, tool.output[-2000:])))
    key, now = crc32(content.encode()), time.time()
    with_id = crc32(ascii(event.id).encode(), key)
    last, last_at = chat.state.get("last", (0, 0))
    ids = chat.state.get("ids", [])
    has_own_id = event.id and not event.id[:4].isdecimal()  # A time differs a little between deliveries.
    is_repeat = (event.id and with_id in ids) or (not has_own_id and key == last and now - last_at < TWICE_S)
    if not tool or tool.kind not in (READ, OTHER):  # These leave no event, and are not worth a write.
        chat.state.update(last=(key, now), ids=[*ids[-IDS_KEPT:], with_id])
    return bool(is_repeat)
