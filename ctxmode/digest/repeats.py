"""Folding identical failures into one entry, with a count and some of their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxmode.digest.sheet import FRAMES, MAX_GAP, PLACE_BELOW, Sheet
from ctxmode.digest.signals import Role, message, template, title_of
from ctxmode.text.measure import clip
from ctxmode.text.patterns import lazy

NAMES_SHOWN = 3
MAX_ECHOES = 3
ABOUT_AS_NEAR = 0.7
MAX_REPORT_LINES = 2000
# How far a report reaches when nothing marks its end.
MAX_UNMARKED_LINES = 80
# Messages that differ only in their numbers are different failures, until there are this many of them.
MAX_NUMBER_VARIANTS = 4
# A message at a few places is quoted at each: that costs little more than naming them.
MIN_PLACES_TO_FOLD = 5

_STATUS_WORDS = lazy(r"(?i)\b(?:errors?|fail(?:ed|ure)?|not ok)\b|[\W\d_]+")
_SECTION_END = lazy(r"={3,} .* ={3,}$|failures:$|test result:|The command |##\[error")
_FLUSH_TITLE = lazy(r"FAIL: |ERROR: |Failure:|Error:|\d+\) \S+(?:::|#|\()")
_DETAIL = lazy(r"\s+(?!help|note)[a-z]+: +\S")
_OUTCOME = lazy(r"[ .]*\b(?:ERROR|FAIL(?:ED)?)$")
_CAPTURED = lazy(r"-{3,} Captured ")
_RAISED = lazy(r"\w(?:Error|Exception): \S")
_FOLDED = (Role.ERROR, Role.SUSPECT, Role.WARNING, Role.VERDICT, Role.TITLE)


@dataclass
class Entry:
    """One failure: the line that says it best, and the names of all that failed this way."""

    index: int
    said: str
    names: list[str] = field(default_factory=list)
    count: int = 0
    report: range = range(0)
    captured: range = range(0)
    """What the test printed, which its runner adds to the report."""
    evidence: list[int] = field(default_factory=list)


def fold(sheet: Sheet, nearness: Sequence[float]) -> list[Entry]:
    """The distinct failures and warnings, in order. All copies are muted but the first that is near the failure."""
    reports = _reports(sheet)
    entries = _fold_reports(sheet, reports)
    inside = {index for report in reports for index in report}
    titles = {_short_name(title_of(sheet.lines[report.start].text)) for report in reports}
    loose = [index for index, role in enumerate(sheet.roles) if role in _FOLDED and index not in inside]
    last_mentions: dict[str, int] = {}
    for index in loose:
        # A runner names each failed test again in its progress and in its summary.
        said, place = message(sheet.lines[index].text)
        if (name := _short_name(place or _OUTCOME.sub("", said))) in titles:
            sheet.muted.add(index)
            last_mentions[name] = index
    unnamed = [index for index in loose if index not in sheet.muted]
    for entry in entries:  # The last mention has the name by which to run the test again.
        sheet.muted.discard(last_mentions.get(_short_name(entry.names[0]), -1))
    entries += _fold_lines(sheet, unnamed, nearness)
    for entry in entries:
        sheet.counts[entry.index] = entry.count
        names = list(dict.fromkeys(filter(None, entry.names)))
        if len(names) > 1:
            shown = [clip(name, 70) for name in names[1 : NAMES_SHOWN + 1]]
            more = len(names) - 1 - len(shown)
            sheet.remarks[entry.index] = f"also: {', '.join(shown)}" + f", +{more} more" * bool(more)
    return sorted(entries, key=lambda entry: entry.index)


def _short_name(name: str) -> str:
    return re.split(r"::| › |\.(?=test)| collecting |^ERROR |^\W+", name)[-1].strip(" ()")


def _reports(sheet: Sheet) -> list[range]:
    """Each failed test's own lines: from its title to the next, or to where the runner carries on."""
    reports = []
    for start in (index for index, role in enumerate(sheet.roles) if role is Role.TITLE):
        title = sheet.lines[start].text
        is_ruled = title.startswith(("__", "----"))
        # Most runners indent a report under its title. Some start it right below, at the margin.
        is_flush = is_ruled or (not sheet.indents[start] and bool(_FLUSH_TITLE.match(title)))
        stop = start + 1
        while stop < min(len(sheet), start + (MAX_UNMARKED_LINES if is_flush and not is_ruled else MAX_REPORT_LINES)):
            text, role = sheet.lines[stop].text, sheet.roles[stop]
            if role is Role.TITLE or _SECTION_END.match(text) or sheet.gap(stop) > MAX_GAP:
                break
            is_outside = sheet.indents[stop] <= sheet.indents[start]
            if is_outside and (not is_flush or (not is_ruled and role in (Role.SUMMARY, Role.PASS, Role.VERDICT))):
                break
            stop += 1
        reports.append(range(start, stop))
    return reports


def _fold_reports(sheet: Sheet, reports: list[range]) -> list[Entry]:
    entries: list[Entry] = []
    known: dict[object, Entry] = {}
    for report in reports:
        name = title_of(sheet.lines[report.start].text).removeprefix("ERROR collecting ")
        body = report[1:]
        own = range(report.start, next((i for i in body if _CAPTURED.match(sheet.lines[i].text)), report.stop))
        evidence = _evidence(sheet, own[1:]) or [report.start]
        said = tuple(message(sheet.lines[index].text.replace(name, ""))[0] for index in evidence)
        said = said if body else (name,)
        # The same words, or one test that fails alike for each of its parameters.
        keys = [said, (tuple(map(template, said)), template(name.partition("[")[0]))]
        entry = next((known[key] for key in keys if key in known), None)
        if entry:
            sheet.muted.update(report)
        else:
            best = _best(sheet, evidence)
            entry = Entry(
                best,
                message(sheet.lines[best].text)[0],
                report=own,
                captured=range(own.stop, report.stop),
                evidence=evidence,
            )
            entries.append(entry)
        known.update(dict.fromkeys(keys, entry))
        if name not in entry.names or name in ("Failure", "Error"):  # Some runners print each report twice.
            entry.count += sheet.lines[report.start].copies
        entry.names.append(name)
    return entries


def _evidence(sheet: Sheet, body: range) -> list[int]:
    """The lines that the runner marked, else any errors, else the first lines."""
    errors = [index for index in body if sheet.roles[index] is Role.ERROR]
    marked = [index for index in errors if sheet.lines[index].text.startswith("E  ")]
    return marked or errors or [index for index in body[:6] if sheet.roles[index] not in FRAMES]


def _best(sheet: Sheet, evidence: list[int]) -> int:
    """The deepest exception with a message, else the first line that is more than a trace's heading."""
    texts = {index: sheet.lines[index].text for index in evidence}
    raised = [index for index in evidence if _RAISED.search(texts[index])]
    return raised[-1] if raised else next((i for i in evidence if "Traceback" not in texts[i]), evidence[0])


def _fold_lines(sheet: Sheet, indexes: list[int], nearness: Sequence[float]) -> list[Entry]:
    messages = {index: message(sheet.lines[index].text) for index in indexes}
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for index, (said, place) in messages.items():
        if not _STATUS_WORDS.sub("", said):  # Only a name and "FAILED": nothing says that the causes are the same.
            messages[index] = (f"{said} {place}", "")
        # "cannot find symbol" says which one only below.
        below = (sheet.lines[other].text for other in sheet.attached(index) if other > index)
        if detail := next(filter(_DETAIL.match, below), ""):
            messages[index] = (f"{messages[index][0]} {message(detail)[0]}", messages[index][1])
        alike[template(messages[index][0])].append(index)
    entries = []
    for group in alike.values():
        variants: defaultdict[str, list[int]] = defaultdict(list)
        for index in group:
            variants[messages[index][0]].append(index)
        for same in [group] if len(variants) > MAX_NUMBER_VARIANTS else variants.values():
            by_place: defaultdict[str, list[int]] = defaultdict(list)
            for index in same:
                by_place[_place(sheet, index, messages[index][1])].append(index)
            folded = [by_place] if len(by_place) >= MIN_PLACES_TO_FOLD else [dict([item]) for item in by_place.items()]
            for places in folded:
                members = sorted(index for held in places.values() for index in held)
                nearest = max(nearness[index] for index in members)
                first = next(index for index in members if nearness[index] > nearest * ABOUT_AS_NEAR)
                others = [index for index in members if index != first]
                sheet.muted.update(others)
                # Two or three copies may be a mention in passing and then the full account.
                if len(members) > MAX_ECHOES:
                    sheet.muted.update(line for index in others for line in sheet.attached(index))
                count = sum(sheet.lines[index].copies for index in members)
                names = sorted(places, key=lambda place: first not in places[place])
                entries.append(Entry(first, messages[first][0], names, count))
    return entries


def _place(sheet: Sheet, index: int, place: str) -> str:
    """A bare line and column belong to the file named above them, and some compilers give the place below."""
    if not place and index + 1 < len(sheet) and (below := PLACE_BELOW.match(sheet.lines[index + 1].text)):
        return below[1]
    parent = sheet.parent(index) if place[:1].isdigit() else None
    return place if parent is None else f"{sheet.lines[parent].text.strip()}:{place}"
