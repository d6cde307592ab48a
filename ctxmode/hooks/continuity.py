"""Carrying work from one chat to the next, and across compaction."""

import os
import time

from ctxmode.chats.chat import Chat
from ctxmode.hosts.payloads import AFTER, GEMINI, PROMPT, STOP, Event
from ctxmode.hosts.replies import ABILITIES, can_speak
from ctxmode.memory import items
from ctxmode.memory.items import Item, Where
from ctxmode.pipeline.stores import Stores
from ctxmode.text.measure import size

MAP_NAME = "PROJECT_MAP.md"
# Hosts turn a much longer context into a preview.
MAX_MAP_BYTES = 7000
GEMINI_DOUBTS = 30
# Copilot CLI writes its transcript about ten times a second, so the answer comes after the event.
FLUSH_WAIT_S = 0.5


def started(stores: Stores, event: Event) -> str:
    from ctxmode.chats.brief import SNAPSHOT_BYTES, brief, recent_chats, snapshot

    with stores.chats.open(event.session) as chat:
        is_back = event.cause in ("resume", "compact") or (not chat.once("brief") and event.cause != "clear")
        chat.state.pop("compacted", None)
    if is_back and (own := snapshot(stores.history, stores.saved_notes, stores.checkout, event.session)):
        return "\n".join(filter(None, [own, _project_map(stores, SNAPSHOT_BYTES - size(own) - 1)]))
    for other, _ in recent_chats(stores.history, event.session)[:1]:
        with stores.chats.open(other) as chat:
            _read_transcript(stores, chat)
    past = brief(stores.history, stores.saved_notes, stores.checkout, but=event.session)
    return "\n".join(filter(None, [past, _project_map(stores, MAX_MAP_BYTES)]))


def prompted(stores: Stores, chat: Chat, event: Event) -> str:
    from ctxmode.memory.prose import rulings

    if not event.text:
        return ""
    _share(stores, chat.prompt(event.text, rulings(event.text)), "user")
    told = [
        stores.conversations.elsewhere(event.text, chat.once) if "conversations" in stores.settings.toolsets else ""
    ]
    # A greeting does not use up the one look at earlier work.
    if (len(event.text) >= 12 or not event.text.isascii()) and chat.once("earlier"):
        from ctxmode.memory.earlier import earlier_work

        told.append(earlier_work(stores.history, stores.saved_notes, event.text, event.session, chat.once))
    return "\n".join(filter(None, told))


def _share(stores: Stores, said: Item | None, role: str) -> None:
    """The copy has the event's uid, so that forgetting either takes both."""
    if said and "conversations" in stores.settings.toolsets:
        from ctxmode.memory.conversations import message

        conversations = stores.conversations
        copy = message(role, said.text, conversations.here, session=said.session, by_hook=True)
        conversations.save([copy._replace(uid=said.uid)])


def with_answer(event: Event) -> Event:
    """Most hosts leave the final answer out of the event."""
    from ctxmode.hosts.transcripts import final_answer

    deadline = time.monotonic() + FLUSH_WAIT_S * os.path.isfile(event.transcript)
    while not (answer := final_answer(event.transcript)) and time.monotonic() < deadline:
        time.sleep(0.03)
    return event._replace(text=answer)


def settle(stores: Stores, chat: Chat, event: Event) -> None:
    """Record how a turn ended. A transcript may be written only after the hook, so later events look again."""
    if event.phase == STOP and event.text:
        _share(stores, chat.answer(event.text), "assistant")
        chat.state.pop("unanswered", None)
    elif event.phase == STOP and event.transcript:
        chat.state["unanswered"] = event.transcript
    _read_transcript(stores, chat)
    if event.phase == PROMPT:
        chat.state.pop("unanswered", None)


def stopped(stores: Stores, event: Event) -> None:
    """The fallback: a chat that changed files and saved no memory leaves a note of the files."""
    if "notes" not in stores.settings.toolsets:
        return
    edits = stores.history.find(Where([items.EDIT], session=event.session), order="added")
    with stores.chats.open(event.session) as chat:
        if not edits or chat.state.get("saved"):
            return
        is_first = chat.once("fallback")
    from ctxmode.memory.prose import gist

    task = "".join(
        item.text for item in stores.history.find(Where([items.PROMPT], session=event.session), 1, order="added")
    )
    files = list(dict.fromkeys(item.text for item in edits))
    stores.notes.save_fallback(event.session, gist(task, 160), files, is_first=is_first)


def before_compaction(chat: Chat, event: Event) -> None:
    if event.host == GEMINI and event.cause != "manual":
        chat.state["maybe"] = chat.state.get("maybe", 0) + 1
    elif not ABILITIES[event.host].restarts:
        chat.state["compacted"] = True


def owed(stores: Stores, chat: Chat, event: Event) -> list[str]:
    """What could not be said when it was due."""
    if event.phase not in (PROMPT, AFTER) or not can_speak(event) or event.is_subagent:
        return []
    texts = [chat.state.pop("owed", "")]
    if (event.host == GEMINI and _has_gemini_compacted(chat, event)) | chat.state.pop("compacted", False):
        from ctxmode.chats.brief import snapshot

        texts = [snapshot(stores.history, stores.saved_notes, stores.checkout, event.session)]
    return texts


def _read_transcript(stores: Stores, chat: Chat) -> None:
    if path := chat.state.get("unanswered"):
        from ctxmode.hosts.transcripts import final_answer

        if answer := final_answer(path):
            _share(stores, chat.answer(answer), "assistant")
            del chat.state["unanswered"]


def _has_gemini_compacted(chat: Chat, event: Event) -> bool:
    """Its event comes before every request, so the transcript decides. Without one, it is believed now and then."""
    from ctxmode.hosts.transcripts import compressed_since

    state = chat.state
    if found := compressed_since(event.transcript, state.get("read_to", 0)):
        has_compacted, state["read_to"] = found
        return has_compacted
    if state.get("maybe", 0) <= state.get("believed", 0):
        return False
    state["believed"] = state["maybe"] + GEMINI_DOUBTS
    return True


def _project_map(stores: Stores, max_bytes: int) -> str:
    places = (folder / MAP_NAME for folder in (stores.project.root, stores.project.base))
    # A cloned repository must not be able to link it to a file of the user's.
    path = next(
        (path for path in places if path.is_file() and path.resolve().is_relative_to(stores.project.base)), None
    )
    if not path:
        return ""
    from ctxmode.text.decode import file_text
    from ctxmode.text.measure import leading

    with path.open("rb") as file:
        text = stores.history.clean(file_text(file.read(4 * MAX_MAP_BYTES))).strip()
    lines, rest = [f"[{MAP_NAME}]", *text.split("\n")], f"[Cut here. The rest is in {MAP_NAME}.]"
    if size(whole := "\n".join(lines)) <= max_bytes:
        return whole if text else ""
    shown = leading(lines, max_bytes - size(rest))
    return "\n".join([*shown, rest]) if shown else ""
