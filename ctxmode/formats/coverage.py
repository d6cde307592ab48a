"""Read a coverage report in XML, as Cobertura and JaCoCo write it: the total, and the files that are covered least."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ctxmode.base.errors import Unreadable
from ctxmode.digest.model import FINDING, Draft, Sample, fading, note
from ctxmode.formats.spec import Record, Records
from ctxmode.formats.xml_document import parse, root_name
from ctxmode.text.lines import Passage
from ctxmode.text.measure import count, span
from ctxmode.text.ranges import consecutive_ranges

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

COLUMNS = ("path", "lines", "missed", "percent", "missing")
FILES_SHOWN = 10
LINE_BYTES = 200


def matches(sample: Sample) -> bool:
    """Return True for either kind of report."""
    root, start = root_name(sample), "".join(sample.lines[:10]) if sample.lines[0].lstrip().startswith("<") else ""
    return (root == "coverage" and "line-rate" in start) or (root == "report" and "JACOCO" in start)


def records(source: Iterable[Passage], _: Sample) -> Records:
    """Read each source file as a row. Several classes may share one."""
    hits: defaultdict[str, dict[int, bool]] = defaultdict(dict)
    starts: dict[str, int] = {}
    rates: dict[str, float] = {}
    for unit in parse(source).iter("class", "sourcefile"):
        if not (path := _path_of(unit)):
            continue
        starts.setdefault(path, unit.sourceline or 0)
        rates[path] = _number(unit, "line-rate")
        for line in unit.iter("line"):
            number = int(_number(line, "number") or _number(line, "nr"))
            hits[path][number] = hits[path].get(number) or _number(line, "hits") + _number(line, "ci") > 0
    rows = []
    for path, start in starts.items():
        missed = [number for number, is_hit in hits[path].items() if not is_hit]
        rate = 1 - len(missed) / len(hits[path]) if hits[path] else rates[path]
        missing = ", ".join(span(*lines) for lines in consecutive_ranges(missed))
        values = (path, len(hits[path]), len(missed), round(100 * rate, 1), missing)
        rows.append(Record(start, "", dict(zip(COLUMNS, values, strict=True))))
    return Records("coverage", COLUMNS, iter(rows))


def digest(source: Iterable[Passage], sample: Sample) -> Draft:
    """Give the total, and the least covered files with the lines that they miss."""
    try:
        files = [record.fields for record in records(source, sample).rows]
    except Unreadable as error:
        return Draft([note(str(error))], understood=False)
    lines, missed = (sum(file[column] for file in files) for column in ("lines", "missed"))
    total = (
        f"{100 - 100 * missed / lines:.1f}% in total, {lines - missed:,} of {lines:,} lines" if lines else "no lines"
    )
    candidates = [note(f"coverage of {count(len(files), 'file')}: {total}. The least covered:")]
    for place, file in enumerate(sorted(files, key=lambda file: file["percent"])[:FILES_SHOWN]):
        missing = f", missing {file['missing']}" if file["missing"] else ""
        candidates.append(note(f"  {file['path']} {file['percent']:g}%{missing}", fading(FINDING, place), LINE_BYTES))
    return Draft(candidates, columns=COLUMNS)


def _path_of(unit: "Element") -> str:
    if unit.tag == "class":
        return unit.get("filename", "")
    package = next((parent.get("name", "") for parent in unit.iterancestors("package")), "")
    return f"{package}/{unit.get('name')}"


def _number(element: "Element", attribute: str) -> float:
    try:
        return float(element.get(attribute, "0"))
    except ValueError:
        raise Unreadable(f"the coverage report has no number in {attribute}, at line {element.sourceline}.") from None
