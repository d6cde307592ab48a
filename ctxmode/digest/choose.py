"""The digest of a source: see what kind of thing it is, read it once, and fit the best rows to the budget."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from ctxmode.digest import failures, intent, service
from ctxmode.digest.clean import ci_prefix, lines_of
from ctxmode.digest.fit import fit
from ctxmode.digest.model import (
    MESSAGE_BYTES,
    NEVER_LOST,
    RELEVANT,
    Candidate,
    ChooseReader,
    Digest,
    DigestRequest,
    Draft,
    Failure,
    Sample,
    note,
)
from ctxmode.digest.sheet import Sheet
from ctxmode.digest.signals import Role
from ctxmode.digest.steps import failing_steps
from ctxmode.digest.survey import Survey
from ctxmode.text.lines import Passage, blanked
from ctxmode.text.measure import count
from ctxmode.text.words import matcher

SAMPLE_LINES = 200
STDERR_LINES = 6
# With an answer to the intent in hand, the general outline falls below relevance. Errors stay.
BESIDE_INTENT = 0.07


def digest(source: Iterable[Passage], request: DigestRequest, choose_reader: ChooseReader) -> Digest:
    rest = iter(source)
    start = list(islice(rest, 2))
    prefix = ci_prefix(start[0].text) if start else None
    lines = (line for passage in _stdout(start, request) for line in lines_of(passage, prefix))
    texts = [line.text for line in islice(lines, SAMPLE_LINES)]
    is_log = service.is_service_log(texts)
    sample = Sample(texts, request.name, request.failed, is_log)
    reader = choose_reader(sample) if texts and not prefix else None
    wanted = intent.stems(request.intent)
    literals = [max(pattern.lower().split("*"), key=len) for pattern in request.keep]
    survey = Survey(prefix, [*wanted, *filter(None, literals)], long_tail=not is_log and not reader)
    watched = survey.watch(chain(start, rest))
    draft = reader(_stdout(watched, request), sample) if reader else None
    deque(watched, 0)
    kept = survey.lines()
    is_dropped = matcher(request.drop)
    is_kept = matcher(request.keep)
    dropped = [line for line in kept if is_dropped(line.text) and not is_kept(line.text)] if request.drop else []
    gone = set(map(id, dropped))
    sheet = Sheet([line for line in kept if id(line) not in gone])
    if not sheet and not dropped:
        return Digest([], ())
    draft = _with_failures(draft, sheet, request, is_log)
    rows = [row for row in draft.rows if row.number is None or not is_dropped(row.text) or is_kept(row.text)]
    if found := intent.matches(sheet, wanted):
        for row in rows if not request.failed else ():
            row.worth *= 1 if row.worth >= (NEVER_LOST if reader else 1) else BESIDE_INTENT
    elif wanted:
        rows.append(note("no line has the words of the intent", 1))
    rows += found + _stderr(sheet, request)
    rows += [Candidate.of(line, NEVER_LOST - 0.5, MESSAGE_BYTES) for line in sheet.lines if is_kept(line.text)]
    if dropped:
        rows.append(note(f"digest.rules: {count(sum(line.copies for line in dropped), 'line')} dropped", 2))
    return Digest(*fit(rows, request.budget_bytes, fill=not draft.understood and not found), draft.failures)


def failures_in(source: Iterable[Passage], request: DigestRequest, choose_reader: ChooseReader) -> Sequence[Failure]:
    """For output that is shown whole, and so needs no digest."""
    return digest(source, replace(request, budget_bytes=0), choose_reader).failures


def habits(source: Iterable[Passage]) -> frozenset[str]:
    """The kinds of line in a passing run, which explain nothing when a later run fails."""
    rest = iter(source)
    start = list(islice(rest, 1))
    survey = Survey(ci_prefix(start[0].text) if start else None, ())
    deque(survey.watch(chain(start, rest)), 0)
    sheet = Sheet(survey.lines())
    return frozenset(failures.habit(sheet, index) for index in range(len(sheet)))


def _with_failures(draft: Draft | None, sheet: Sheet, request: DigestRequest, is_log: bool) -> Draft:
    if not sheet:
        return Draft([])
    # A test runner's lines can look like a listing, and then its summary is the answer.
    if not draft or (
        request.failed is not None and sheet.roles[-1] is Role.SUMMARY and len(sheet.lines[-1].text) < 200
    ):
        is_build = request.failed is not False and (
            failing_steps(sheet) != [range(len(sheet))] or Role.TITLE in sheet.roles
        )
        return service.read(sheet, request) if is_log and not is_build else failures.read(sheet, request)
    if request.failed or not draft.understood:  # What went wrong may follow the data.
        ending = sheet.lines[-STDERR_LINES:]
        draft.rows += [Candidate.of(line, 2 * 0.6**place, MESSAGE_BYTES) for place, line in enumerate(reversed(ending))]
    return draft


def _stdout(source: Iterable[Passage], request: DigestRequest) -> Iterator[Passage]:
    """With a few lines of stderr blanked, since a warning is no part of the data."""
    spans = request.stderr_spans
    if sum(last - first + 1 for first, last in spans) > SAMPLE_LINES // 4:
        spans = ()
    return (blanked(passage, spans) for passage in source)


def _stderr(sheet: Sheet, request: DigestRequest) -> list[Candidate]:
    """Where stderr is the exception, its last lines are news whatever they say."""
    spans = request.stderr_spans
    lines = [i for i, line in enumerate(sheet.lines) if any(a <= line.number <= z for a, z in spans)] if spans else []
    if len(lines) > len(sheet) / 2:
        return []
    last = [index for index in lines if index not in sheet.muted and sheet.share(index) > 0.5][-STDERR_LINES:]
    worth = 0.9 if len(lines) <= STDERR_LINES else RELEVANT * 2
    return [Candidate.of(sheet.lines[index], worth, MESSAGE_BYTES) for index in last]
