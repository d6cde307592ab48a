"""A part of a graph that fits a budget, as valid JSON that says what is left."""

import json
from collections.abc import Sequence
from typing import Any

from ctxmode.base.errors import BadInput
from ctxmode.memory.graph.model import Entity, Graph
from ctxmode.text.measure import size

# The brackets, and the keys that say what is left.
FRAME_BYTES = 125


def as_text(value: Any) -> str:
    """Write a value as the indented JSON that replies use."""
    return json.dumps(value, indent=2, ensure_ascii=False)


def page(graph: Graph, chosen: Sequence[Entity] | None, offset: int, skip: int, budget: int) -> dict[str, Any]:
    """The chosen entities from `offset`, or all, each with its relations.

    One that is too large alone is split: `skip` counts its observations, and then its relations. Relations between
    names that are no entity's count as one last entity.
    """
    units: list[Entity | None] = list(graph.entities if chosen is None else chosen)
    names = {entity.name for entity in graph.entities} if chosen is None else set()
    loose = [n for n, one in enumerate(graph.relations if chosen is None else ()) if not {one.start, one.end} & names]
    if loose:
        units.append(None)
    entities: list[dict[str, Any]] = []
    places: set[int] = set()
    room, rest = budget - FRAME_BYTES, {}
    for number, entity in enumerate(units[offset:], offset):
        said = entity.observations if entity else ()
        touching = graph.touching.get(entity.name, []) if entity else loose
        parts: list[str | int] = [*said, *touching]
        del parts[:skip]
        shell = {**entity.json(), "observations": []} if entity else None
        room -= _cost(shell) + 8 if shell else 0
        taken = []
        for part in parts:
            if isinstance(part, str):
                room -= _cost(part) + 4
            elif part not in places:
                room -= _cost(graph.relations[part].json())
            if room < 0:
                break
            taken.append(part)
        if room < 0 and (number > offset or not taken):
            if number == offset:
                raise BadInput(f"Nothing more fits in {budget:,} bytes. Raise budget to {budget - room:,}.")
            rest = {"remaining": len(units) - number, "nextOffset": number}
            break
        entities += [{**shell, "observations": [part for part in taken if isinstance(part, str)]}] if shell else []
        places.update(part for part in taken if isinstance(part, int))
        if room < 0:
            rest = {"remaining": len(units) - number, "nextOffset": number, "nextSkip": skip + len(taken)}
            break
        skip = 0
    return {"entities": entities, "relations": [graph.relations[place].json() for place in sorted(places)], **rest}


def _cost(value: Any) -> int:
    """Return a value's bytes as a member of one of the two lists.

    The fast encoder does not indent, so that is reckoned.
    """
    indents = 12 + 6 * len(value) if isinstance(value, dict) else 6
    return size(json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()) + indents
