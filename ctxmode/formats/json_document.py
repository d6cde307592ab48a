"""Read one JSON document of any size as a stream: its small values, and its long lists as tables."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.formats.statistics import MAX_QUOTED_CHARS, STANDOUTS_SHOWN, Table
from ctxmode.text.lines import Passage
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

# A value larger than this is entered rather than loaded.
SMALL_CHARS = 400
MAX_ROW_CHARS = 4_000_000
MAX_DEPTH = 4
MAX_TABLES = 12
MAX_NOTES = 200

_SPACE = lazy(r"[\s,:]*")
_LINE_BREAK = lazy(r"\n\s*")
_OPENING = lazy(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*"|\[\s*[{\["])')
_DECODER = json.JSONDecoder(strict=False)


def matches(sample: Sample) -> bool:
    """Return True if the text opens an object or a list."""
    start = "".join(line.strip()[:40] for line in sample.lines[:3])
    return bool(re.match(r'\{\s*"|\[\s*(?:[{\["]|-?[\d.]+\s*,)', start))


def opens_one_document(data: bytes) -> bool:
    """Return True if these bytes start one JSON document, as against JSON Lines."""
    return bool(_OPENING.match(data)) and not re.search(rb"\}\r?\n\{", data[:20_000])


def digest(source: Iterable[Passage], _: Sample) -> Draft | None:
    """Give the small values by their paths, and describe each long list as a table."""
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
        rows += table.candidates(0.7**place)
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
            key = self._load(MAX_QUOTED_CHARS) if self.peek() == '"' else None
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
        text, self._at = self._text[self._at : min(end, self._at + MAX_QUOTED_CHARS)], end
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
