"""Rows of data, whatever their format: each field's range or common values, and the rows that stand out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctxmode.digest.model import CONTEXT_BYTES, MESSAGE_BYTES, NEVER_LOST, Candidate, note
from ctxmode.formats.spec import Record
from ctxmode.text.decode import printable
from ctxmode.text.measure import count, one_line
from ctxmode.text.patterns import lazy

BATCH_ROWS = 2000
MAX_FIELDS = 60
MAX_DEPTH = 2
MAX_VALUES = 40
MAX_VALUE_CHARS = 200
VALUES_SHOWN = 5
RARE_SHARE = 0.02
OUTLIER_DEVIATIONS = 4.5
STANDOUTS_SHOWN = 12
MAX_QUOTED_CHARS = 3000
# A line that is no row often says why the data stops, so it comes before the fields' descriptions.
STRAY_LINE = 0.9

_TROUBLE = lazy(
    r"\b(?:error|fail(?:ed|ure)?|fatal|critical|panic|exception|denied|refused|timeout|timed out|unhealthy|crash\w*)\b"
)
_ISO_DATE = lazy(r"\d{4}-\d\d-\d\d")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def candidate_of(record: Record, worth: float = 0, max_bytes: int = CONTEXT_BYTES) -> Candidate:
    """Return a record's line as a candidate for the digest."""
    return Candidate(worth, record.text, record.line, continues=record.continues, max_bytes=max_bytes)


class Field:
    def __init__(self, rows_before: int, first_row: Candidate) -> None:
        self.types: Counter[str] = Counter({"null": rows_before} if rows_before else {})
        self.values: Counter[Any] | None = Counter()
        """None once there are too many to be categories. The same goes for `forms`."""
        self.forms: Counter[str] | None = Counter()
        self.examples: dict[tuple[str, Any], Candidate] = {("type", "null"): first_row} if rows_before else {}
        self.low: dict[str, tuple[Any, Candidate]] = {}
        self.high: dict[str, tuple[Any, Candidate]] = {}
        self.total = self.squares = 0.0
        self.troubled: list[Candidate] = []

    def add(self, values: list[Any], rows: Sequence[Candidate]) -> None:
        kinds = [_TYPE_NAMES[type(value)] for value in values]
        self._tally("type", self.types, kinds, rows)
        for kind in {"number", "text"} & set(kinds):
            own = [place for place, other in enumerate(kinds) if other == kind and values[place] == values[place]]
            if own:
                self._add_ordered(kind, [values[place] for place in own], [rows[place] for place in own])
        if self.values is not None:
            labels = [_label(value) for value in values]
            self.values = self._tally("value", self.values, labels, rows)

    def _add_ordered(self, kind: str, values: list[Any], rows: list[Candidate]) -> None:
        for ends, pick in ((self.low, min), (self.high, max)):
            value = pick(values)
            if kind not in ends or pick(value, ends[kind][0]) != ends[kind][0]:
                ends[kind] = (value, rows[values.index(value)])
        if kind == "number":
            tame = [float(value) for value in values if abs(value) < 1e100]
            self.total += sum(tame)
            self.squares += math.fsum(value * value for value in tame)
            return
        if self.forms is not None:
            forms = [value[:MAX_VALUE_CHARS].translate(_NO_DIGITS) for value in values]
            self.forms = self._tally("form", self.forms, forms, rows)
        if len(self.troubled) <= STANDOUTS_SHOWN and _TROUBLE.search("\n".join(set(values)).lower()):
            self.troubled += [row for value, row in zip(values, rows, strict=True) if _TROUBLE.search(value.lower())]

    def _tally(
        self, aspect: str, counts: Counter[Any], keys: list[Any], rows: Sequence[Candidate]
    ) -> Counter[Any] | None:
        counts.update(keys)
        if len(counts) > MAX_VALUES:
            return None
        for key in counts:
            if (aspect, key) not in self.examples:
                self.examples[aspect, key] = rows[keys.index(key)]
        return counts

    def describe(self, rows: int) -> str:
        is_category = self.values is not None and (len(self.values) * 2 <= rows or rows < 4)
        if self.values and is_category and (len(self.values) <= VALUES_SHOWN * 2 or "number" not in self.low):
            common = self.values.most_common()
            # The ends of the list say most: what is normal, and what is not.
            shown = common if len(common) <= VALUES_SHOWN + 1 else common[: VALUES_SHOWN - 1] + common[-1:]
            listed = ", ".join(f"{one_line(value, 40)} ×{number:,}" for value, number in shown)
            return f"{listed}, +{len(common) - len(shown)} more" if len(shown) < len(common) else listed
        parts = []
        for kind, number in self.types.most_common():
            part = "null or absent" if kind == "null" else kind
            if kind == "text" and not all(_ISO_DATE.match(ends[kind][0]) for ends in (self.low, self.high)):
                part = f"text, such as {one_line(_label(self.high[kind][0]), 36)}"  # Its order would mean nothing.
            elif kind in self.low:
                part = " to ".join(one_line(_label(ends[kind][0]), 36) for ends in (self.low, self.high))
                if kind == "number":
                    part += f", mean {self.total / number:,.6g}"
            parts.append(f"{part} ×{number:,}" if len(self.types) > 1 else part)
        return "; ".join(parts)

    def standouts(self, rows: int) -> list[tuple[float, Candidate, str]]:
        """Rows with their worth, and the value that marks each out."""
        rare = max(1, rows * RARE_SHARE)
        found = (
            [(1.0, row, "") for row in self.troubled] if len(self.troubled) <= min(rare * 5, STANDOUTS_SHOWN) else []
        )
        for aspect, counts in (("value", self.values), ("form", self.forms), ("type", self.types)):
            unusual = [key for key, number in (counts or {}).items() if number <= rare]
            if counts and rows >= 20 and sum(counts[key] for key in unusual) <= rare * 2.5:
                found += [(0.8 / counts[key] ** 0.1, self.examples[aspect, key], key) for key in unusual]
        for value in self.values or ():
            if _TROUBLE.search(value.lower()):
                found.append((1.0, self.examples["value", value], value))
        if (numbers := self.types["number"]) and "number" in self.low:
            mean = self.total / numbers
            deviation = math.sqrt(max(self.squares / numbers - mean * mean, 0))
            for value, row in (self.low["number"], self.high["number"]):
                if deviation and (abs(value) > 1e100 or abs(value - mean) > OUTLIER_DEVIATIONS * deviation):
                    found.append((0.7, row, str(value)))
        return found


_TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "text",
    list: "list",
    dict: "object",
}


def _label(value: Any) -> str:
    """JSON can spell half a character, which could not be sent."""
    if isinstance(value, str):
        return printable(value[:MAX_VALUE_CHARS]) or '""'
    if isinstance(value, list | dict):
        return f"{_TYPE_NAMES[type(value)]} of {len(value)}"
    return "null or absent" if value is None else str(value).lower()


class Table:
    def __init__(self, title: str) -> None:
        self.title = title
        self.count = 0
        self._flushed = 0
        self.first: list[Candidate] = []
        self._fields: dict[str, Field] = {}
        self._extra_fields = False
        self._records: list[dict[str, Any]] = []
        self._rows: list[Candidate] = []
        self._held_chars = 0

    def add(self, record: Any, row: Candidate) -> None:
        if len(self.first) < STANDOUTS_SHOWN:
            self.first.append(row)
        self._records.append(record if isinstance(record, dict) else {"value": record})
        self._rows.append(row)
        self.count += 1
        self._held_chars += len(row.text)
        if len(self._rows) >= BATCH_ROWS or self._held_chars > BATCH_ROWS * 1000:
            self._flush()

    def candidates(self, weight: float = 1.0) -> list[Candidate]:
        self._flush()
        more = f", over {MAX_FIELDS} fields" if self._extra_fields else ""
        rows = [note(f"{self.title}: {count(self.count, 'row')}{more}", NEVER_LOST if weight == 1 else 1)]
        marked: dict[int, Candidate] = {}
        for place, (name, field) in enumerate(self._fields.items()):
            rows.append(note(f"  {one_line(name, 60)}: {field.describe(self.count)}", weight * 0.65 * 0.97**place, 240))
            for worth, row, value in field.standouts(self.count):
                chosen = marked.setdefault(id(row), replace(row, worth=0, max_bytes=MESSAGE_BYTES))
                chosen.worth = max(chosen.worth, weight * worth) + 0.01
                chosen.focus = chosen.focus or max(row.text.find(value), 0)
        best = sorted(marked.values(), key=lambda row: -row.worth)[:STANDOUTS_SHOWN]
        sample = [replace(row, worth=weight * 0.6, max_bytes=300) for row in self.first[:1] if id(row) not in marked]
        return rows + sample + best

    def _flush(self) -> None:
        columns = self._columns(self._records, "", 0)
        for name in [*self._fields, *(name for name in columns if name not in self._fields)]:
            if name not in self._fields and len(self._fields) >= MAX_FIELDS:
                self._extra_fields = True
            elif self._rows:
                field = self._fields.setdefault(name, Field(self._flushed, self.first[0]))
                field.add(columns.get(name) or [None] * len(self._rows), self._rows)
        self._flushed = self.count
        self._records, self._rows, self._held_chars = [], [], 0

    def _columns(self, records: list[dict[str, Any]], prefix: str, depth: int) -> dict[str, list[Any]]:
        """Nested objects become dotted names, unless their keys are data themselves."""
        names = list(dict.fromkeys(name for record in records for name in record))
        self._extra_fields |= len(names) > MAX_FIELDS
        columns: dict[str, list[Any]] = {}
        for name in names[:MAX_FIELDS]:
            values = [record.get(name) for record in records]
            inner = [value if type(value) is dict else {} for value in values] if dict in set(map(type, values)) else []
            if inner and depth < MAX_DEPTH and 0 < len(set().union(*inner)) <= MAX_FIELDS // 3:
                columns |= self._columns(inner, f"{prefix}{name}.", depth + 1)
            else:
                columns[printable(prefix + name)] = values
        return columns
