"""Write JSON without what carries nothing: indentation, keys that every row repeats, and link templates."""

import json
import re
from collections import Counter
from typing import Any

MIN_ROWS = 3
# With more cells empty than this share, the rows have too little in common to be a table.
MAX_EMPTY_SHARE = 0.5
# As RFC 6570 writes them, such as https://example.com/users/ann/gists{/gist_id}.
_LINK_TEMPLATE = re.compile(r"https?://[^\s{]+(?:\{[/?+&]?[\w,]+\}[^\s{]*)+")


class _Number(str):
    """A number as it was written, since 1.10 and a long id would not survive as floats."""


def compact(text: str, *, keeps_all: bool = False) -> tuple[str, list[str]] | None:
    """Return JSON in fewer bytes, and what a reader must know of the form. None if the text is no JSON."""
    writer = _Writer(keeps_all)
    try:
        value = json.loads(text, parse_int=_Number, parse_float=_Number, object_pairs_hook=_object)
        written = writer.write(writer.without_templates(value))
    except (ValueError, RecursionError):
        return None
    remarks = ["a table's rows are its objects, and an empty cell is a missing key"] if writer.has_tables else []
    if writer.templates:
        remarks.append(f"link templates left out: {', '.join(writer.templates)}")
    return written, remarks


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated, and one of its values would be lost")
    return members


class _Writer:
    def __init__(self, keeps_all: bool) -> None:
        self._keeps_all = keeps_all
        self.has_tables = False
        self.templates: Counter[str] = Counter()

    def without_templates(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.without_templates(item) for item in value]
        if not isinstance(value, dict) or self._keeps_all:
            return value
        links = [key for key, item in value.items() if key.endswith("_url") and _LINK_TEMPLATE.fullmatch(str(item))]
        self.templates.update(links)
        return {key: self.without_templates(item) for key, item in value.items() if key not in links}

    def write(self, value: Any, *, may_be_table: bool = True) -> str:
        if isinstance(value, _Number):
            return value
        if isinstance(value, dict):
            members = (f"{_quoted(key)}:{self.write(item, may_be_table=may_be_table)}" for key, item in value.items())
            return "{" + ",".join(members) + "}"
        if not isinstance(value, list):
            return _quoted(value)
        has_rows = may_be_table and len(value) >= MIN_ROWS and all(isinstance(item, dict) and item for item in value)
        if has_rows and (table := self._table(value)):
            return table
        return "[" + ",".join(self.write(item, may_be_table=may_be_table) for item in value) + "]"

    def _table(self, objects: list[dict[str, Any]]) -> str:
        rows = [self._cells(one, "") for one in objects]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        if sum(map(len, rows)) < len(columns) * len(rows) * (1 - MAX_EMPTY_SHARE):
            return ""
        self.has_tables = True
        same = [name for name in columns if all(name in row and row[name] == rows[0].get(name) for row in rows)]
        varied = [name for name in columns if name not in same]
        lines = [f"[table of {len(rows)}"]
        if same:
            lines.append("in every row: " + ", ".join(f"{name}={rows[0][name]}" for name in same))
        if varied:
            lines += ["columns: " + ",".join(varied), *(",".join(row.get(name, "") for name in varied) for row in rows)]
        return "\n".join([*lines, "]"])

    def _cells(self, row: dict[str, Any], prefix: str) -> dict[str, str]:
        """Return a row's values as they are written. Those of an inner object get columns such as `user.login`."""
        cells: dict[str, str] = {}
        for key, value in row.items():
            name = prefix + (key if re.fullmatch(r"[\w@$+-]+", key) else _quoted(key))
            if isinstance(value, dict) and value:
                cells |= self._cells(value, f"{name}.")
            else:
                cells[name] = self.write(value, may_be_table=False)
        return cells


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
