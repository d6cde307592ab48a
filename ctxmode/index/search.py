"""Finding the best passages for a query. BM25 picks chunks, and a closer look at their text ranks the passages."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import PurePath

from ctxmode.digest.signals import template
from ctxmode.fulltext import terms_in
from ctxmode.index.fts import Index, Match, Scope
from ctxmode.index.query import Query, understand
from ctxmode.index.snippet import Hit, Unit, units_of
from ctxmode.index.sources import FILE, Source, Sources
from ctxmode.text.chunk import STEP, Format
from ctxmode.text.definitions import assigned_name, defined_name

CANDIDATES = 40
# A passage's score is its chunk's BM25, as a share of the best, plus these, each at its fullest.
COVERAGE = 2.0
"""It has all of the query's words, weighed by their rarity."""
EXACT = 1.5
"""It has a path, version or identifier exactly as typed."""
DEFINITION = 1.5
FILE_NAME = 1.0
"""Its file's name or title has the words."""
OTHER_CHUNKS = 0.8
"""The rest of its file matches too."""
# A word counts for less in the next line or sentence, and in the heading.
BESIDE, IN_TITLE = 0.6, 0.6
BESIDE_CHARS = 160
PAIR = 0.25
# Below 1, a common word still counts for something beside a rare one.
RARITY_POWER = 0.6
# A match in a short paragraph is more likely its subject than one in a long one.
LONG_LINE_CHARS = 600
LONG_LINE = 0.8
SIDE_MATTER = 0.6
"""What is left of the score of tests, examples and generated code, unless the query asks for them."""
SAME_FILE = 0.92
"""What is left for each better passage in the same file, so that one file does not fill the reply."""
# A hit this far below the best only shares the query's commonest words with it.
MIN_SHARE_OF_BEST = 0.3
PASSAGES_PER_CHUNK = 3
UNITS_WEIGHED = 12

_SIDE_MATTER = re.compile(
    r"(?:^|[/_.-])(?:(test|spec|example|sample|fixture|mock|bench|demo)(?:s|data|marks)?|(vendor|generated|dist|min|lock"
    r"|bundle|pb2?|snap))(?=[/_.-])|[a-z](Test)s?\."
)


@dataclass(frozen=True, slots=True)
class Results:
    query: Query
    hits: list[Hit]
    """Best first."""
    total: int
    """Chunks that match any word."""
    saw_all: bool


def search(index: Index, sources: Sources, text: str, limit: int, scope: Scope, base: PurePath) -> Results:
    query = understand(text, index, scope)
    matches, total = index.matches(" OR ".join(query.terms), CANDIDATES + 2 * limit, scope) if query.terms else ([], 0)
    saw_all = len(matches) == total
    if total > len(matches) and len(query.words) <= 3 and query.literals:  # Uses must not crowd out the definition.
        defining, _ = index.matches("defined: (" + " OR ".join(query.terms[-2:]) + ")", limit, scope)
        seen = {match[:2] for match in matches}
        matches += [match._replace(score=matches[-1].score) for match in defining if match[:2] not in seen]
    known = sources.by_id({match.source_id for match in matches})
    matches = [match for match in matches if match.source_id in known and known[match.source_id].searchable]
    pieces = {match: units for match in matches if (units := units_of(sources, known[match.source_id], match))}
    if not pieces:
        return Results(query, [], 0, True)
    ranker = _Ranker(query, index, known, pieces, base)
    hits = sorted((hit for match in pieces for hit in ranker.hits(match)), key=lambda hit: -hit.score)
    hits = [hit for hit in _folded(hits, pieces) if hit.score >= hits[0].score * MIN_SHARE_OF_BEST]
    ahead: Counter[int] = Counter()
    for hit in hits:
        hit.score *= SAME_FILE ** ahead[hit.source.id]
        ahead[hit.source.id] += 1
    return Results(query, sorted(hits, key=lambda hit: -hit.score), total, saw_all)


class _Ranker:
    def __init__(
        self, query: Query, index: Index, sources: dict[int, Source], pieces: dict[Match, list[Unit]], base: PurePath
    ) -> None:
        self._query = query
        self._sources = sources
        self._pieces = pieces
        self._paths = {id_: _path(source, base) for id_, source in sources.items()}
        titles = [title for match in pieces for title in (match.heading, _top(match))]
        names = [PurePath(path).stem for path in self._paths.values()]
        texts = {*titles, *names, *(unit.text for units in pieces.values() for unit in units)}
        self._found = terms_in(texts, [*query.terms, *query.pairs])
        # A word that is nowhere says nothing about which passage is best.
        present = set().union(*self._found.values())
        rarity = [
            (-math.log(share)) ** RARITY_POWER * (term in present)
            for term, share in enumerate(index.shares(query.terms))
        ]
        whole = sum(rarity) or 1
        # What nearly every line has, as a route in an access log, tells no line from another.
        lines = Counter(term for terms in self._found.values() for term in terms)
        pairs = [1 - lines[len(rarity) + pair] / len(texts) for pair in range(len(query.pairs))]
        self._worth = [value / whole for value in rarity] + [PAIR * unusual / len(pairs) for unusual in pairs]
        lowered = [text.lower() for text in texts]
        self._literals = {
            re.compile(rf"(?<!\w){re.escape(literal)}(?!\w)"): 1 - sum(literal in text for text in lowered) / len(texts)
            for literal in query.literals
        }
        self._best = max(match.score for match in pieces) or 1
        self._by_source: defaultdict[int, list[float]] = defaultdict(list)
        for match in pieces:
            self._by_source[match.source_id].append(match.score / self._best)

    def hits(self, match: Match) -> list[Hit]:
        source, units = self._sources[match.source_id], self._pieces[match]
        path = self._paths[match.source_id]
        weights = [self._sum(terms) if (terms := self._found[unit.text]) else 0.0 for unit in units]
        lengths: Counter[int] = Counter()
        for unit in units:
            lengths[unit.line] += len(unit.text) + LONG_LINE_CHARS * (unit.cut_before and unit is units[0])
        own = {
            place: (COVERAGE * self._coverage(match, place) + self._exactness(unit.text, match))
            * (LONG_LINE if lengths[unit.line] > LONG_LINE_CHARS else 1)
            for place, unit in sorted(enumerate(units), key=lambda item: -weights[item[0]])[:UNITS_WEIGHED]
            if weights[place] or not (place or any(weights))
        }
        others = sorted(self._by_source[match.source_id], reverse=True)[1:4]
        is_titled = source.format is Format.MARKDOWN
        subject = self._found[PurePath(path).stem] | (self._found[_top(match)] if is_titled else set())
        shared = match.score / self._best + FILE_NAME * self._sum(subject)
        shared += OTHER_CHUNKS * sum(others) / 3 * (source.format is not Format.LOG)
        shared += EXACT * any(path.lower().endswith(literal) for literal in self._query.literals)
        side = _SIDE_MATTER.search(path)
        is_wanted = not side or any(word.startswith("".join(side.groups("")).lower()) for word in self._query.words)
        hits: list[Hit] = []
        for place in sorted(own, key=lambda place: -own[place]):
            if hits and (len(hits) == PASSAGES_PER_CHUNK or own[place] < own[hits[0].focus] * 0.6):
                break
            if not any(template(units[place].text) == template(units[hit.focus].text) for hit in hits):
                hits.append(
                    Hit(source, match, (shared + own[place]) * (1 if is_wanted else SIDE_MATTER), units, weights, place)
                )
        return hits

    def _sum(self, terms: set[int]) -> float:
        return sum(self._worth[term] for term in sorted(terms))

    def _coverage(self, match: Match, place: int) -> float:
        units = self._pieces[match]
        own = self._found[units[place].text]
        beside: set[int] = set()
        for step in (1, -1):
            other, passed = place + step, 0
            while 0 <= other < len(units) and passed < BESIDE_CHARS:
                beside |= self._found[units[other].text]
                other, passed = other + step, passed + len(units[other].text)
        titled = self._found[match.heading] - own - beside
        return self._sum(own) + BESIDE * self._sum(beside - own) + IN_TITLE * self._sum(titled)

    def _exactness(self, text: str, match: Match) -> float:
        query, lowered = self._query, text.lower()
        exact = sum(unusual for literal, unusual in self._literals.items() if literal.search(lowered))
        score = EXACT * exact / (len(query.literals) + len(query.words) / 8) if exact else 0.0
        is_code = self._sources[match.source_id].format is Format.CODE
        if is_code and (name := (defined_name(text) or assigned_name(text)).lower().rpartition(".")[2]):
            spelled = [literal.rpartition(".")[2] for literal in query.literals] or query.words * (
                len(query.words) == 1
            )
            score += DEFINITION * (name.replace("_", "") in (word.replace("_", "") for word in spelled))
        return score


def _top(match: Match) -> str:
    return match.heading.partition(STEP)[0]


def _path(source: Source, base: PurePath) -> str:
    path = PurePath(source.origin if source.kind == FILE else "")
    return path.relative_to(base).as_posix() if path.is_relative_to(base) else path.name


def _folded(hits: list[Hit], pieces: dict[Match, list[Unit]]) -> list[Hit]:
    """Lines of a log that differ only in their numbers are one hit, which counts those that match as well as it."""
    first: dict[object, Hit] = {}
    weights = {hit.match: hit.weights for hit in hits if hit.source.format is Format.LOG}
    focused = {hit.weights[hit.focus] for hit in hits} - {0.0}
    alike: Counter[object] = Counter(
        (match.source_id, template(unit.text), weight)
        for match, own in weights.items()
        for unit, weight in zip(pieces[match], own, strict=True)
        if weight in focused and not unit.cut_before and not unit.cut_after
    )
    for hit in hits:
        key = (hit.source.id, template(hit.units[hit.focus].text), hit.weights[hit.focus])
        hit.copies = alike[key] or 1
        first.setdefault(key if key in alike else id(hit), hit)
    return list(first.values())
