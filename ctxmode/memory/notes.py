"""Notes: fixes and decisions, which belong to a repository."""

from collections.abc import Mapping, Sequence
from typing import Any

from ctxmode.memory.items import NOTE, Item, Where, uid_of
from ctxmode.memory.store import Store
from ctxmode.text.measure import clip, one_line, size

FIELDS = {
    "summary": "",
    "root_cause": "cause: ",
    "fix": "fix: ",
    "error_signature": "error: ",
    "files_touched": "files: ",
    "tags": "tags: ",
}
FALLBACK_TAGS = ["unsummarized", "fallback"]
MAX_FIXES = 2
MIN_SUMMARY_BYTES = 20


def note(fields: Mapping[str, Any], space: str, chat_id: str = "") -> Item:
    """Return a note as an item."""
    data = {name: value for name, value in fields.items() if value}
    shown = {name: ", ".join(value) if isinstance(value, list) else value for name, value in data.items()}
    text = "\n".join(label + shown[name] for name, label in FIELDS.items() if name in shown)
    return Item(NOTE, text, data, space, session=chat_id)


def is_fallback(item: Item) -> bool:
    """Return True for a note that a hook left because the chat saved none."""
    return set(FALLBACK_TAGS) <= set(item.data.get("tags", ()))


def title(item: Item, max_bytes: int) -> str:
    """Write a note's handle, summary and author on one line."""
    author = f" ({one_line(item.data['author'], 40)})" if item.data.get("author") else ""
    return f"{item.handle} {one_line(item.data['summary'], max_bytes)}{author}"


def fix_line(item: Item, max_bytes: int) -> str:
    """Write the line that brings a saved fix back. If it must be cut, the fix is the last to go."""
    top = f"fixed before: {item.handle}"
    author = f" by {one_line(item.data['author'], 40)}" if item.data.get("author") else ""
    fix = one_line(item.data.get("fix") or item.data.get("root_cause") or "", 400)
    fix = fix and f" · {'fix' if item.data.get('fix') else 'cause'}: {fix}"
    room = max_bytes - size(top + author + fix) - 3
    summary = f'{author} "{one_line(item.data["summary"], min(room, 160) if fix else room)}"'
    if fix and room < MIN_SUMMARY_BYTES:
        summary = ""
    return clip(top + summary + fix, max_bytes)


class Notes:
    """The notes of one repository."""

    def __init__(self, store: Store, space: str) -> None:
        self.store = store
        self.where = Where([NOTE], space, "")
        self.space = space
        self.turn = f"notes:{space}"
        """Saves take turns, so that ids are committed in order and a reader of the feed misses none."""

    def save(self, item: Item) -> Item:
        """Save a note in place of its chat's fallback. Saving the same note again returns the first."""
        item = item._replace(uid=item.uid or uid_of(self.store.clean(item.text)))
        with self.store.write(self.turn) as writer:
            if item.session:
                writer.remove(self.where._replace(uids=[uid_of("fallback", item.session)]))
            return writer.add(item) or writer.find(self.where._replace(uids=[item.uid]))[0]

    def save_fallback(self, chat_id: str, task: str, files: Sequence[str], *, is_first: bool) -> None:
        """Save or update the one fallback note of a chat that saved nothing. It does not return once forgotten."""
        summary = f"Unsummarized: {task or 'files changed'}"
        item = note({"summary": summary, "files_touched": list(files), "tags": FALLBACK_TAGS}, self.space, chat_id)
        with self.store.write() as writer:
            saved = writer.find(self.where._replace(session=chat_id))
            if not saved and is_first:
                writer.add(item._replace(uid=uid_of("fallback", chat_id)))
            elif len(saved) == 1 and is_fallback(saved[0]):
                writer.update(item._replace(id=saved[0].id))

    def recent(self, limit: int) -> list[Item]:
        """Return the newest notes."""
        return self.store.find(self.where, limit)

    def describing(self, output: str) -> list[Item]:
        """Return the notes whose error this output shows, the most exact first, then the newest."""
        notes = [item for item in self.store.find(self.where) if not is_fallback(item)]
        if not notes:
            return []
        from ctxmode.memory.signature import is_shown, signatures

        lowered = output.lower()
        found = []
        for item in notes:
            description = f"{item.data['summary']}\n{item.data.get('root_cause', '')}"
            for signature in signatures(item.data.get("error_signature", ""), description):
                if is_shown(signature, output, lowered):
                    found.append((sum(len(clause.words) for clause in signature), item))
                    break
        return [item for _, item in sorted(found, key=lambda pair: -pair[0])[:MAX_FIXES]]
