"""The output of builds, tests and any other tool: which lines say what went wrong."""

import re
from collections import Counter

from ctxmode.digest.model import CONTEXT_BYTES, NEVER_LOST, RELEVANT, DigestRequest, Draft, Failure
from ctxmode.digest.repeats import Entry, fold
from ctxmode.digest.sheet import FRAMES, Sheet
from ctxmode.digest.signals import Role, template, untagged
from ctxmode.digest.steps import echoed_scripts, failing_steps, job_names
from ctxmode.text.measure import one_line
from ctxmode.text.patterns import lazy

STRENGTH = {Role.ERROR: 1.0, Role.TITLE: 1.0, Role.SUSPECT: 0.55, Role.VERDICT: 0.4, Role.WARNING: 0.09}
# An error loses half of what distance can take from it after this many lines that are not routine.
HALF_DISTANCE = 60
FAR = 0.6
LATER_STEP = 0.6
OUTSIDE_STEP = 0.09
BEFORE_STEP = 0.5
# Each further failure that starts with the same words counts this much of the one before.
CROWDING = 0.93
IN_REPORT = 0.5
# Failed tests all count, wherever they stand, so distance takes little from them. Detail goes to the first ones.
TEST_DISTANCE_POWER = 0.3
LATER_REPORT = 0.75
MAX_CROWD = 5
MAX_EVIDENCE = 30
MAX_COMPARED = 200
ECHO = 0.7
WITH_TRACE = 1.8
CAPTURED = 0.4
RERUN_NAME = 0.3
# Where a runner names failed tests, errors far from any of them were logged by tests that passed.
LOGGED_BY_TESTS = 0.4
NEAR_TEST = 20
# A failing step this short is shown whole.
SHORT_STEP_CHARS = 1500
# What a step printed last explains its failure when nothing else does, and adds to it when something does.
ENDING_ALONE, ENDING_BESIDE_ERRORS = 0.8, 0.7
ENDING_DECAY = 0.94
USUAL = 0.1
SUMMARIES_KEPT = 2
MAX_LABEL_BYTES = 90

_NAMES_A_TEST = lazy(r"\W*FAIL(?:ED)?\b|\s*[✗✘✕]|.*(?:\.\.\. ?| )FAILED\W*$")


def read(sheet: Sheet, request: DigestRequest) -> Draft:
    steps = failing_steps(sheet) if request.failed is not False else [range(len(sheet))]
    failed = request.failed or (request.failed is None and steps[0] != range(len(sheet)))
    for index in echoed_scripts(sheet):
        sheet.roles[index], sheet.routine[index] = Role.REMARK, True
    usual = {index for index in range(len(sheet)) if habit(sheet, index) in request.usual} if request.usual else set()
    for index in usual:
        sheet.routine[index] = True
    nearness = _nearness(sheet, steps) if failed else [0.8] * len(sheet)
    entries = [entry for entry in fold(sheet, nearness) if entry.index not in usual]
    errors = [entry for entry in entries if entry.report or sheet.roles[entry.index] is Role.ERROR]
    own = [entry for entry in errors if entry.index in steps[0]]
    _weigh_entries(sheet, entries, nearness, warnings_matter=not own)
    if failed:
        for place, step in enumerate(steps):
            explained = any(entry.index in step for entry in errors)
            _weigh_ending(
                sheet, step, (ENDING_BESIDE_ERRORS if explained else ENDING_ALONE) * (LATER_STEP if place else 1)
            )
    for index in usual:
        sheet.worth[index] *= USUAL
    for index in job_names(sheet) if failed else ():
        sheet.raise_to(index, 0.3)
    summaries = [index for index in steps[0] if sheet.roles[index] is Role.SUMMARY]
    for index in summaries[-SUMMARIES_KEPT:]:
        sheet.raise_to(index, NEVER_LOST if steps[0].stop - index < 40 else 0.5)
    causes = [entry for entry in own if "Caused by" in sheet.lines[entry.index].text]
    for entry in (*own[:1], *causes[-1:]):
        sheet.raise_to(entry.index, NEVER_LOST)
    is_concluded = bool(summaries) and len(sheet) - summaries[-1] < 10
    if failed or not is_concluded:
        _keep(sheet, steps[0].stop - 1)
    if not failed and not is_concluded:
        _keep(sheet, 0)  # It may be a table's header.
    understood = (bool(own) and (failed or is_concluded)) or (is_concluded and not failed) or len(steps[0]) < len(sheet)
    if not understood:
        _fill(sheet)
    return Draft(sheet.rows(), understood, _failures(sheet, own) if failed else [])


def habit(sheet: Sheet, index: int) -> str:
    """What is compared with a passing run. The role is part of it, as "0 failed" and "2 failed" share a template."""
    return f"{sheet.roles[index].name} {sheet.templates[index]}"


def _keep(sheet: Sheet, index: int) -> None:
    sheet.muted.discard(index)
    sheet.raise_to(index, NEVER_LOST - 1)


def _nearness(sheet: Sheet, steps: list[range]) -> list[float]:
    nearness = [OUTSIDE_STEP] * len(sheet)
    if not any(sheet.roles[index] in (Role.ERROR, Role.TITLE) for index in steps[0]):
        for index in range(steps[0].start):  # The step says nothing, so the cause may be an earlier one's.
            nearness[index] = max(OUTSIDE_STEP, BEFORE_STEP / (1 + (steps[0].start - index) / (3 * HALF_DISTANCE)))
    for place, step in enumerate(steps):
        distance = 0.0
        for index in reversed(step):
            nearness[index] = (FAR + (1 - FAR) / (1 + distance / HALF_DISTANCE)) * (LATER_STEP if place else 1)
            distance += 0.1 if sheet.routine[index] else sheet.share(index)
    return nearness


def _weigh_entries(sheet: Sheet, entries: list[Entry], nearness: list[float], *, warnings_matter: bool) -> None:
    tests = [entry.index for entry in entries if _is_a_test(sheet, entry) and nearness[entry.index] > OUTSIDE_STEP]
    crowd: Counter[str] = Counter()
    for entry in entries:
        role = Role.ERROR if entry.report else sheet.roles[entry.index]
        near = nearness[entry.index]
        worth = (0.4 if role is Role.WARNING and warnings_matter else STRENGTH[role]) * near
        if _is_a_test(sheet, entry):
            worth = near**TEST_DISTANCE_POWER if near >= FAR * LATER_STEP else near
        elif tests and not any(abs(entry.index - test) < NEAR_TEST for test in tests[:MAX_COMPARED]):
            worth *= LOGGED_BY_TESTS
        if role is Role.ERROR and not entry.report and _has_a_trace(sheet, entry.index):
            worth *= WITH_TRACE
        opening = "" if entry.report else " ".join(template(entry.said).split()[:2])
        worth *= CROWDING ** min(crowd[opening], MAX_CROWD if entry.report else len(entries))
        place, crowd[opening] = crowd[opening], crowd[opening] + (near > OUTSIDE_STEP)
        if role is Role.WARNING:
            sheet.raise_to(entry.index, worth)
            for index in sheet.attached(entry.index):
                sheet.raise_to(index, worth * sheet.share(index))
        elif entry.report:
            _weigh_report(sheet, entry, worth, worth * LATER_REPORT**place)
        else:
            sheet.spread(entry.index, worth)
            for echo in entry.echoes:
                sheet.spread(echo, worth * ECHO * min(1, nearness[echo] / near))


def _has_a_trace(sheet: Sheet, index: int) -> bool:
    return any(role in FRAMES for role in sheet.roles[max(0, index - 2) : index + 4])


def _is_a_test(sheet: Sheet, entry: Entry) -> bool:
    is_error = sheet.roles[entry.index] is Role.ERROR
    return bool(entry.report or (is_error and _NAMES_A_TEST.match(untagged(sheet.lines[entry.index].text))))


def _weigh_report(sheet: Sheet, entry: Entry, worth: float, detail: float) -> None:
    """Every failure's name and message come before any one's detail."""
    sheet.raise_to(entry.report.start, worth)
    sheet.raise_to(entry.index, worth)
    sheet.spread(entry.report.start, detail, entry.report)
    for index in entry.evidence[:MAX_EVIDENCE]:
        sheet.spread(index, detail * 0.95, entry.report)
    for index in [index for index in entry.captured if sheet.roles[index] is Role.ERROR][-3:]:
        sheet.raise_to(index, detail * CAPTURED)
    for index in entry.echoes[-1:]:  # The runner's last mention has the name to run it again by.
        sheet.muted.discard(index)
        sheet.raise_to(index, detail * RERUN_NAME)
    has_own_frames = any(sheet.roles[index] is Role.FRAME for index in entry.report)
    for index in entry.report:
        if has_own_frames and sheet.roles[index] is Role.LIBRARY_FRAME:
            sheet.muted.add(index)
        is_place = sheet.roles[index] is Role.FRAME or index == entry.report[-1]
        floor = IN_REPORT / (1 + (0 if is_place else index - entry.report.start) / HALF_DISTANCE)
        sheet.raise_to(index, detail * floor * sheet.share(index))


def _weigh_ending(sheet: Sheet, step: range, worth: float) -> None:
    if sum(min(len(sheet.lines[index].text), CONTEXT_BYTES) for index in step[:100]) < SHORT_STEP_CHARS:
        for index in step:
            sheet.raise_to(index, worth / 2 * (sheet.roles[index] is not Role.CHATTER))
    for index in reversed(step):
        if worth < RELEVANT:
            break
        if index in sheet.muted or sheet.roles[index] in (Role.CHATTER, Role.LIBRARY_FRAME):
            worth *= 0.995
        else:
            sheet.raise_to(index, worth * sheet.share(index) * (0.5 if sheet.routine[index] else 1))
            worth *= ENDING_DECAY
    if step.start and re.match(r"\$ |##\[group\]Run ", sheet.lines[step.start].text):
        for index in step[:2]:  # The command, and its first answer.
            sheet.raise_to(index, 0.3 * sheet.share(index))


def _fill(sheet: Sheet) -> None:
    """With nothing better to go by: one line of each kind, then the rest, from both ends inwards."""
    counts: Counter[str] = Counter()
    for line, kind in zip(sheet.lines, sheet.templates, strict=True):
        counts[kind] += line.copies
    seen = set()
    for index, kind in enumerate(sheet.templates):
        edge = 1 / (1 + min(index, len(sheet) - 1 - index) / 15)
        if kind in seen:
            sheet.raise_to(index, RELEVANT * 0.3 * edge)
            continue
        seen.add(kind)
        sheet.raise_to(index, RELEVANT * (0.3 * (not sheet.routine[index]) + 0.3 + 0.39 * edge))
        if counts[kind] > 2:
            sheet.counts.setdefault(index, counts[kind])


def _failures(sheet: Sheet, entries: list[Entry]) -> list[Failure]:
    failures = {}
    for entry in entries:
        if entry.report and entry.names[0] not in ("Failure", "Error"):
            failures.update({name: name for name in entry.names})
        elif "Traceback" not in entry.said:
            files = dict.fromkeys(re.sub(r"(?::\d+)+$|\([\d,]+\)$", "", name) for name in entry.names or [""])
            failures.update({f"{file} {template(entry.said)}": f"{file} {entry.said}" for file in files})
    return [Failure(key, one_line(label, MAX_LABEL_BYTES)) for key, label in failures.items()]
