"""Read JSON Lines as a table with one row a line."""

import json
from collections.abc import Iterable, Iterator

from ctxmode.digest.model import MESSAGE_BYTES, Candidate, Draft, Sample, note
from ctxmode.formats.spec import Record, RecordRole, Records
from ctxmode.formats.statistics import MAX_QUOTED_CHARS, STANDOUTS_SHOWN, STRAY_LINE, Table, candidate_of
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count


def matches(sample: Sample) -> bool:
    """Return True if the first two lines are each an object."""
    return len(sample.lines) > 1 and all(line.startswith("{") and line.endswith("}") for line in sample.lines[:2])


def records(source: Iterable[Passage], _: Sample) -> Records:
    """Read each line as a row."""

    def rows() -> Iterator[Record]:
        for number, text, _ in numbered(source):
            start, is_cut = text[:MAX_QUOTED_CHARS], len(text) > MAX_QUOTED_CHARS
            try:
                yield Record(number, start, json.loads(text), continues=is_cut)
            except (ValueError, RecursionError):
                if text.strip():
                    yield Record(number, start, role=RecordRole.STRAY, continues=is_cut)

    return Records("JSON Lines", (), rows())


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Describe each field, and quote the rows that stand out."""
    title, _, rows = records(source, sample)
    table = Table(title)
    strays: list[Candidate] = []
    stray_count = 0
    for record in rows:
        if record.role is RecordRole.ROW:
            table.add(record.fields, candidate_of(record))
            continue
        stray_count += 1
        if len(strays) < STANDOUTS_SHOWN:
            strays.append(Candidate(STRAY_LINE, record.text, record.line, max_bytes=MESSAGE_BYTES))
    if stray_count > table.count:
        return None
    candidates = table.candidates()
    if stray_count:
        candidates.append(note(f"not JSON: {count(stray_count, 'line')}"))
    return Draft(candidates + strays)
