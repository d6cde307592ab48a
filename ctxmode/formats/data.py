"""JSON, JSON Lines and CSV, read as a stream into tables."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ctxmode.digest.model import MESSAGE_BYTES, NEVER_LOST, Candidate, Draft, note
from ctxmode.formats.tabular import STANDOUTS_SHOWN, Table
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

# A value larger than this is entered rather than loaded.
SMALL_CHARS = 400
MAX_ROW_CHARS = 4_000_000
MAX_KEPT_CHARS = 3000
MAX_DEPTH = 4
MAX_TABLES = 12
MAX_NOTES = 200
DELIMITERS = ",\t;|"

_SPACE = lazy(r"[\s,:]*")
_LINE_BREAK = lazy(r"\n\s*")
_NUMBER = lazy(r"-?(?:0|[1-9]\d{0,17})(\.\d+(?:[eE][-+]?\d{1,3})?)?")
_DECODER = json.JSONDecoder(strict=False)


def is_json(sample: list[str]) -> bool:
    start = "".join(line.strip()[:40] for line in sample[:3])
    return bool(re.match(r'\{\s*"|\[\s*(?:[{\["]|-?[\d.]+\s*,)', start))


def is_json_lines(sample: list[str]) -> bool:
    return len(sample) > 1 and all(line.startswith("{") and line.endswith("}") for line in sample[:2])


def read_json_lines(source: Iterable[Passage]) -> Draft | None:
    table = Table("JSON Lines")
    odd: list[Candidate] = []
    broken = 0
    for number, text, _ in numbered(source):
        try:
            table.add(
                json.loads(text), Candidate(0, text[:MAX_KEPT_CHARS], number, continues=len(text) > MAX_KEPT_CHARS)
            )
        except (ValueError, RecursionError):
            broken += bool(text.strip())
            if text.strip() and len(odd) < STANDOUTS_SHOWN:
                odd.append(Candidate(0.9, text[:MAX_KEPT_CHARS], number, max_bytes=MESSAGE_BYTES))
    rows = table.rows()
    if broken > table.count:
        return None
    return Draft(rows + [note(f"not JSON: {count(broken, 'line')}", 1)] * bool(broken) + odd)


def read_json(source: Iterable[Passage]) -> Draft | None:
    walker = _Walker(source)
    problem = []
    try:
        walker.value("$", 0)
        if walker.peek():
            problem = [note(f"more text follows the JSON, from line {walker.line()}")]
    except (ValueError, RecursionError):
        problem = [note(f"the JSON is cut or broken at line {walker.line()}; this is what came before")]
    tables = sorted(walker.tables, key=lambda table: -table.count)
    if problem and not any(table.count > 2 for table in tables):
        return None
    rows = problem + walker.notes
    for place, table in enumerate(tables):
        rows += table.rows(0.7**place)
    return Draft(rows, understood=not problem)


class _Walker:
    """Enters the outer objects and lists of a document, and loads only one of their items at a time."""

    def __init__(self, source: Iterable[Passage]) -> None:
        self.tables: list[Table] = []
        self.notes: list[Candidate] = []
        self._source = iter(source)
        self._text = ""
        self._at = 0
        self._last_line = 1

    def line(self) -> int:
        return self._last_line - self._text.count("\n", self._at)

    def peek(self) -> str:
        """The next character that is not a separator."""
        while True:
            found = _SPACE.match(self._text, self._at)
            self._at = found.end() if found else self._at
            if self._at < len(self._text) or not self._more(1):
                return self._text[self._at : self._at + 1]

    def value(self, path: str, depth: int) -> None:
        opener = self.peek()
        small = self._load(SMALL_CHARS if opener in "[{" and depth < MAX_DEPTH else MAX_ROW_CHARS)
        if small:
            self._note(f"{path} = {small[1]}", depth)
        elif opener == "[":
            self._list(path)
        elif opener == "{" and depth < MAX_DEPTH:
            self._object(path, depth)
        else:
            raise ValueError

    def _list(self, path: str) -> None:
        table = self._table(f"{path}[*]")
        self._at += 1
        while self.peek() != "]":
            self._add(table, f"{path}[{table.count}]")
        self._at += 1

    def _object(self, path: str, depth: int) -> None:
        """An object with many members is a table whose keys are data, so after the first few it is read as one."""
        self._at += 1
        members = 0
        table = None
        while self.peek() != "}":
            key = self._load(MAX_KEPT_CHARS) if self.peek() == '"' else None
            if not key:
                raise ValueError
            name = f"{path}.{key[0]}" if key[0].isidentifier() else f"{path}[{key[1]}]"
            members += 1
            if members <= (STANDOUTS_SHOWN if depth else MAX_NOTES // 4):
                self.value(name, depth + 1)
            else:
                table = table or self._table(f"{path}.* after its first {members - 1} members")
                self._add(table, name)
        self._at += 1

    def _table(self, title: str) -> Table:
        table = Table(title)
        self.tables.append(table)
        if len(self.tables) > MAX_TABLES:
            least = min(self.tables[:-1], key=lambda other: other.count)
            self.tables.remove(least)
            self._note(f"{least.title}: {count(least.count, 'row')}", MAX_DEPTH)
        return table

    def _add(self, table: Table, path: str) -> None:
        self.peek()
        item = self._load(MAX_ROW_CHARS)
        if not item:
            raise ValueError
        table.add(item[0], Candidate(0, f"{path} {item[1]}"))

    def _note(self, text: str, depth: int) -> None:
        if len(self.notes) < MAX_NOTES:
            self.notes.append(note(text, 0.9 * 0.7**depth * 0.98 ** len(self.notes), 240))

    def _load(self, max_chars: int) -> tuple[Any, str] | None:
        """The next value and its text on one line, if it is valid and no longer than this."""
        while True:
            try:
                if max_chars < MAX_ROW_CHARS:
                    value, length = _DECODER.raw_decode(self._text[self._at : self._at + max_chars])
                    end = self._at + length
                else:
                    value, end = _DECODER.raw_decode(self._text, self._at)
                if end < len(self._text) or not self._more(1):  # A number at the very end may go on.
                    break
            except ValueError:
                held = len(self._text) - self._at
                if held >= max_chars or not self._more(held):
                    return None
        text, self._at = self._text[self._at : min(end, self._at + MAX_KEPT_CHARS)], end
        return value, _LINE_BREAK.sub(" ", text) if "\n" in text else text

    def _more(self, chars: int) -> bool:
        parts = []
        for first_line, text, offset in self._source:
            parts.append(text if offset or first_line == 1 else "\n" + text)
            self._last_line = first_line + text.count("\n")
            if (chars := chars - len(text)) <= 0:
                break
        if parts:
            self._text, self._at = self._text[self._at :] + "".join(parts), 0
        return bool(parts)


def csv_layout(sample: list[str], name: str) -> tuple[str, int] | None:
    """The delimiter and the number of columns, if most lines agree on them."""
    is_named = name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    layouts = []
    for delimiter in DELIMITERS:
        try:
            records = [
                row for row in csv.reader((line + "\n" for line in sample[:60]), delimiter=delimiter) if any(row)
            ]
        except csv.Error:
            continue  # Not this delimiter.
        if len(records) >= 5:
            ((width, agreeing),) = Counter(map(len, records)).most_common(1)
            header = next(row for row in records if len(row) == width)
            is_header = all(len(cell) < 60 and not re.search(r"\d\d:\d\d|: |[{(]$", cell) for cell in header)
            if width >= (2 if is_named else 3) and agreeing >= len(records) * 0.85 and (is_named or is_header):
                layouts.append((agreeing, width, delimiter))
    return (max(layouts)[2], max(layouts)[1]) if layouts else None


def read_csv(source: Iterable[Passage], delimiter: str, width: int) -> Draft | None:
    held: list[Passage] = []

    def lines() -> Iterator[str]:
        for line in numbered(source):
            held.append(line)
            yield line.text + "\n"

    table = Table("CSV" if delimiter == "," else f"table split at {delimiter!r}")
    names: list[str] = []
    rows: list[Candidate] = []
    ragged = 0
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            row = Candidate(0, held[0].text[:MAX_KEPT_CHARS], held[0].first_line, continues=len(held) > 1)
            held.clear()
            filled = sum(bool(cell.strip()) for cell in cells)
            if not filled or cells == names:
                continue
            if not names and len(cells) == width and filled > width // 2:
                names = _names(cells)
                row.worth, row.max_bytes = NEVER_LOST, MESSAGE_BYTES
                rows.append(row)
                if names[0] != "column 1" or cells[0].strip() == "":
                    continue
            if names and len(cells) == width:
                table.add(dict(zip(names, map(_typed, cells), strict=True)), row)
            else:
                ragged += bool(names)
                if len(rows) < STANDOUTS_SHOWN:
                    row.worth = 0.85
                    rows.append(row)
    except csv.Error:
        return None  # A quote that never closes: it is no table after all.
    if ragged > table.count:
        return None
    return Draft(table.rows() + [note(f"not {width} columns: {count(ragged, 'line')}", 1)] * bool(ragged) + rows)


def _names(cells: list[str]) -> list[str]:
    """A first row with numbers in it is data, unless they are years."""
    numbers = sum(isinstance(_typed(cell), int | float) for cell in cells)
    years = sum(bool(re.fullmatch(r"(?:19|20)\d\d", cell.strip())) for cell in cells)
    named = [cell.strip() if numbers == years else "" for cell in cells]
    return [name if name and name not in named[:n] else f"column {n + 1}" for n, name in enumerate(named)]


def _typed(cell: str) -> Any:
    cell = cell.strip()
    if found := _NUMBER.fullmatch(cell):
        return float(cell) if found[1] else int(cell)
    return cell or None
