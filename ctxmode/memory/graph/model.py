"""A graph as a value. Each change gives a new one, and leaves the parts that it did not touch the same objects."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ctxmode.base.errors import BadInput


@dataclass(frozen=True, eq=False)
class Entity:
    """A named thing, and what is known about it."""

    name: str
    type: str
    observations: tuple[str, ...]
    origin: Any = field(default=None, repr=False)
    """Where it was read from. That place alone knows what this is."""
    author: str = ""
    """In a team: who made it, and then who added to it."""

    @cached_property
    def lowered(self) -> str:
        return "\0".join((self.name, self.type, *self.observations)).lower()

    def json(self) -> dict[str, Any]:
        return {"name": self.name, "entityType": self.type, "observations": list(self.observations)} | _by(self.author)


@dataclass(frozen=True)
class Relation:
    """A link from one entity's name to another's."""

    start: str
    end: str
    type: str
    origin: Any = field(default=None, repr=False, compare=False)
    author: str = field(default="", compare=False)

    def json(self) -> dict[str, str]:
        return {"from": self.start, "to": self.end, "relationType": self.type} | _by(self.author)


def _by(author: str) -> dict[str, str]:
    return {"author": author} if author else {}


def entity_from(record: Mapping[str, Any], origin: Any = None, author: str = "") -> Entity:
    """Read an entity from a record."""
    said = record.get("observations") or []
    observations = tuple(map(str, said if isinstance(said, list) else [said]))
    return Entity(str(record["name"]), str(record.get("entityType") or ""), observations, origin, author)


def relation_from(record: Mapping[str, Any], origin: Any = None, author: str = "") -> Relation:
    """Read a relation from a record."""
    return Relation(str(record["from"]), str(record["to"]), str(record.get("relationType") or ""), origin, author)


@dataclass(frozen=True)
class Graph:
    """Entities and relations.

    As in the server that this replaces, one call may add a thing twice: only what existed is skipped.
    """

    entities: Sequence[Entity] = ()
    relations: Sequence[Relation] = ()

    def with_entities(self, entities: Iterable[Entity]) -> tuple["Graph", list[Entity]]:
        """Return the graph with the entities whose names are new, and those entities."""
        names = {entity.name for entity in self.entities}
        added = [entity for entity in entities if entity.name not in names]
        return Graph([*self.entities, *added], self.relations), added

    def with_relations(self, relations: Iterable[Relation]) -> tuple["Graph", list[Relation]]:
        """Return the graph with the relations that are new, and those relations."""
        known = set(self.relations)
        added = [relation for relation in relations if relation not in known]
        return Graph(self.entities, [*self.relations, *added]), added

    def with_observations(
        self, additions: Iterable[tuple[str, Sequence[str]]], author: str = ""
    ) -> tuple["Graph", list[list[str]]]:
        """Return the graph with more observations, and the new ones for each entity.

        Raise BadInput for an unknown name.
        """
        entities, places, results = list(self.entities), self._places(), []
        for name, contents in additions:
            if name not in places:
                raise BadInput(f"Entity with name {name} not found")
            entity = entities[places[name]]
            known = set(entity.observations)
            results.append(added := [content for content in contents if content not in known])
            authors = ", ".join(filter(None, dict.fromkeys([*entity.author.split(", "), author])))
            if added:
                entities[places[name]] = replace(entity, observations=(*entity.observations, *added), author=authors)
        return Graph(entities, self.relations), results

    def without_entities(self, names: Collection[str]) -> "Graph":
        """Return the graph without these entities and their relations."""
        relations = [
            relation for relation in self.relations if relation.start not in names and relation.end not in names
        ]
        return Graph([entity for entity in self.entities if entity.name not in names], relations)

    def without_observations(self, deletions: Iterable[tuple[str, Callable[[str], bool]]]) -> "Graph":
        """Return the graph without the observations that each entity's test picks."""
        entities, places = list(self.entities), self._places()
        for name, is_deleted in deletions:
            if name in places:
                entity = entities[places[name]]
                kept = tuple(said for said in entity.observations if not is_deleted(said))
                entities[places[name]] = entity if kept == entity.observations else replace(entity, observations=kept)
        return Graph(entities, self.relations)

    def without_relations(self, relations: Collection[Relation]) -> "Graph":
        """Return the graph without these relations."""
        return Graph(self.entities, [relation for relation in self.relations if relation not in relations])

    def named(self, names: Collection[str]) -> list[Entity]:
        """Return the entities with these names."""
        return [entity for entity in self.entities if entity.name in names]

    @cached_property
    def touching(self) -> Mapping[str, list[int]]:
        """For each name, the places of the relations that have it at an end."""
        places = defaultdict(list)
        for place, relation in enumerate(self.relations):
            for name in {relation.start, relation.end}:
                places[name].append(place)
        return dict(places)

    def _places(self) -> dict[str, int]:
        return {entity.name: place for place, entity in reversed(list(enumerate(self.entities)))}
