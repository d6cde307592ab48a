"""All that the memory tools work on, for one caller: the user of this machine, or a member of a team."""

from collections.abc import Callable
from dataclasses import dataclass

from ctxmode.base.errors import MissingModel
from ctxmode.memory.conversations import Conversations
from ctxmode.memory.facts import Facts
from ctxmode.memory.graph.homes import Home
from ctxmode.memory.items import Where
from ctxmode.memory.meaning import Meaning
from ctxmode.memory.notes import Notes
from ctxmode.memory.recall import Found, recall
from ctxmode.memory.store import Store


@dataclass(frozen=True, slots=True)
class Access:
    """The memories that one caller may use."""

    store: Store
    facts: Facts
    graph: Home
    repository: str
    meaning: Meaning | None = None
    user: str = ""
    """Who has proved to be asking, if anyone had to."""
    is_local: bool = True
    folder: Callable[[], str] | None = None
    """Where its conversations belong, if that may not be the repository."""

    @property
    def notes(self) -> Notes:
        """The caller's notes."""
        return Notes(self.store, self.repository)

    def conversations(self) -> Conversations:
        """Return the messages as this caller sees them now."""
        return Conversations(
            self.store, self.folder() if self.folder else self.repository, self.user.lower(), is_local=self.is_local
        )

    def recall(self, query: str, where: Where, limit: int, tick: Callable[[], None]) -> tuple[list[Found], str]:
        """Search the store.

        Return the items found, and a warning if search by meaning was wanted and could not be had.
        """
        try:
            return recall(self.store, query, where, limit, self.meaning, tick), ""
        except MissingModel as error:
            return recall(self.store, query, where, limit), str(error)
