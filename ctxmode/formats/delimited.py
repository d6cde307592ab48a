"""Read CSV, and its kin with other delimiters, as a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxmode.base.errors import Unreadable
from ctxmode.digest.model import Draft, Sample
from ctxmode.formats.cells import Cells, is_number
from ctxmode.formats.spec import Record, RecordRole, Records
from ctxmode.formats.statistics import MAX_QUOTED_CHARS, describe_records
from ctxmode.formats.table import format_named
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.patterns import lazy

DELIMITERS = ",\t;|"
# A text is a table if, of its first lines, enough agree on the number of columns.
LINES_TRIED = 60
MIN_ROWS, MIN_ROWS_IF_NAMED = 5, 2
MIN_AGREEING_SHARE = 0.85
MAX_COLUMN_NAME_CHARS = 60

_RULER = lazy(r"[-=+|: ]*")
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
    """Read the rows. Reading raises Unreadable at a quote that never closes."""
    layout = _layout(sample)
    assert layout
    title = "CSV" if layout.delimiter == "," else f"table split at {layout.delimiter!r}"
    columns: list[str] = []
    cells = Cells(columns, [])
    return Records(title, columns, cells.typed(_rows(source, layout, columns)), cells.remarks)


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Quote the header and the totals, describe each column, and quote the rows that stand out."""
    return describe(source, sample)


def describe(source: Iterable[Passage], sample: Sample, title: str = "") -> Draft | None:
    """Digest a table under a title of the caller's."""
    table = records(source, sample)
    try:
        return describe_records(table._replace(title=title or table.title))
    except Unreadable:
        return None  # Its digest is then of its lines.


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
        if len(rows) < (MIN_ROWS_IF_NAMED if is_named else MIN_ROWS):
            continue
        ((width, agreeing),) = Counter(map(len, rows)).most_common(1)
        first = next(row for row in rows if len(row) == width)
        has_header = all(len(cell) < MAX_COLUMN_NAME_CHARS and not _NOT_A_COLUMN_NAME.search(cell) for cell in first)
        is_wide_enough = width >= 2 if is_named else width >= 3 and has_header
        # A file may have a title or notes above its header.
        judged = len(rows) - rows.index(first) if is_named and agreeing > len(rows) / 2 else len(rows)
        if is_wide_enough and agreeing >= judged * MIN_AGREEING_SHARE:
            layouts.append(Layout(agreeing, width, delimiter))
    return max(layouts, default=None)


def _rows(source: Iterable[Passage], layout: Layout, columns: list[str]) -> Iterator[Record]:
    """Yield each row, and fill `columns` when the header is met."""
    lines_of_row: list[Passage] = []

    def lines() -> Iterator[str]:
        for line in numbered(source):
            lines_of_row.append(line)
            yield line.text + "\n"

    def split() -> Iterator[list[str]]:
        try:
            yield from csv.reader(lines(), delimiter=layout.delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise Unreadable(f"the row at line {lines_of_row[0].first_line} has a quote that never closes.") from error

    for cells in split():
        first = lines_of_row[0]
        record = Record(first.first_line, first.text[:MAX_QUOTED_CHARS], continues=len(lines_of_row) > 1)
        lines_of_row.clear()
        filled = sum(bool(cell.strip()) for cell in cells)
        if not filled or cells == columns or _RULER.fullmatch(first.text):
            continue
        if not columns and len(cells) == layout.width and filled > layout.width // 2:
            columns += _column_names(cells)
            yield record._replace(role=RecordRole.HEADER)
            is_data_too = columns[0] == "column 1" and cells[0].strip()
            if not is_data_too:
                continue
        if columns and len(cells) == layout.width:
            yield record._replace(fields=cells)
        else:
            yield record._replace(role=RecordRole.STRAY)


def _column_names(cells: list[str]) -> list[str]:
    """Name the columns after the first row. If it holds numbers that are not years, it is data: number them."""
    numbers = sum(map(is_number, cells))
    years = sum(bool(re.fullmatch(r"(?:19|20)\d\d", cell.strip())) for cell in cells)
    names: list[str] = []
    for position, cell in enumerate(cells, 1):
        name = cell.strip()
        is_usable = name and numbers == years and name not in names
        names.append(name if is_usable else f"column {position}")
    return names
