"""Read a Jupyter notebook as its cells: each error with its cell's code, and an outline of the rest."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ctxmode.digest.model import BACKGROUND, KEPT, USEFUL, Draft, Sample, fading, note
from ctxmode.formats.json_document import load, opens_with
from ctxmode.formats.spec import Record, Records
from ctxmode.formats.structure import at, items_at
from ctxmode.text.decode import plain, printable
from ctxmode.text.lines import Passage
from ctxmode.text.measure import clip, count, one_line

COLUMNS = ("cell", "type", "source", "output", "error", "images")
CODE_BYTES = 1200
ERROR_BYTES = 300
OPENING_BYTES = 80


def matches(sample: Sample) -> bool:
    """Return True for a JSON object with a notebook's cells or its version."""
    return opens_with(sample, "cells", "cell_type") or opens_with(sample, "nbformat")


def records(source: Iterable[Passage], _: Sample) -> Records | None:
    """Read each cell as a row. `cell` is its index in $.cells."""
    cells = enumerate(items_at(load(source), "cells"))
    rows = [Record(0, "", _cell(index, cell)) for index, cell in cells]
    return Records("notebook", COLUMNS, iter(rows)) if rows else None


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Give each error with its cell's code, and the first line of every other cell. Images are only counted."""
    if not (table := records(source, sample)):
        return None
    cells = [record.fields for record in table.rows]
    kinds = Counter(cell["type"] for cell in cells)
    counts = [f"{number:,} {kind}" for kind, number in kinds.most_common()]
    counts.append(count(sum(cell["images"] for cell in cells), "image"))
    counts.append(count(sum(bool(cell["error"]) for cell in cells), "error"))
    candidates = [note(f"notebook of {count(len(cells), 'cell')}: {', '.join(counts)}")]
    for cell in cells:
        path = f"$.cells[{cell['cell']}]"
        if cell["error"]:
            code = clip(cell["source"].rstrip(), CODE_BYTES).replace("\n", "\n    ")
            text = f"{path} raised {one_line(cell['error'], ERROR_BYTES)}\n    {code}"
            candidates.append(note(text, KEPT, len(text.encode())))
        elif opening := one_line(cell["source"].strip().partition("\n")[0], OPENING_BYTES):
            is_heading = cell["type"] == "markdown" and opening.startswith("#")
            candidates.append(note(f"{path} {opening}", USEFUL if is_heading else fading(BACKGROUND, cell["cell"])))
    return Draft(candidates, columns=COLUMNS)


def _cell(index: int, cell: Any) -> dict[str, Any]:
    outputs = items_at(cell, "outputs")
    printed = "".join(_text(at(output, "text") or at(output, "data", "text/plain")) for output in outputs)
    errors = [f"{at(output, 'ename')}: {at(output, 'evalue')}" for output in outputs if at(output, "ename")]
    images = sum(any(at(output, "data", f"image/{kind}") for kind in ("png", "jpeg", "svg+xml")) for output in outputs)
    values = (index, str(at(cell, "cell_type")), _text(at(cell, "source")), printed, _text(errors) or None, images)
    return dict(zip(COLUMNS, values, strict=True))


def _text(value: Any) -> str:
    """Return text that a notebook keeps as one string or as a list of lines."""
    return plain(printable("".join(map(str, value)) if isinstance(value, list) else str(value or "")).encode())
