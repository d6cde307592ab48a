"""Service logs: the span, the counts by level, and each severe or rare kind of event once."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ctxmode.digest.events import DEBUG, ERROR, FATAL, INFO, WARN, Event, parse
from ctxmode.digest.model import MESSAGE_BYTES, NEVER_LOST, DigestRequest, Draft, Failure, note
from ctxmode.digest.sheet import FRAMES, MAX_GAP, Sheet
from ctxmode.digest.signals import Role
from ctxmode.text.measure import count, one_line

# Kinds that share this much of their words are one kind with different values. Severe ones must be closer.
ALIKE, SEVERE_ALIKE = 0.55, 0.8
MAX_COMPARED = 150
RARE_SHARE = 0.01
RARE_SHOWN = 10
COMMON_SHOWN = 2
LINES_BEFORE_FIRST = 2
OWN_FRAMES = 2
WORTH = {FATAL: 1.5, ERROR: 1.2, WARN: 0.6}
RECORD_BYTES = 600


@dataclass
class Kind:
    event: Event
    words: frozenset[str]
    first: int
    count: int = 0


def is_service_log(sample: list[str]) -> bool:
    outer = [line for line in sample if not line[:1].isspace()]
    return len(outer) >= 3 and sum(parse(line) is not None for line in outer) >= len(outer) * 0.6


def read(sheet: Sheet, request: DigestRequest) -> Draft:
    events = {index: event for index, line in enumerate(sheet.lines) if (event := parse(line.text))}
    starts = [*events, len(sheet)]
    records = {start: range(start, stop) for start, stop in zip(starts, starts[1:], strict=False)}  # noqa: RUF007
    kinds = _kinds(sheet, events, records)
    total = sum(kind.count for kind in kinds)
    severe = [kind for kind in kinds if _is_severe(sheet, kind, records)]
    severe_firsts = {kind.first for kind in severe}
    for kind in kinds:
        sheet.counts[kind.first] = kind.count
        if kind.first in severe_firsts:
            worth = WORTH.get(kind.event.level, 1.0)
            sheet.raise_to(kind.first, worth)
            _weigh_trace(sheet, records[kind.first][1:], worth)
        elif kind.event.is_notable or sheet.roles[kind.first] is Role.SUSPECT:
            sheet.raise_to(kind.first, WORTH.get(kind.event.level, 0.4))
    quiet = sorted((kind for kind in kinds if not sheet.worth[kind.first]), key=lambda kind: kind.count)
    rare = [kind for kind in quiet if kind.count <= max(1, total * RARE_SHARE)]
    for kind in rare[:RARE_SHOWN]:
        sheet.raise_to(kind.first, 0.3)
    for kind in quiet[len(rare) :][-COMMON_SHOWN:]:
        sheet.raise_to(kind.first, 0.25)
    if severe:
        sheet.raise_to(severe[0].first, NEVER_LOST)
        before = [index for index in events if index < severe[0].first][-LINES_BEFORE_FIRST:]
        for place, index in enumerate(reversed(before)):
            sheet.raise_to(index, 0.7 - 0.2 * place)
    _weigh_strays(sheet, records)
    sheet.raise_to(len(sheet) - 1, NEVER_LOST - 1 if request.failed else 0.35)
    rows = sheet.candidates()
    for index, event in events.items():
        rows[index].max_bytes = RECORD_BYTES if event.is_severe else MESSAGE_BYTES if event.is_notable else 200
    failures = [Failure(kind.event.kind, one_line(kind.event.kind, 90)) for kind in severe if request.failed]
    return Draft([note(_overview(kinds, events), NEVER_LOST - 0.5), *rows], failures=failures)


def _kinds(sheet: Sheet, events: dict[int, Event], records: dict[int, range]) -> list[Kind]:
    kinds: list[Kind] = []
    exact: dict[tuple[str, ...], Kind] = {}
    comparable: defaultdict[tuple[str, ...], list[Kind]] = defaultdict(list)
    for index, event in events.items():
        # One message may head different exceptions.
        causes = [sheet.templates[i] for i in records[index][1:] if sheet.roles[i] is Role.ERROR and not sheet.gap(i)]
        family = (event.level, event.status, sheet.roles[index].name if not event.level else "", *causes[-1:])
        kind = exact.get((event.kind, *family))
        if not kind:
            words = frozenset(event.kind.replace("/", " ").split())
            needed = SEVERE_ALIKE if event.is_severe else ALIKE
            others = comparable[family][:MAX_COMPARED]
            kind = next((other for other in others if _likeness(words, other.words) >= needed), None)
            if not kind:
                kind = Kind(event, words, index)
                kinds.append(kind)
                comparable[family].append(kind)
            exact[event.kind, *family] = kind
        kind.count += sheet.lines[index].copies
    return kinds


def _likeness(some: frozenset[str], others: frozenset[str]) -> float:
    return len(some & others) / max(len(some), len(others), 1)


def _is_severe(sheet: Sheet, kind: Kind, records: dict[int, range]) -> bool:
    """By its level. Where it has none, or has a stack trace, by its words."""
    lines = records[kind.first][bool(kind.event.level or kind.event.status) :]
    return kind.event.is_severe or any(sheet.roles[i] is Role.ERROR and sheet.gap(i) <= MAX_GAP for i in lines)


def _weigh_trace(sheet: Sheet, lines: range, worth: float) -> None:
    """Every message of a record, and the project's own frames that are nearest to where each was raised."""
    frames: list[int] = []
    messages = []
    for place, index in enumerate(lines):
        if sheet.gap(index) > MAX_GAP:
            break
        if sheet.roles[index] is Role.ERROR:
            messages.append(index)
            sheet.raise_to(index, worth * 0.95)
        elif sheet.roles[index] is Role.FRAME:
            frames.append(index)
        elif sheet.roles[index] not in FRAMES:
            sheet.raise_to(index, worth * sheet.share(index) * 0.5 * 0.85**place)
    for message in messages or lines[:1]:
        below, above = [i for i in frames if i >= message], [i for i in frames if i < message]
        is_python = bool(above) and sheet.lines[above[-1]].text.lstrip().startswith("File ")
        for place, index in enumerate((above[::-1] if is_python else below)[:OWN_FRAMES]):
            sheet.raise_to(index, worth * (0.8 if message == (messages or lines)[-1] else 0.5) * 0.7**place)
    if messages and worth >= WORTH[ERROR]:
        sheet.raise_to(messages[-1], worth)


def _weigh_strays(sheet: Sheet, records: dict[int, range]) -> None:
    """An error that no shown record holds, such as a crash that bypassed the logger."""
    shown = {kind for kind, worth in zip(sheet.templates, sheet.worth, strict=True) if worth}
    for index, role in enumerate(sheet.roles):
        if role is Role.ERROR and index not in records and sheet.templates[index] not in shown:
            shown.add(sheet.templates[index])
            sheet.spread(index, 0.9)


def _overview(kinds: list[Kind], events: dict[int, Event]) -> str:
    levels: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for kind in kinds:
        levels[kind.event.level] += kind.count
        statuses[kind.event.status] += kind.count
    times = [event.time for event in events.values() if event.time]
    parts = [f"log of {count(levels.total(), 'record')}, {count(len(kinds), 'kind')}"]
    if times:
        is_sortable = all(time[:4].isdigit() for time in times)
        parts.append(f"{min(times)} to {max(times)}" if is_sortable else f"{times[0]} to {times[-1]}")
    parts.append(
        ", ".join(f"{levels[level]:,} {level}" for level in (FATAL, ERROR, WARN, INFO, DEBUG) if levels[level])
    )
    parts.append(", ".join(f"{number:,} {status}" for status, number in sorted(statuses.items())[::-1] if status))
    return " · ".join(filter(None, parts))
