"""Lines that the caller asked about, with the record that each belongs to."""

import math
import re
from collections import Counter

from ctxmode.digest.model import MESSAGE_BYTES, Candidate
from ctxmode.digest.sheet import MAX_GAP, Sheet
from ctxmode.digest.signals import RECORD_HEADS
from ctxmode.text.words import key_words

MAX_WORDS = 20
# Above any error but the first, and below all that is never lost.
BEST_MATCH = 1.6
MIN_SHARE_OF_BEST = 0.6
MAX_MATCHES = 25
MAX_ALIKE = 3
# Each further match counts this much of the one before, so that many matches do not push out a failure.
CROWDING = 0.88
RECORD_LINES = 6


def stems(intent: str) -> list[str]:
    """Cut so that "changed" finds "changes". A compound such as job-7266 also counts whole."""
    words = [word.lower() for word in key_words(intent)]
    cut = [re.sub(r"(?<=\w{4})(?:ing|ed|es|s)$", "", word) for word in words if len(word) > 1 or len(words) == 1]
    return list(dict.fromkeys(cut + re.findall(r"\w+(?:[-./:]\w+)+", intent.lower())))[:MAX_WORDS]


def matches(sheet: Sheet, wanted: list[str]) -> list[Candidate]:
    lowered = [line.text.lower() for line in sheet.lines]
    total = sum(line.copies for line in sheet.lines) + 1
    weights = [0.0] * len(sheet)
    rarest: dict[int, tuple[float, int]] = {}
    for word in wanted:
        holders = [index for index, text in enumerate(lowered) if word in text]
        rarity = math.log(total / min(max(1, sum(sheet.lines[index].copies for index in holders)), total))
        for index in holders:
            weights[index] += rarity
            rarest[index] = max(rarest.get(index, (0, 0)), (rarity, lowered[index].find(word)))
    best = max(weights, default=0)
    found = sorted((i for i in rarest if weights[i] > best * MIN_SHARE_OF_BEST), key=lambda index: -weights[index])
    rows: list[Candidate] = []
    alike: Counter[str] = Counter()
    for index in found:
        if alike.total() == MAX_MATCHES:
            break
        if alike[sheet.templates[index]] == MAX_ALIKE:
            continue
        worth = BEST_MATCH * (weights[index] / best) ** 2 * CROWDING ** alike.total()
        alike[sheet.templates[index]] += 1
        rows.append(Candidate.of(sheet.lines[index], worth, MESSAGE_BYTES, rarest[index][1]))
        rows += [Candidate.of(sheet.lines[other], worth * share) for other, share in _record(sheet, index)]
    return rows


def _record(sheet: Sheet, index: int) -> list[tuple[int, float]]:
    """The lines that place a match: its headings, the head of its record, what is nested in it, its neighbours."""
    context = []
    for pattern, length in RECORD_HEADS:
        start = next((other for other in range(index - 1, -1, -1) if pattern.match(sheet.lines[other].text)), None)
        if start is not None and not pattern.match(sheet.lines[index].text):
            head_lines = [
                other for other in range(start, min(start + length, index)) if other == start or sheet.gap(other) < 2
            ]
            context += [(other, 0.9 if other in (start, start + length - 1) else 0.4) for other in head_lines]
    top = index
    while (parent := sheet.parent(top)) is not None:
        context.append((parent, 0.6))
        top = parent
    head = next((other for other in range(top, max(top - RECORD_LINES, -1), -1) if sheet.gap(other)), top)
    if top != index or head != top:
        context += [(other, 0.9 if other == head else 0.4) for other in range(head, min(head + 4, index))]
    for distance, other in enumerate(range(index + 1, min(index + 1 + 2 * RECORD_LINES, len(sheet)))):
        is_nested = sheet.indents[other] > sheet.indents[index]
        if sheet.gap(other) > MAX_GAP or (distance and not is_nested):
            break
        context.append((other, (0.6 if is_nested else 0.25) * 0.85**distance * sheet.share(other)))
    if not sheet.gap(index):
        context.append((index - 1, 0.2))
    return context
