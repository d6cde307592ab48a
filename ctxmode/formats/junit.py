"""Read a JUnit XML report as its tests: the counts, and each failure's name with its message."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ctxmode.base.errors import Unreadable
from ctxmode.digest.model import FINDING, USEFUL, Candidate, Draft, Sample, fading, note
from ctxmode.digest.signals import Role, judge
from ctxmode.formats.cells import plain_value
from ctxmode.formats.spec import Record, Records
from ctxmode.formats.xml_document import name_of, parse, root_name
from ctxmode.text.lines import Passage
from ctxmode.text.measure import count, one_line

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

COLUMNS = ("suite", "classname", "name", "status", "seconds", "message", "details")
NAMES_SHOWN = 8
MESSAGE_BYTES = 300
_STATUSES = {"failure": "failed", "error": "error", "skipped": "skipped"}


def matches(sample: Sample) -> bool:
    """Return True if the root is a suite of tests."""
    return root_name(sample) in ("testsuite", "testsuites")


def records(source: Iterable[Passage], _: Sample) -> Records:
    """Read each test as a row."""
    return Records("JUnit XML", COLUMNS, _tests(parse(source)))


def digest(source: Iterable[Passage], sample: Sample) -> Draft:
    """Count the tests by status, and name those that failed, grouped by their messages."""
    try:
        tests = [record.fields for record in records(source, sample).rows]
    except Unreadable as error:
        return Draft([note(str(error))], understood=False)
    statuses = ", ".join(f"{number:,} {status}" for status, number in Counter(t["status"] for t in tests).most_common())
    candidates = [note(f"JUnit report of {count(len(tests), 'test')}: {statuses}")]
    by_message = defaultdict(list)
    for test in tests:
        if test["status"] in ("failed", "error"):
            by_message[test["message"]].append(test)
    for place, (message, failed) in enumerate(by_message.items()):
        names = [".".join(filter(None, [test["classname"], test["name"]])) for test in failed[:NAMES_SHOWN]]
        names += [f"+{len(failed) - NAMES_SHOWN} more"] if len(failed) > NAMES_SHOWN else []
        text = f"{failed[0]['status']}: {', '.join(names)}\n  {one_line(message, MESSAGE_BYTES)}"
        candidates.append(named := note(text, max(fading(FINDING, place), USEFUL), len(text.encode())))
        if frame := _own_frame(failed[0]["details"] or ""):
            candidates.append(Candidate(fading(USEFUL, place), f"  {frame}", heading=named))
    return Draft(candidates, columns=COLUMNS)


def _tests(root: "Element") -> Iterator[Record]:
    for case in root.iter("{*}testcase"):
        outcome = next((child for child in case if name_of(child) in _STATUSES), None)
        details = None if outcome is None else (outcome.text or "").strip()
        message = None if outcome is None else outcome.get("message") or (details or "").partition("\n")[0]
        status = "passed" if outcome is None else _STATUSES[name_of(outcome)]
        suite = next((parent.get("name") for parent in case.iterancestors()), None)
        values = (suite, case.get("classname"), case.get("name"), status, plain_value(case.get("time", "")))
        yield Record(case.sourceline or 0, "", dict(zip(COLUMNS, (*values, message, details), strict=True)))


def _own_frame(trace: str) -> str:
    """Return the project's own frame that is nearest to the failure. pytest ends with it."""
    lines = [line.strip() for line in trace.split("\n")]
    frames = [line for line in lines if judge(line)[0] is Role.FRAME]
    if ".py:" in lines[-1]:
        return lines[-1]
    return "".join(frames[-1:] if "Traceback (" in trace else frames[:1])
