"""Finding items, and the sentences of them that answer. The store picks items, and a closer look ranks sentences."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxmode.fulltext import terms_in
from ctxmode.memory.items import Item, Where
from ctxmode.memory.store import Store
from ctxmode.text.measure import CUT, clip, size
from ctxmode.text.prose import sentences
from ctxmode.text.terms import terms

CANDIDATES = 40
# Of a very long item, such as a pasted log, only this many of the sentences with a word of the query are weighed.
MAX_SENTENCES = 300
# A sentence's score is the share of the query that it holds, by rarity, plus these at their fullest.
BESIDE = 0.5
"""What only its neighbours hold."""
ITEM = 0.4
"""The store's score for its item, as a share of the best."""
RARITY_POWER = 0.6
MIN_SHARE_OF_BEST = 0.35
# An item this short is shown whole: its sentences depend on each other.
WHOLE_BYTES = 450


class Found(NamedTuple):
    item: Item
    parts: list[str]
    """Its sentences."""
    scores: list[float]
    coverage: float
    """The share of the query that the item holds, by rarity."""

    @property
    def score(self) -> float:
        return max(self.scores)

    def scaled(self, factor: float) -> "Found":
        return self._replace(scores=[score * factor for score in self.scores])


def recall(store: Store, query: str, where: Where, limit: int) -> list[Found]:
    """Best first, and newest first among equals."""
    wanted = terms(query)
    matches = store.search(wanted, where, CANDIDATES + limit)
    if not matches:
        return []
    holding, total = store.counts(wanted, where)
    rarity = [math.log((total + 1.5) / (min(count, total) + 0.5)) ** RARITY_POWER for count in holding]
    whole, present = sum(rarity), sum(value for value, count in zip(rarity, holding, strict=True) if count) or 1
    split = [_sentences(item.text, wanted) for item, _ in matches]
    labels = [" ".join(item.data.get("names", ())) for item, _ in matches]
    held = terms_in({*labels, *(part for parts in split for part in parts)}, wanted)

    def worth(found: set[int]) -> float:
        return sum(rarity[term] for term in sorted(found))

    results = []
    for (item, score), parts, label in zip(matches, split, labels, strict=True):
        sets = [held[part] for part in parts]
        everywhere = held[label].union(*sets)
        is_short = size(item.text) <= WHOLE_BYTES
        scores = []
        for place, own in enumerate(sets):
            near = everywhere if is_short else held[label].union(*sets[max(place - 1, 0) : place + 2])
            scores.append((worth(own) + BESIDE * worth(near - own)) / present + ITEM * score / matches[0][1])
        results.append(Found(item, parts, scores, worth(everywhere) / whole))
    return ranked(results)


def ranked(results: Sequence[Found]) -> list[Found]:
    results = sorted(results, key=lambda found: (-round(found.score, 3), -found.item.created_at))
    return [found for found in results if found.score >= results[0].score * MIN_SHARE_OF_BEST]


def whole(item: Item) -> Found:
    """An item that was not searched for. Its opening says most."""
    parts = sentences(item.text[:20_000]) or [""]
    return Found(item, parts, [0.5 + 0.5 / (1 + place) for place in range(len(parts))], 1)


def quote(
    results: Sequence[Found], top: Callable[[Item], str], limit: int, budget: int, whole_bytes: int = WHOLE_BYTES
) -> list[tuple[Item, str]]:
    """Each item under its top line, with as many of the best sentences as fit. A cut is marked."""
    offers = sorted(
        ((score, rank, place) for rank, found in enumerate(results) for place, score in enumerate(found.scores)),
        key=lambda offer: (-round(offer[0], 3), *offer[1:]),
    )
    chosen: dict[int, dict[int, str]] = {}
    said: set[str] = set()
    for score, rank, place in offers:
        found = results[rank]
        is_new, part = rank not in chosen, found.parts[place]
        if score < offers[0][0] * MIN_SHARE_OF_BEST or budget < 40:
            break
        if (is_new and len(chosen) == limit) or -1 in chosen.get(rank, ()):
            continue
        opening = size(top(found.item)) + 2 + size(CUT) + 1 if is_new else 0
        if is_new and size(found.item.text) <= min(whole_bytes, budget - opening):
            place, part = -1, found.item.text
        elif not chosen:
            part = clip(part, budget - opening - size(CUT) - 2)
        if (
            part
            and (place < 0 or part not in said)
            and (cost := opening + size(part) + (size(CUT) + 2) * (place >= 0)) <= budget
        ):
            chosen.setdefault(rank, {})[place] = part
            said.add(part)
            budget -= cost
    shown = [(results[rank], parts) for rank, parts in sorted(chosen.items())]
    return [(found.item, f"{top(found.item)}\n{_joined(parts, len(found.parts))}") for found, parts in shown]


def _joined(chosen: dict[int, str], total: int) -> str:
    if -1 in chosen:
        return chosen[-1]
    places = (place for place in range(total) if place in chosen or place - 1 in chosen or not place)
    return " ".join(chosen.get(place, CUT) for place in places)


def _sentences(text: str, wanted: Sequence[str]) -> list[str]:
    parts = sentences(text) or [text.strip()]
    if len(parts) <= MAX_SENTENCES:
        return parts
    stems = [term.strip('"').partition(" ")[0][:5] for term in wanted]
    counts = [sum(map(part.lower().__contains__, stems)) for part in parts]
    best = set(sorted(range(len(parts)), key=lambda place: -counts[place])[:MAX_SENTENCES])
    return [parts[place] if place in best else CUT for place in range(len(parts)) if {place, place - 1} & best]
