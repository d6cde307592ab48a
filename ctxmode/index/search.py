"""Finding the best passages for a query: BM25 picks chunks, then the best window of each becomes a snippet."""

import math
import re
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from ctxmode.index.fts import TOKENIZER, Index, Match
from ctxmode.index.query import terms
from ctxmode.index.sources import Source, Sources
from ctxmode.text.chunk import Format
from ctxmode.text.decode import plain
from ctxmode.text.measure import CUT, size
from ctxmode.text.words import identifier_parts, spaced

CANDIDATES_PER_HIT = 4
# A hit this far below the best only shares the query's commonest words with it.
MIN_SHARE_OF_BEST = 0.3
# A line longer than this is quoted by the sentence.
MAX_UNIT_CHARS = 400
# Matches this many lines or sentences apart still count as one passage.
WINDOW_UNITS = 5
# Records of a log are unrelated to all but their neighbours.
LOG_CONTEXT_LINES = 2

_UNIT = re.compile(
    rf".{{1,{MAX_UNIT_CHARS}}}?[.!?;] +|.{{1,{MAX_UNIT_CHARS}}}(?:$|\}},|[ ,])|.{{1,{MAX_UNIT_CHARS}}}", re.S
)


class Unit(NamedTuple):
    """A line, or a sentence of a long one."""

    line: int
    text: str
    cut_before: bool
    cut_after: bool


@dataclass(frozen=True, slots=True)
class Hit:
    source: Source
    heading: str
    score: float
    units: Sequence[Unit]
    weights: Sequence[float]
    """How well each unit matches."""
    focus: int
    """The unit that the snippet must hold."""

    def snippet(self, max_bytes: int) -> list[tuple[int, str]]:
        """Numbered lines around the focus, grown towards other matches for as long as they fit."""
        first = last = self.focus
        low, high = self._limits()
        room = max_bytes - self._cost(first)
        while True:
            steps = [index for index in (last + 1, first - 1) if low <= index <= high and self._cost(index) <= room]
            if not steps:
                break
            index = max(steps, key=self._pull)
            first, last, room = min(first, index), max(last, index), room - self._cost(index)
        return _joined(self.units[first : last + 1])

    def _cost(self, index: int) -> int:
        unit = self.units[index]
        return size(unit.text) + len(str(unit.line)) + 2

    def _pull(self, index: int) -> float:
        """Matches that lie ahead attract. Otherwise what follows a match is worth twice what precedes it."""
        ahead = self.weights[index:] if index > self.focus else self.weights[index::-1]
        nearby = max(weight / (1 + distance) for distance, weight in enumerate(ahead[:WINDOW_UNITS]))
        share = nearby / (self.weights[self.focus] or 1)
        return (0.3 + share) / (abs(index - self.focus) * (1 if index > self.focus else 2))

    def _limits(self) -> tuple[int, int]:
        if self.source.format is not Format.LOG:
            return 0, len(self.units) - 1
        strong = [index for index, weight in enumerate(self.weights) if weight >= self.weights[self.focus] / 2]
        if len(strong) > len(self.units) // 2:
            strong = [self.focus]
        last = max(strong)
        while last + 1 < len(self.units) and self.units[last + 1].text[:1].isspace():
            last += 1  # A stack trace belongs to its record.
        return max(0, min(strong) - LOG_CONTEXT_LINES), min(len(self.units) - 1, last + LOG_CONTEXT_LINES)


def search(
    index: Index, sources: Sources, query: str, limit: int, only: Collection[int] | None, is_code: bool | None
) -> list[Hit]:
    """Hits, best first. There may be more than `limit`, since the reply drops those that repeat each other."""
    wanted = terms(query)
    if not wanted:
        return []
    matches = index.matches(" OR ".join(wanted), (limit + 1) * CANDIDATES_PER_HIT, only, is_code)
    known = sources.by_id({match.source_id for match in matches})
    matches = [match for match in matches if match.source_id in known and known[match.source_id].searchable]
    if not matches:
        return []
    rarity = [-math.log(share) for share in index.shares(wanted)]
    pieces = [_units(sources, known[match.source_id], match) for match in matches]
    hits = [
        _hit(known[match.source_id], match, units, found, rarity)
        for match, units, found in zip(matches, pieces, _terms_in(pieces, wanted), strict=True)
    ]
    return [hit for hit in hits if hit.score >= hits[0].score * MIN_SHARE_OF_BEST]


def _units(sources: Sources, source: Source, match: Match) -> list[Unit]:
    before = min(match.start, 1)
    data = sources.read(source, match.start - before, match.start + match.size)
    starts_mid_line = bool(before) and not data.startswith(b"\n")
    ends_mid_line = not data.endswith(b"\n") and match.start + match.size < source.size
    lines = plain(data[before:]).removesuffix("\n").split("\n")
    units = []
    for index, line in enumerate(lines):
        parts = _UNIT.findall(line) if len(line) > MAX_UNIT_CHARS else [line]
        for place, part in enumerate(parts):
            cut_before = place > 0 or (index == 0 and starts_mid_line)
            cut_after = place < len(parts) - 1 or (index == len(lines) - 1 and ends_mid_line)
            units.append(Unit(match.first_line + index, part, cut_before, cut_after))
    return units


def _terms_in(pieces: list[list[Unit]], wanted: list[str]) -> list[list[set[int]]]:
    """Which terms each unit holds. A scratch FTS5 table decides, so that stemming is exactly that of the index."""
    found: list[list[set[int]]] = [[set() for _ in units] for units in pieces]
    flat = [held for piece in found for held in piece]
    texts = (unit.text for units in pieces for unit in units)
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(
            f"CREATE VIRTUAL TABLE units USING fts5 (body, content='', columnsize=0, tokenize='{TOKENIZER}')"
        )
        rows = ((row, f"{spaced(text)} {identifier_parts(text)}") for row, text in enumerate(texts))
        scratch.executemany("INSERT INTO units (rowid, body) VALUES (?, ?)", rows)
        for number, term in enumerate(wanted):
            for (row,) in scratch.execute("SELECT rowid FROM units WHERE units MATCH ?", (term,)):
                flat[row].add(number)
    return found


def _hit(source: Source, match: Match, units: list[Unit], found: list[set[int]], rarity: list[float]) -> Hit:
    # A term on every line of the chunk does not tell its lines apart.
    spread = [sum(term in held for held in found) / len(found) for term in range(len(rarity))]
    worth = [weight * (1.05 - share) for weight, share in zip(rarity, spread, strict=True)]
    weights = [sum(worth[term] for term in held) for held in found]

    def passage_weight(index: int) -> float:
        nearby = set().union(*found[max(0, index - WINDOW_UNITS // 2) : index + WINDOW_UNITS // 2 + 1])
        return weights[index] + sum(worth[term] for term in nearby)

    return Hit(source, match.heading, match.score, units, weights, max(range(len(units)), key=passage_weight))


def _joined(units: Sequence[Unit]) -> list[tuple[int, str]]:
    lines: dict[int, str] = {}
    for unit in units:
        lines[unit.line] = lines.get(unit.line, CUT * unit.cut_before) + unit.text
    lines[units[-1].line] += CUT * units[-1].cut_after
    return [(number, text) for number, text in lines.items() if text.strip()]
