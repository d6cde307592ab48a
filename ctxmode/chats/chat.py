"""The history of a project's chats: their events, and what each has been told."""

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ctxmode.memory.items import ANSWER, EDIT, PROMPT, RUN, TODO, Item, Where, uid_of
from ctxmode.memory.store import ItemWriter, Store
from ctxmode.text.decode import printable
from ctxmode.text.measure import one_line
from ctxmode.text.patterns import lazy

# A call waits this long at most between its hook and the server, for the user's approval.
CLAIM_S = 3600
RUNS_SEARCHED = 20
_OPTION = lazy(r"-(?!-?(?:version|help|collect|list|dry))|2>&1")
UNKNOWN = "status unknown"


class Chat:
    """One chat, inside a transaction. `state` is saved at its end."""

    def __init__(self, writer: ItemWriter, session: str) -> None:
        self.writer = writer
        self.session = session
        self.state: dict[str, Any] = writer.mark(f"chat:{session}") or {}

    def once(self, key: str) -> bool:
        """True the first time that it is asked in this chat."""
        told = self.state.setdefault("told", [])
        if key in told:
            return False
        told.append(key)
        return True

    def prompt(self, text: str, rulings: Sequence[str]) -> Item | None:
        item = self._add(PROMPT, text, {"rulings": rulings, "names": ["decision"]} if rulings else {})
        self.state["turn"] = item.id if item else 0
        return item

    def decided(self, text: str) -> None:
        """The user's answer to a question of the agent's, within a turn."""
        self._add(PROMPT, text, {"rulings": [text], "names": ["decision"], "turn": self.state.get("turn", 0)})

    def answer(self, text: str) -> Item | None:
        return self._add(ANSWER, text, {"turn": self.state.get("turn", 0)}, once_a_turn=True)

    def edited(self, path: str) -> None:
        self._add(EDIT, path, {"turn": self.state.get("turn", 0), "names": ["edited"]}, once_a_turn=True)

    def planned(self, todos: Sequence[tuple[str, bool]]) -> None:
        """The whole list, each entry with whether it is done."""
        text = "\n".join(f"[{'x' if is_done else ' '}] {one_line(entry, 500)}" for entry, is_done in todos)
        self._add(TODO, text, {"names": ["todo"]})

    def ran(self, command: str, status: str, failed: bool | None, error: str, **more: str) -> Item | None:
        """`failed` is None where the host does not say."""
        data = {
            "command": one_line(printable(command), 300),
            "status": status,
            "failed": failed,
            "error": error,
            **more,
        }
        text = "\n".join(filter(None, [command, status, error]))
        # A run's space is its command less the options, so that earlier runs of the same one are found at once.
        item = self.writer.add(
            Item(
                RUN,
                text,
                data,
                uid_of([word for word in command.split() if not _OPTION.match(word)]),
                session=self.session,
            )
        )
        if item and (failed or error):
            self.writer.set_mark(f"failing:{item.space}", True)
        elif item and (failed is False or status == UNKNOWN) and self.writer.mark(f"failing:{item.space}"):
            self.writer.set_mark(f"failing:{item.space}", None)
            self._resolve(item)
        return item

    def _resolve(self, passed: Item) -> None:
        for run in self.writer.find(Where([RUN], passed.space, ""), RUNS_SEARCHED):
            if run.id < passed.id and (run.data["failed"] or run.data["error"]) and not run.data.get("resolved"):
                text = f"{run.text}\nresolved: the same command ran without it in {passed.handle}"
                self.writer.update(run._replace(text=text, data={**run.data, "resolved": passed.handle}))

    def _add(self, kind: str, text: str, data: Mapping[str, Any], *, once_a_turn: bool = False) -> Item | None:
        uid = uid_of(self.session, self.state.get("turn"), text) if once_a_turn else ""
        return self.writer.add(Item(kind, text, data, session=self.session, uid=uid))


class Chats:
    def __init__(self, store: Store) -> None:
        self.store = store

    @contextmanager
    def open(self, session: str) -> Iterator[Chat]:
        with self.store.write() as writer:
            chat = Chat(writer, session)
            before = json.dumps(chat.state)
            yield chat
            if json.dumps(chat.state) != before:
                writer.set_mark(f"chat:{session}", chat.state)

    def forget(self, session: str | None) -> None:
        with self.store.write() as writer:
            writer.remove(Where(session=session))
            if session:
                writer.set_mark(f"chat:{session}", None)
            else:
                writer.drop_marks("chat:", time.time())
        self.store.scrub()

    def sessions(self) -> list[str]:
        """Return the id of every chat that has a saved state."""
        return list(self.store.marks("chat:"))

    def expire_states(self, before: float) -> None:
        """Drop the state of chats that have been silent since this time."""
        with self.store.write() as writer:
            writer.drop_marks("chat:", before)

    def forget_quotes(self, session: str) -> None:
        """Drop the parts of a chat's state that may quote its events."""
        with self.open(session) as chat:
            chat.state = {key: value for key, value in chat.state.items() if key not in ("plan", "owed")}

    def forget_runs(self, handles: Collection[str], checkout: str) -> None:
        """Remove the events of these stored runs. All worktrees share the history, and each has its own r1."""
        with self.store.write() as writer:
            runs = [run for run in writer.find(Where([RUN])) if run.data.get("checkout") == checkout]
            writer.remove(Where(ids=[run.id for run in runs if run.data.get("output") in handles]))
        self.store.scrub()

    def claim(self, session: str, tool: str, arguments: Mapping[str, Any]) -> None:
        """A hook knows which chat makes a call. One server may serve several, and is not told."""
        with self.store.write() as writer:
            writer.drop_marks("claim:", time.time() - CLAIM_S)
            writer.set_mark(_claim(tool, arguments), [session, time.time()])

    def claimant(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        claim = self.store.mark(_claim(tool, arguments))
        if not claim or claim[1] < time.time() - CLAIM_S:
            return None
        with self.store.write() as writer:
            writer.set_mark(_claim(tool, arguments), None)
        return str(claim[0])


def _claim(tool: str, arguments: Mapping[str, Any]) -> str:
    return f"claim:{uid_of(tool, json.dumps(arguments, sort_keys=True, default=str))}"
