"""Finding entities by any part of their text, without reading all of it."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence

from ctxmode.db.fulltext import terms_in
from ctxmode.db.terms import terms
from ctxmode.memory.graph.model import Entity, Graph

MAX_RANKED = 10
CANDIDATES = 20
STEM_CHARS = 5
MIN_SHARE_OF_BEST = 0.5
IN_NAME = 1.5
# This many entities are read in a fraction of a millisecond. When more are new or changed, the word list is made again.
MAX_UNLISTED = 500
# Text that is part of more words than this is in most entities anyway.
MAX_WORDS = 300


class Finder:
    """Searches a graph through a list of its words, which is far shorter.

    The list serves later versions of the graph too.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders: dict[str, list[Entity]] = {}
        self._words = ""
        self._listed: set[Entity] = set()
        self._entities: Sequence[Entity] = ()
        self._places: dict[Entity, int] = {}
        self._unlisted: list[Entity] = []

    def matching(self, graph: Graph, query: str) -> list[Entity]:
        """Return the entities that hold the whole query, or failing that, the best by its words."""
        with self._lock:
            self._follow(graph.entities)
            return self._holding(query.lower()) or self._ranked(query)

    def _follow(self, entities: Sequence[Entity]) -> None:
        if entities is self._entities:
            return
        self._entities, self._places = entities, {entity: place for place, entity in enumerate(entities)}
        self._unlisted = [entity for entity in entities if entity not in self._listed]
        if len(self._unlisted) > MAX_UNLISTED:
            holders = defaultdict(list)
            for entity in entities:
                for word in set(entity.lowered.replace("\0", " ").split()):
                    holders[word].append(entity)
            self._holders, self._words = holders, "\n".join(["", *holders, ""])
            self._listed, self._unlisted = set(entities), []

    def _holding(self, text: str) -> list[Entity]:
        piece, end = max(text.split(), key=len, default=""), 0
        words: list[str] = []
        while piece and len(words) < MAX_WORDS and (at := self._words.find(piece, end)) >= 0:
            end = self._words.find("\n", at)
            words.append(self._words[self._words.rfind("\n", 0, at) + 1 : end])
        if not piece or len(words) == MAX_WORDS:
            return [entity for entity in self._entities if text in entity.lowered]
        candidates = {entity for word in words for entity in self._holders[word]}.union(self._unlisted)
        found = (entity for entity in candidates if entity in self._places and text in entity.lowered)
        return sorted(found, key=self._places.__getitem__)

    def _ranked(self, query: str) -> list[Entity]:
        wanted = terms(query)
        rough: Counter[Entity] = Counter()
        worth, stems = [], []
        for term in wanted:
            word = term.strip('"').partition(" ")[0]
            stems.append(word[: max(len(word) - 3, STEM_CHARS)].removesuffix("s") or word)
            # A letter or two is part of everything, so it only counts once a longer word has found the entity.
            is_telling = len(word) > 2 or not word.isascii() or all(len(other) <= len('"ab"') for other in wanted)
            holders = self._holding(stems[-1]) if is_telling else []
            worth.append(math.log(1 + len(self._entities) / (len(holders) + 1)) if is_telling else math.log(2))
            rough.update(dict.fromkeys(holders, int(worth[-1] * 1000)))
        texts = {
            entity: " ".join(
                said for said in (entity.type, *entity.observations) if any(map(said.lower().__contains__, stems))
            )
            for entity, _ in rough.most_common(CANDIDATES)
        }
        held = terms_in({*texts.values(), *(entity.name for entity in texts)}, wanted)
        scores = {
            entity: sum(
                worth[term] * (IN_NAME if term in held[entity.name] else 1) for term in held[text] | held[entity.name]
            )
            for entity, text in texts.items()
        }
        best = sorted(scores, key=lambda entity: -scores[entity])[:MAX_RANKED]
        return [entity for entity in best if scores[entity] and scores[entity] >= scores[best[0]] * MIN_SHARE_OF_BEST]
