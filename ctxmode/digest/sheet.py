"""The surveyed lines with what is known of each, and the worth that the readers give them."""

from collections import Counter
from functools import cache
from itertools import groupby

from ctxmode.digest.model import CONTEXT_BYTES, MESSAGE_BYTES, RELEVANT, Candidate, Line
from ctxmode.digest.signals import Role, indent, judge, template, untagged
from ctxmode.text.patterns import lazy

FRAMES = (Role.FRAME, Role.LIBRARY_FRAME)
MESSAGES = (Role.ERROR, Role.SUSPECT, Role.TITLE)
# Lines that start alike this often are the tool's routine.
ROUTINE_COUNT = 12
MAX_REACH = 150
MAX_ATTACHED = 40
MAX_PARENT_DISTANCE = 300
# Lines further apart than this had others between them, which the survey passed over.
MAX_GAP = 4

# How much of a failure's worth passes from one line to the next.
NESTED = 0.98
BELOW, ABOVE = 0.86, 0.7
ACROSS_BLANK = 0.92
INTO_ROUTINE = 0.6
# A few library frames show what was being done. The rest is the same in every trace.
LIBRARY_DECAY = 0.98
# The share of that worth which a line keeps for itself.
_OWN_SHARE = {Role.LIBRARY_FRAME: 0.25, Role.CHATTER: 0.1, Role.PASS: 0.1, Role.WARNING: 0.6, Role.REMARK: 0.3}

_DIFF_LINE = lazy(r"\s*\d*([-+](?![-+]{3})|@@)")
_SNIPPET = lazy(r"\s*\d* ?[|│]|\s*(?:= )?(?:help|note):")
PLACE_BELOW = lazy(r"\s*(?:-->|┌─|╭─\[) ?(\S+:\d+)")
_TRACED = lazy(r"\++ ?(?:[a-z/.'\[]|\w+=)")
_OPENING = lazy(r"\W*[^\W\d]*")


class Sheet:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        judged = list(map(cache(judge), (line.text for line in lines)))
        self.roles = [role for role, _ in judged]
        self.focus = [position for _, position in judged]
        self.templates = [template(line.text) for line in lines]
        self.indents = [indent(line.text) for line in lines]
        self.worth = [0.0] * len(lines)
        self.counts: dict[int, int] = {}
        self.remarks: dict[int, str] = {}
        self.muted: set[int] = set()
        """Lines that another line already stands for."""
        for index in range(1, len(lines)):  # Python prints a frame's code below it.
            in_frame = self.roles[index - 1] in FRAMES and self.indents[index] > self.indents[index - 1]
            if in_frame and self.roles[index] is not Role.CHATTER and self.roles[index] not in FRAMES:
                is_library = self.roles[index - 1] is Role.LIBRARY_FRAME
                self.roles[index] = Role.LIBRARY_FRAME if is_library else Role.PLAIN
        for index in range(1, len(lines)):  # Python's last frame is where it was raised, whoever wrote it.
            above = range(index - 1, max(index - 5, -1), -1) if self.roles[index] is Role.ERROR else ()
            frame = next((other for other in above if "File " in lines[other].text[:12]), None)
            if frame is not None and self.indents[index] < self.indents[frame]:
                self.roles[frame:index] = [_as_own(role) for role in self.roles[frame:index]]
        for index in range(1, len(lines)):  # Whatever a compiler points at is a diagnostic, whatever its words.
            if PLACE_BELOW.match(lines[index].text):
                self.roles[index] = Role.PLAIN
                if self.roles[index - 1] in (Role.PLAIN, Role.SUSPECT) and not _SNIPPET.match(lines[index - 1].text):
                    self.roles[index - 1] = Role.ERROR
        self._in_diff = self._diff_lines()
        for index, line in enumerate(lines):  # A shell's trace repeats its commands, whatever words they hold.
            if _TRACED.match(line.text) and index not in self._in_diff:
                self.roles[index] = Role.REMARK
        openings = [_opening(untagged(text)) for text in self.templates]
        seen = Counter(openings)
        self.routine = [
            role in (Role.PASS, Role.WARNING, Role.REMARK) or (role is Role.PLAIN and seen[opening] >= ROUTINE_COUNT)
            for role, opening in zip(self.roles, openings, strict=True)
        ]
        for index, role in enumerate(self.roles):
            for other in self.attached(index) if role is Role.WARNING else ():
                self.roles[other], self.routine[other] = Role.REMARK, True

    def _diff_lines(self) -> set[int]:
        """Runs of + and - lines that have both, or follow a hunk's header."""
        found: set[int] = set()
        marks = [match[1] if (match := _DIFF_LINE.match(line.text)) else "" for line in self.lines]
        is_open = False
        for is_marked, group in groupby(range(len(self)), key=lambda index: bool(marks[index])):
            run = list(group)
            if not is_marked:
                is_open = is_open and all(self.indents[index] for index in run)
                continue
            kinds = {marks[index] for index in run}
            is_open = is_open or "@@" in kinds
            if is_open or len(kinds) > 1:
                found.update(run)
        return found

    def attached(self, index: int) -> list[int]:
        """A diagnostic's own lines: the code quoted below it, and the "In function f:" above."""
        own = []
        for other in range(index + 1, min(index + MAX_ATTACHED, len(self))):
            is_nested = self.indents[other] > self.indents[index] and self.roles[other] not in MESSAGES
            if self.gap(other) or not (is_nested or _SNIPPET.match(self.lines[other].text)):
                break
            own.append(other)
        for other in range(index - 1, max(index - MAX_ATTACHED, -1), -1):
            if self.gap(other + 1) or self.roles[other] is not Role.PLAIN or self.lines[other].text[-1] not in ":,":
                break
            own.append(other)
        return own

    def __len__(self) -> int:
        return len(self.lines)

    def raise_to(self, index: int, worth: float) -> None:
        self.worth[index] = max(self.worth[index], worth)

    def share(self, index: int) -> float:
        return _OWN_SHARE.get(self.roles[index], 1.0)

    def gap(self, index: int) -> int:
        """How many lines lie between this one and the one above it."""
        return self.lines[index].number - self.lines[index - 1].number - 1 if index else MAX_GAP + 1

    def parent(self, index: int) -> int | None:
        """The heading that an indented line stands under."""
        for other in range(index - 1, max(index - MAX_PARENT_DISTANCE, 0) - 1, -1) if self.indents[index] else ():
            if self.gap(other + 1) > MAX_GAP:
                break
            if self.indents[other] < self.indents[index] and self.roles[other] is not Role.CHATTER:
                return other
        return None

    def spread(self, anchor: int, worth: float, within: range | None = None) -> None:
        """Give a line its worth, and a falling share to the block around it."""
        self.raise_to(anchor, worth)
        if (parent := self.parent(anchor)) is not None and self.roles[parent] is not Role.PASS:
            self.raise_to(parent, worth * NESTED)
        for step in (1, -1):
            carried, nested = worth, True
            for index in range(anchor + step, min(max(anchor + step * MAX_REACH, -1), len(self)), step):
                gap = self.gap(max(index, index - step))
                if gap > MAX_GAP or carried < RELEVANT:
                    break
                if within and index == within.stop:
                    carried *= INTO_ROUTINE
                is_frame = self.roles[index] in FRAMES
                nested = index in self._in_diff or (nested and (is_frame or self._is_under(index, anchor)))
                if self.roles[index] in (Role.LIBRARY_FRAME, Role.CHATTER):
                    carried *= 0.995
                elif index in self.muted or (self.routine[index] and not (nested and self.roles[index] is Role.PLAIN)):
                    carried *= INTO_ROUTINE
                else:
                    carried *= NESTED if nested or is_frame else BELOW if step > 0 else ABOVE
                carried *= ACROSS_BLANK if gap > 0 and not nested else 1
                self.raise_to(index, carried * self.share(index))

    def _is_under(self, index: int, anchor: int) -> bool:
        """Above a line, only a trace's code belongs to it."""
        return self.indents[index] > self.indents[anchor] and (index > anchor or self.roles[index - 1] in FRAMES)

    def rows(self) -> list[Candidate]:
        rows = []
        library_frames = 0
        for index, line in enumerate(self.lines):
            worth = self.worth[index] * (0.05 if index in self.muted else 1)
            width = MESSAGE_BYTES if self.roles[index] in MESSAGES or line.continues else CONTEXT_BYTES
            if self.roles[index] is Role.LIBRARY_FRAME and worth >= RELEVANT:
                worth, library_frames = worth * LIBRARY_DECAY**library_frames, library_frames + 1
            row = Candidate.of(line, worth, width, self.focus[index])
            row.count, row.remark = self.counts.get(index, 1), self.remarks.get(index, "")
            rows.append(row)
        return rows


def _as_own(role: Role) -> Role:
    return Role.FRAME if role is Role.LIBRARY_FRAME else role


def _opening(text: str) -> str:
    found = _OPENING.match(text)
    return found[0] if found else ""
