"""The `lines` argument: which lines of a source are meant, and how to name the rest."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxmode.base.errors import BadInput
from ctxmode.text.lines import Passage
from ctxmode.text.measure import one_line

MAX_RANGES = 20
_RANGE = re.compile(r"(?:(\d{1,15})(?:@(\d{1,15}))?)?(?:(-|:|\.\.|–)(\d{1,15})?)?")


class Range(NamedTuple):
    """The lines from `first` to `last`, both included."""

    first: int
    last: int
    offset: int = 0
    """Characters of the first line to skip."""

    def __str__(self) -> str:
        start = position(self.first, self.offset)
        return start if self.first == self.last else f"{start}-{self.last}"


def position(line: int, offset: int) -> str:
    """Write a line's number, with the character to start at if that is not its first."""
    return f"{line}@{offset + 1}" if offset else str(line)


def parse(text: str, total_lines: int) -> list[Range]:
    """Read a `lines` argument into ranges in order, with overlaps joined.

    What lies beyond the last line is left out.
    """
    parts = text.replace(" ", "").split(",")
    if len(parts) > MAX_RANGES:
        raise BadInput(f"lines has {len(parts)} ranges, and the limit is {MAX_RANGES}. Use fewer, or use grep.")
    ranges: list[Range] = []
    for part in sorted(_parse_one(part, total_lines) for part in parts):
        if part.first > total_lines:
            break
        if ranges and part.first <= ranges[-1].last + 1 and not part.offset:
            ranges[-1] = ranges[-1]._replace(last=max(part.last, ranges[-1].last))
        else:
            ranges.append(part)
    return ranges


def _parse_one(text: str, total_lines: int) -> Range:
    found = _RANGE.fullmatch(text)
    if not found or not (found[1] or found[4]):
        raise BadInput(
            f'lines: cannot read "{one_line(text, 40)}". Write "730-760", "730", "730-", or "-40" for the end.'
        )
    if not found[1]:
        return Range(max(1, min(total_lines - int(found[4]) + 1, total_lines)), total_lines)
    first = max(int(found[1]), 1)
    last = int(found[4]) if found[4] else total_lines if found[3] else first
    if last < first and found[4]:
        raise BadInput(f'lines: "{text}" ends before it starts. Put the lower number first.')
    return Range(first, min(last, total_lines), max(int(found[2] or 1) - 1, 0))


def rest(ranges: Sequence[Range], line: int, offset: int = 0) -> str:
    """Write what is left of the ranges from a position onwards, as a `lines` argument."""
    left = [Range(line, part.last, offset) if part.first <= line else part for part in ranges if part.last >= line]
    return ",".join(map(str, left))


def within(source: Iterable[Passage], wanted: Range) -> Iterator[Passage]:
    """Cut passages that start at the range's first line to the range."""
    for first_line, text, offset in source:
        if first_line > wanted.last:
            return
        keep = wanted.last - first_line + 1
        if text.count("\n") >= keep:
            text = "\n".join(text.split("\n", keep)[:keep])
        if first_line == wanted.first and offset < wanted.offset:
            line, newline, others = text.partition("\n")
            if offset + len(line) > wanted.offset:
                text, offset = text[wanted.offset - offset :], wanted.offset
            elif newline:
                first_line, text, offset = first_line + 1, others, 0
            else:
                continue
        yield Passage(first_line, text, offset)


def consecutive_ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and last number of each unbroken run: 1, 2, 3, 7 gives (1, 3) and (7, 7)."""
    found: list[tuple[int, int]] = []
    for number in sorted(set(numbers)):
        if found and found[-1][1] == number - 1:
            found[-1] = (found[-1][0], number)
        else:
            found.append((number, number))
    return found
