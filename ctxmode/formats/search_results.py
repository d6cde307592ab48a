"""Digest the output of grep and its kin: the count for each file, then the matches, the rare ones first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ctxmode.digest.alike import Group, split_alike
from ctxmode.digest.model import (
    BACKGROUND,
    FINDING,
    KEPT,
    RELEVANT,
    USEFUL,
    Candidate,
    Draft,
    Line,
    Sample,
    note,
)
from ctxmode.digest.signals import template
from ctxmode.formats.listings import MAX_KEYS, Folders
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count, leading
from ctxmode.text.patterns import lazy

MIN_MATCH_SHARE = 0.9
MAX_LINE_CHARS = 400
# Later matches are only counted with the first of their kind.
MAX_HELD_MATCHES = 20_000
MAX_KINDS = 25_000
MAX_CONTEXT_LINES = 10
# The share of the budget that may go on the counts for each file.
COUNTS_SHARE = 0.6
FOLDERS_SHOWN = 8
COMMONEST_SHOWN = 3
PLACES_SHOWN = 8

_MATCH = lazy(r"((?:[A-Z]:)?\d*+[^\s:\d][^\s:]*+):(?!:)(\d+:)?(.*)")
_FILE_NAME = lazy(r"/|\.[a-zA-Z]\w*$")
_CONTEXT = lazy(r"--$|[^\s:]*(?:/|\.[a-zA-Z]\w*)[^\s:]*-")
_DIAGNOSTIC = lazy(r"(?:\d+:)? *(?:(?:fatal )?error|warning|note|[A-Z]+\d{2,4}\b|[CEFW]:)")
_HOST_AND_PORT = lazy(r"[\w.-]+:\d+ ")


@dataclass
class Match:
    """One matching line."""

    line: Line
    file: str
    place: str
    """Its file, and its line there if grep gave that."""
    said: str
    context: list[Line] = field(default_factory=list)


def matches(sample: Sample) -> bool:
    """Return True if nearly all lines start with a file's name, and are no compiler's diagnostics."""
    is_numbered = _is_numbered(sample)
    found = [match for line in sample.lines if (match := _match(line, is_numbered))]
    context = sum(not _match(line, is_numbered) and bool(_CONTEXT.match(line)) for line in sample.lines)
    diagnostics = sum(bool(_DIAGNOSTIC.match(said)) for _, _, said in found)
    is_covered = len(found) + context >= len(sample.lines) * MIN_MATCH_SHARE
    return not sample.failed and is_covered and diagnostics < len(found) / 2


def digest(source: Iterable[Passage], sample: Sample) -> Draft:
    """Count the matches by file, and quote each distinct one."""
    files: Counter[str] = Counter()
    folders = Folders()
    kinds: defaultdict[str, list[Match]] = defaultdict(list)
    for match in _read(source, _is_numbered(sample)):
        folders.add(match.file)
        if match.file in files or len(files) < MAX_KEYS:
            files[match.file] += 1
        kind = template(match.said)
        if folders.total > MAX_HELD_MATCHES and kind in kinds:
            kinds[kind][0].line.copies += 1
        elif len(kinds) < MAX_KINDS:
            kinds[kind].append(match)
    over = "over " if len(files) == MAX_KEYS else ""
    total = note(f"search with {count(folders.total, 'match', 'matches')} in {over}{count(len(files), 'file')}")
    return Draft([total, *_counts(files, folders, int(sample.budget_bytes * COUNTS_SHARE)), *_quotes(kinds.values())])


def _is_numbered(sample: Sample) -> bool:
    """Return True if grep gave line numbers, which tell a match from a line of context for certain."""
    found = [match for line in sample.lines if (match := _MATCH.match(line))]
    return sum(bool(match[2]) for match in found) > len(found) / 2


def _match(line: str, is_numbered: bool) -> tuple[str, str, str] | None:
    """Return a matching line's file, its number there, and its text."""
    found = _MATCH.match(line)
    if not found or (is_numbered and not found[2]) or not _FILE_NAME.search(found[1]) or _HOST_AND_PORT.match(line):
        return None
    return (found[1], found[2][:-1], found[3]) if is_numbered else (found[1], "", line[found.end(1) + 1 :])


def _read(source: Iterable[Passage], is_numbered: bool) -> Iterator[Match]:
    """Yield each match. Its context is complete only once the next has come."""
    last: Match | None = None
    before: list[Line] = []
    for number, text, offset in numbered(source):
        line = Line(number, text[:MAX_LINE_CHARS], continues=len(text) > MAX_LINE_CHARS)
        follows_last = last and line.text.startswith(f"{last.file}-")
        if offset or not text:
            continue
        if not follows_last and (found := _match(line.text, is_numbered)):
            file, own_number, said = found
            last = Match(line, file, f"{file}:{own_number}".rstrip(":"), said.strip(), before[-MAX_CONTEXT_LINES:])
            before = []
            yield last
        elif text == "--":
            last, before = None, []
        elif last and follows_last and len(last.context) < 2 * MAX_CONTEXT_LINES:
            last.context.append(line)
        elif not last:
            before = [*before[-MAX_CONTEXT_LINES:], line]


def _counts(files: Counter[str], folders: Folders, max_bytes: int) -> list[Candidate]:
    """List the files, most matches first. If not all fit, add the counts by folder."""
    entries = [f"{name} {times:,}," for name, times in files.most_common()]
    shown = leading(entries, max_bytes)
    if len(shown) == len(entries):
        return [note("  " + " ".join(shown).rstrip(","), KEPT, max_bytes + 2)]
    shown = leading(entries, max_bytes * 2 // 3)
    most_in_rest = files.most_common()[len(shown)][1]
    rest = f"{count(len(entries) - len(shown), 'more file')} with at most {most_in_rest:,} each"
    return [note("  " + " ".join([*shown, rest]), KEPT, max_bytes), *folders.candidates(KEPT, FOLDERS_SHOWN)]


def _quotes(kinds: Iterable[list[Match]]) -> list[Candidate]:
    """Quote the first match of each group, with its context. Odd and rare ones come first, and no file crowds."""
    groups: list[tuple[Group, list[Match]]] = []
    for kind in kinds:
        for group in split_alike([match.line for match in kind], [match.said for match in kind]):
            groups.append((group, [kind[place] for place in group.members]))
    groups.sort(key=lambda pair: (not pair[0].is_odd, pair[0].repeat.times, pair[1][0].line.number))
    quotes = []
    quoted_of_file: Counter[str] = Counter()
    for place, (group, (first, *others)) in enumerate(groups):
        quoted_of_file[first.file] += 1
        is_commonest = others and place >= len(groups) - COMMONEST_SHOWN
        worth = FINDING if group.is_odd or is_commonest else BACKGROUND + USEFUL / quoted_of_file[first.file] ** 0.5
        quote = Candidate.of(first.line, worth)
        quote.part, quote.repeat = place, group.repeat
        if 0 < len(others) <= PLACES_SHOWN and len(others) + 1 == group.repeat.times:
            also = f"also: {', '.join(other.place for other in others)}"
            quote.repeat = group.repeat._replace(full_remark="; ".join(filter(None, [group.repeat.remark, also])))
        quotes.append(quote)
        for line in first.context:
            context = Candidate.of(line, max(RELEVANT, BACKGROUND / abs(line.number - first.line.number)))
            context.part, context.heading = place, quote
            quotes.append(context)
    return quotes
