"""Scoring the sifted lines, and filling a budget with the best."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctxmode.digest.sift import CONTEXT_AFTER, CONTEXT_BEFORE, Line, sift
from ctxmode.digest.signals import ERROR, is_summary, reports_exit, severity, template
from ctxmode.text.lines import Passage
from ctxmode.text.measure import clip, size
from ctxmode.text.words import key_words

NEVER_LOST = 3.0
# Below this a line is filler, which is used only when nothing in the source was understood.
RELEVANT = 0.1
# An error counts half as much this many lines before the end of the failing step.
HALF_DISTANCE_LINES = 80
ENDING_LINES = 3
MAX_INTENT_WORDS = 20
MIN_CLIPPED_BYTES = 60


@dataclass(frozen=True, slots=True)
class Request:
    budget_bytes: int
    failed: bool | None = None
    """None where there is no status, as for a file."""
    intent: str = ""
    stderr_spans: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True, slots=True)
class Digest:
    rows: list[str]
    lines_shown: int


def digest(source: Iterable[Passage], request: Request) -> Digest:
    wanted = [_stem(word) for word in key_words(request.intent)[:MAX_INTENT_WORDS]]
    lines, whole = sift(source, wanted)
    if not lines:
        return Digest([], 0)
    kinds = [template(line.text) for line in lines]
    copies: Counter[str] = Counter()
    for line, kind in zip(lines, kinds, strict=True):
        copies[kind] += line.copies
    scores, understood = _score(lines, kinds, wanted, request)
    chosen: dict[int, str] = {}
    shown_kinds = set()
    room = request.budget_bytes
    ranked = sorted(range(len(lines)), key=lambda index: -scores[index])
    for fold in (True,) if understood else (True, False):
        for index in ranked:
            if (understood and scores[index] < RELEVANT) or room < 10:
                break
            line, kind = lines[index], kinds[index]
            repeated = kind in shown_kinds and scores[index] < NEVER_LOST
            if index in chosen or (fold and repeated and copies[kind] > 2):
                continue
            # Where the middle was skipped, only trouble was counted there.
            countable = copies[kind] > 2 and kind not in shown_kinds and (whole or severity(line.text))
            count = f"×{copies[kind]} " if countable else ""
            row = f"{line.number} {count}{line.text}"
            if scores[index] >= NEVER_LOST:
                row = clip(row, max(room // 2, min(room - 1, MIN_CLIPPED_BYTES)))
            if size(row) < room:
                chosen[index] = row
                shown_kinds.add(kind)
                room -= size(row) + 1
    return Digest([chosen[index] for index in sorted(chosen)], len({lines[index].number for index in chosen}))


def _stem(word: str) -> str:
    word = word.lower()
    return next((word[: -len(end)] for end in ("ing", "ed", "es", "s") if word.endswith(end) and len(word) > 5), word)


def _score(lines: list[Line], kinds: list[str], wanted: list[str], request: Request) -> tuple[list[float], bool]:
    """Each line's worth, and whether the source was understood well enough to leave the budget unfilled."""
    last = len(lines) - 1
    scores = [0.09 / (1 + min(index, last - index) / 20) for index in range(len(lines))]
    summaries = [index for index in range(max(0, last - 15), last + 1) if is_summary(lines[index].text)]
    severities = [severity(line.text) for line in lines]
    errors = [index for index, level in enumerate(severities) if level == ERROR]
    matched = _add_intent(scores, lines, wanted)
    for index in summaries[-2:]:
        scores[index] = NEVER_LOST + 1
    if request.failed is False and summaries and not errors and (matched or not wanted):
        return scores, True
    end = next((index for index, line in enumerate(lines) if request.failed and reports_exit(line.text)), last)
    seen = set()
    for index, level in enumerate(severities):
        if level and (kinds[index] not in seen or end - index < HALF_DISTANCE_LINES):
            distance = end - index if index <= end else 10 * (index - end) + 3 * HALF_DISTANCE_LINES
            nearness = max(0.15, 1 / (1 + distance / HALF_DISTANCE_LINES)) if request.failed else 0.8
            _spread(scores, lines, index, level * nearness)
            seen.add(kinds[index])
    for index, line in enumerate(lines):
        if any(first <= line.number <= stop and stop - line.number < 10 for first, stop in request.stderr_spans[-3:]):
            scores[index] = max(scores[index], 0.5)
    causes = [index for index in errors if "Caused by" in lines[index].text]
    ending = range(max(0, last - ENDING_LINES + 1), last + 1)
    for index in (*errors[:1], *[index for index in errors if index < end][-1:], *causes[-1:], end, *ending, 0):
        scores[index] = max(scores[index], NEVER_LOST + severities[index])
    return scores, matched or bool(request.failed and errors)


def _add_intent(scores: list[float], lines: list[Line], wanted: list[str]) -> bool:
    lowered = [line.text.lower() for line in lines] if wanted else []
    weights = [0.0] * len(lines)
    for word in wanted:
        holders = [index for index, text in enumerate(lowered) if word in text]
        for index in holders:
            weights[index] += math.log(len(lines) / len(holders))
    best = max(weights)
    for index, weight in enumerate(weights):
        if weight > best / 3:
            _spread(scores, lines, index, 1.5 * (weight / best) ** 2)
    return best > 0


def _spread(scores: list[float], lines: list[Line], index: int, weight: float) -> None:
    """Give a line its weight, and its neighbours a share that falls with distance."""
    for other in range(max(0, index - CONTEXT_BEFORE), min(len(lines), index + CONTEXT_AFTER + 1)):
        if abs(lines[other].number - lines[index].number) <= 2 * CONTEXT_AFTER:
            decay = 0.88 ** (other - index) if other >= index else 0.75 ** (index - other)
            scores[other] = max(scores[other], weight * decay)
