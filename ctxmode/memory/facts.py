"""Facts about a person, which nobody else may see or delete."""

from typing import Protocol

from ctxmode.memory.items import FACT, Item, Where
from ctxmode.memory.store import Store


class Facts(Protocol):
    """A place that keeps facts about users."""

    def of(self, user: str) -> list[Item]:
        """Return a user's facts, oldest first."""

    def add(self, user: str, text: str) -> Item:
        """Save a fact, or return the same one if the user has it already."""

    def holding(self, text: str, user: str | None) -> list[Item]:
        """Return the facts with exactly this text, of one user or of any."""

    def remove(self, item: Item) -> None: ...

    def check(self) -> None: ...

    def close(self) -> None: ...


class FactsInStore:
    """Keeps facts about users beside the other memories. A UPN is the same whatever its case."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def of(self, user: str) -> list[Item]:
        return self._store.find(Where([FACT], "", user.lower()))[::-1]

    def add(self, user: str, text: str) -> Item:
        with self._store.write(f"facts:{user.lower()}") as writer:
            same = writer.find(Where([FACT], "", user.lower(), text=text), 1)
            item = same[0] if same else writer.add(Item(FACT, text, owner=user.lower()))
        assert item
        return item

    def holding(self, text: str, user: str | None) -> list[Item]:
        return self._store.find(Where([FACT], "", user and user.lower(), text=text))

    def remove(self, item: Item) -> None:
        with self._store.write() as writer:
            writer.remove(Where(ids=[item.id]))

    def check(self) -> None:
        """Do nothing, since the store is checked by its owner."""

    def close(self) -> None:
        """Do nothing, since the store is closed by its owner."""
