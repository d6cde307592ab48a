"""Read a test run, build or install in which nothing failed: its summary, its warnings, and any report asked for."""

import re

from ctxmode.digest.findings import count_by_rule
from ctxmode.digest.model import FINDING, KEPT, NEVER_LOST, USEFUL, DigestRequest, Draft, fading
from ctxmode.digest.repeats import fold
from ctxmode.digest.sheet import Sheet
from ctxmode.digest.signals import Role
from ctxmode.text.patterns import lazy

# A summary this near the end has the last word.
CONCLUDING_LINES = 10
ENDING_LINES = 2

_COUNTS_A_FAILURE = lazy(r"(?i)\b[1-9]\d* (?:\w+ )?(?:fail|error)|\b(?:fail\w*|errors?)\b[:= ] *[1-9]\d*\b(?! \w)")
_RAN_NOTHING = lazy(r"\b0 passed; 0 failed")
_OUTCOME = lazy(
    r"""\s*(?:Successfully\ (?:installed|built)|Finished\ |Success:|\d+\ (?:pending|skipped)|ok\s+\S+\s+[\d(]
    | (?:added|removed|changed|Installed|Audited|up\ to\ date,\ audited)\ \d+\ package | (?:found\ )?\d+\ .*vulnerabilit
    | \W*(?:built|[Cc]ompiled|Done)\ (?:in|successfully))""",
    re.X,
)
_OPENS_A_REPORT = lazy(
    r"""[\W_]*(?:slowest\ .*(?:durations|tests) | (?:tests\ )?coverage(?::|\ =|\ summary) | Coverage\ (?:summary|report)
    | Name\ +Stmts\ | File\ +\|\ %\ Stmts | benchmark[:\ ].*-$ | Top\ \d+\ slowest | short\ test\ summary)""",
    re.X,
)


def has_passed(sheet: Sheet, request: DigestRequest) -> bool:
    """Return True if the command exited with 0, tested or built something, and reported no failure."""
    if request.failed is not False:
        return False
    reports = _reports(sheet)
    roles = {index: role for index, role in enumerate(sheet.roles) if index not in reports}
    summaries = [index for index, role in roles.items() if role is Role.SUMMARY]
    if Role.TITLE in roles.values() or Role.VERDICT in roles.values():
        return False
    if any(_COUNTS_A_FAILURE.search(sheet.lines[index].text) for index in summaries):
        return False
    return request.is_check or (bool(summaries) and sum(index > summaries[-1] for index in roles) < CONCLUDING_LINES)


def read(sheet: Sheet) -> Draft:
    """Give worth to the lines that a passing run is read for."""
    reports = _reports(sheet)
    for place, index in enumerate(sorted(reports)):
        if sheet.roles[index] is not Role.CHATTER or "%" in sheet.lines[index].text:
            is_total = sheet.lines[index].text.startswith(("TOTAL", "All files"))
            sheet.raise_to(index, KEPT if is_total else max(fading(FINDING, place), USEFUL))
        sheet.roles[index] = Role.PLAIN
    entries = [entry for entry in fold(sheet, [1.0] * len(sheet)) if sheet.roles[entry.index] is not Role.SUSPECT]
    for place, entry in enumerate(entries):
        sheet.raise_to(entry.index, fading(FINDING if sheet.roles[entry.index] is Role.ERROR else USEFUL, place))
        if (below := sheet.place_below(entry.index)) is not None:
            sheet.raise_to(below, sheet.worth[entry.index])
    notes = count_by_rule(sheet, range(len(sheet)), has_other_errors=False)
    outcomes = [
        index
        for index, line in enumerate(sheet.lines)
        if sheet.roles[index] is Role.SUMMARY or _OUTCOME.match(line.text)
    ]
    outcomes = [index for index in outcomes if not _RAN_NOTHING.search(sheet.lines[index].text)] or outcomes[-1:]
    ending = [index for index, role in enumerate(sheet.roles) if role is not Role.CHATTER][-ENDING_LINES:]
    for index in outcomes or ending:
        sheet.muted.discard(index)
        sheet.raise_to(index, NEVER_LOST if index in outcomes[-1:] else KEPT)
    return Draft([*notes, *sheet.candidates()], has_passed=True)


def _reports(sheet: Sheet) -> set[int]:
    """Return the lines of coverage, durations and the like. Each such report ends at a summary or a new section."""
    found = set()
    is_open = False
    for index, line in enumerate(sheet.lines):
        if _OPENS_A_REPORT.match(line.text):
            is_open = True
        elif sheet.roles[index] is Role.SUMMARY or (line.text.startswith("===") and line.text.strip("=")):
            is_open = False
        if is_open:
            found.add(index)
    return found
