"""The history of a project's chats: their events, and each one's state."""

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ctxmode.chats import claims
from ctxmode.chats.state import ChatState
from ctxmode.memory.items import ANSWER, EDIT, PROMPT, RUN, TODO, Item, Where, uid_of
from ctxmode.memory.store import ItemWriter, Store
from ctxmode.text.decode import printable
from ctxmode.text.measure import one_line
from ctxmode.text.patterns import lazy

RUNS_SEARCHED = 20
UNKNOWN = "status unknown"
_STATE_MARK = "chat:"
# Set while a command's last run has failed, so that a run that passes need not search for failures to resolve.
_FAILING_MARK = "failing:"
# An option does not make another command, unless it keeps the command from doing its work.
_OPTION = lazy(r"-(?!-?(?:version|help|collect|list|dry))|2>&1")


class Chat:
    """Records one chat's events inside a transaction. `state` is saved at its end."""

    def __init__(self, writer: ItemWriter, chat_id: str) -> None:
        self._writer = writer
        self.id = chat_id
        self.at = 0.0
        """When the events that are added happened, if that was not just now."""
        self.state = ChatState(writer.mark(_STATE_MARK + chat_id) or {})

    def once(self, key: str) -> bool:
        """Return True the first time that this key is asked for in this chat."""
        if key in self.state.told:
            return False
        self.state.told.append(key)
        return True

    def prompt(self, text: str, rulings: Sequence[str], branch: str = "") -> Item | None:
        """Record a prompt, which begins a turn. `rulings` are its sentences that set a rule."""
        data = {"rulings": rulings, "names": ["decision"]} if rulings else {}
        item = self._add(PROMPT, text, data | ({"branch": branch} if branch else {}))
        self.state.turn_id = item.id if item else 0
        return item

    def decided(self, text: str) -> None:
        """Record the user's answer to a question of the agent's, within a turn."""
        self._add(PROMPT, text, {"rulings": [text], "names": ["decision"], "turn": self.state.turn_id})

    def answer(self, text: str) -> Item | None:
        """Record the agent's last words in a turn. Return None if they are recorded already."""
        return self._add(ANSWER, text, {"turn": self.state.turn_id}, once_a_turn=True)

    def edited(self, path: str, **where: str) -> None:
        """Record that a file was changed. `where` may name the `branch`, the `checkout` and its `head` commit."""
        known = {name: value for name, value in where.items() if value}
        self._add(EDIT, path, {"turn": self.state.turn_id, "names": ["edited"], **known}, once_a_turn=True)

    def planned(self, todos: Sequence[tuple[str, bool]]) -> None:
        """Record the whole to-do list, each entry with whether it is done."""
        text = "\n".join(f"[{'x' if is_done else ' '}] {one_line(entry, 500)}" for entry, is_done in todos)
        self._add(TODO, text, {"names": ["todo"]})

    def ran(
        self, command: str, status: str, failed: bool | None, error: str, *, handle: str = "", checkout: str = ""
    ) -> None:
        """Record a command. `failed` is None where the host does not say. `handle` is its stored output's."""
        data = {"command": one_line(printable(command), 300), "status": status, "failed": failed, "error": error}
        if handle:
            data["output"] = handle
        if checkout:
            data["checkout"] = checkout
        # A run's space is its command less the options, so that earlier runs of the same one are found at once.
        space = uid_of([word for word in command.split() if not _OPTION.match(word)])
        text = "\n".join(filter(None, [command, status, error]))
        run = self._writer.add(Item(RUN, text, data, space, session=self.id, created_at=self.at))
        if not run:
            return
        if failed or error:
            self._writer.set_mark(_FAILING_MARK + space, True)
        elif (failed is False or status == UNKNOWN) and self._writer.mark(_FAILING_MARK + space):
            self._writer.set_mark(_FAILING_MARK + space, None)
            for failure in _open_failures(self._writer, space):
                resolved = f"{failure.text}\nresolved: the same command ran without it in {run.handle}"
                self._writer.update(failure._replace(text=resolved, data={**failure.data, "resolved": run.handle}))

    def _add(self, kind: str, text: str, data: Mapping[str, Any], *, once_a_turn: bool = False) -> Item | None:
        uid = uid_of(self.id, self.state.turn_id or None, text) if once_a_turn else ""
        return self._writer.add(Item(kind, text, data, session=self.id, uid=uid, created_at=self.at))


class Chats:
    """All chats of one repository."""

    def __init__(self, history: Store) -> None:
        self._history = history
        self.claims = claims.Claims(history)

    @contextmanager
    def open(self, chat_id: str) -> Iterator[Chat]:
        """Open a transaction on one chat."""
        with self._history.write() as writer:
            chat = Chat(writer, chat_id)
            before = json.dumps(chat.state.to_stored())
            yield chat
            if json.dumps(state := chat.state.to_stored()) != before:
                writer.set_mark(_STATE_MARK + chat_id, state)

    def ids(self) -> list[str]:
        """Return the id of every chat that has a saved state."""
        return list(self._history.marks(_STATE_MARK))

    def forget(self, chat_id: str | None) -> None:
        """Delete one chat's events and state, or with None, those of all."""
        with self._history.write() as writer:
            writer.remove(Where(session=chat_id))
            _drop_idle_failing_marks(writer)
            if chat_id:
                writer.set_mark(_STATE_MARK + chat_id, None)
            else:
                writer.drop_marks(_STATE_MARK, time.time())
                writer.drop_marks(claims.PREFIX, time.time())
        self._history.scrub()

    def forget_events(self, ids: Collection[int]) -> int:
        """Delete these events, and every mark that no event bears out any more. Return how many there were."""
        with self._history.write() as writer:
            removed = writer.remove(Where(ids=ids))
            _drop_idle_failing_marks(writer)
        if removed:
            self._history.scrub()
        return removed

    def forget_runs(self, handles: Collection[str], checkout: str) -> None:
        """Delete the events of these stored runs. All worktrees share the history, and each has its own r1."""
        runs = [run for run in self._history.find(Where([RUN])) if run.data.get("checkout") == checkout]
        self.forget_events([run.id for run in runs if run.data.get("output") in handles])

    def forget_quotes(self, chat_id: str) -> None:
        """Drop the parts of a chat's state that may quote its events."""
        with self.open(chat_id) as chat:
            chat.state.plan = {}
            chat.state.focus = []
            chat.state.undelivered_context = ""

    def expire_states(self, before: float) -> None:
        """Drop the state of chats that have been silent since this time."""
        with self._history.write() as writer:
            writer.drop_marks(_STATE_MARK, before)


def _open_failures(writer: ItemWriter, space: str) -> list[Item]:
    """Return the latest runs of one command that failed, and that no later run has resolved."""
    runs = writer.find(Where([RUN], space, ""), RUNS_SEARCHED)
    return [run for run in runs if (run.data["failed"] or run.data["error"]) and not run.data.get("resolved")]


def _drop_idle_failing_marks(writer: ItemWriter) -> None:
    for space in writer.marks(_FAILING_MARK):
        if not _open_failures(writer, space):
            writer.set_mark(_FAILING_MARK + space, None)
