"""Read CSV, and its kin with other delimiters, as a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ctxmode.digest.model import MESSAGE_BYTES, NEVER_LOST, Candidate, Draft, Sample, note
from ctxmode.formats.spec import Record, RecordRole, Records
from ctxmode.formats.statistics import MAX_QUOTED_CHARS, STANDOUTS_SHOWN, STRAY_LINE, Table, candidate_of
from ctxmode.formats.table import format_named
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

DELIMITERS = ",\t;|"
# A text is a table if, of its first lines, enough agree on the number of columns.
LINES_TRIED = 60
MIN_ROWS = 5
MIN_AGREEING_SHARE = 0.85
MAX_COLUMN_NAME_CHARS = 60

_NUMBER = lazy(r"-?(?:0|[1-9]\d{0,17})(\.\d+(?:[eE][-+]?\d{1,3})?)?")
_NOT_A_COLUMN_NAME = lazy(r"\d\d:\d\d|: |[{(]$")


class Layout(NamedTuple):
    """How a table is written. The best one is the greatest."""

    agreeing_rows: int
    width: int
    delimiter: str


def matches(sample: Sample) -> bool:
    """Return True if most lines agree on a delimiter and a number of columns."""
    return _layout(sample) is not None


def records(source: Iterable[Passage], sample: Sample) -> Records:
    """Read the rows. Reading raises csv.Error at a quote that never closes."""
    layout = _layout(sample)
    assert layout
    title = "CSV" if layout.delimiter == "," else f"table split at {layout.delimiter!r}"
    columns: list[str] = []
    return Records(title, columns, _rows(source, layout, columns))


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Quote the header, describe each column, and quote the rows that stand out."""
    title, columns, rows = records(source, sample)
    table = Table(title)
    quoted: list[Candidate] = []
    ragged = 0
    try:
        for record in rows:
            if record.role is RecordRole.ROW:
                table.add(record.fields, candidate_of(record))
            elif record.role is RecordRole.HEADER:
                quoted.append(candidate_of(record, NEVER_LOST, MESSAGE_BYTES))
            else:
                if columns:  # A title above the header is no ragged row.
                    ragged += 1
                if len(quoted) < STANDOUTS_SHOWN:
                    quoted.append(candidate_of(record, STRAY_LINE))
    except csv.Error:
        return None
    if ragged > table.count:
        return None
    candidates = table.candidates()
    if ragged:
        candidates.append(note(f"not {len(columns)} columns: {count(ragged, 'line')}"))
    return Draft(candidates + quoted)


def _layout(sample: Sample) -> Layout | None:
    """Return the layout that most lines agree on. Without a telling file name, it needs three columns and a header."""
    is_named = format_named(sample.name).has_header
    lines = [line + "\n" for line in sample.lines[:LINES_TRIED]]
    layouts = []
    for delimiter in DELIMITERS:
        try:
            rows = [row for row in csv.reader(lines, delimiter=delimiter) if any(row)]
        except csv.Error:
            continue  # Not this delimiter.
        if len(rows) < MIN_ROWS:
            continue
        ((width, agreeing),) = Counter(map(len, rows)).most_common(1)
        first = next(row for row in rows if len(row) == width)
        has_header = all(len(cell) < MAX_COLUMN_NAME_CHARS and not _NOT_A_COLUMN_NAME.search(cell) for cell in first)
        is_wide_enough = width >= 2 if is_named else width >= 3 and has_header
        if is_wide_enough and agreeing >= len(rows) * MIN_AGREEING_SHARE:
            layouts.append(Layout(agreeing, width, delimiter))
    return max(layouts, default=None)


def _rows(source: Iterable[Passage], layout: Layout, columns: list[str]) -> Iterator[Record]:
    """Yield each row, and fill `columns` when the header is met."""
    lines_of_row: list[Passage] = []

    def lines() -> Iterator[str]:
        for line in numbered(source):
            lines_of_row.append(line)
            yield line.text + "\n"

    for cells in csv.reader(lines(), delimiter=layout.delimiter, skipinitialspace=True):
        first = lines_of_row[0]
        record = Record(first.first_line, first.text[:MAX_QUOTED_CHARS], continues=len(lines_of_row) > 1)
        lines_of_row.clear()
        filled = sum(bool(cell.strip()) for cell in cells)
        if not filled or cells == columns:
            continue
        if not columns and len(cells) == layout.width and filled > layout.width // 2:
            columns += _column_names(cells)
            yield record._replace(role=RecordRole.HEADER)
            is_data_too = columns[0] == "column 1" and cells[0].strip()
            if not is_data_too:
                continue
        if columns and len(cells) == layout.width:
            yield record._replace(fields=dict(zip(columns, map(_typed, cells), strict=True)))
        else:
            yield record._replace(role=RecordRole.STRAY)


def _column_names(cells: list[str]) -> list[str]:
    """Name the columns after the first row. If it holds numbers that are not years, it is data: number them."""
    numbers = sum(isinstance(_typed(cell), int | float) for cell in cells)
    years = sum(bool(re.fullmatch(r"(?:19|20)\d\d", cell.strip())) for cell in cells)
    names: list[str] = []
    for position, cell in enumerate(cells, 1):
        name = cell.strip()
        is_usable = name and numbers == years and name not in names
        names.append(name if is_usable else f"column {position}")
    return names


def _typed(cell: str) -> Any:
    cell = cell.strip()
    if found := _NUMBER.fullmatch(cell):
        return float(cell) if found[1] else int(cell)
    return cell or None
