"""One pass over a source of any size, which keeps the bounded set of lines that a digest may quote."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ctxmode.digest.signals import TROUBLE_STEMS, severity, template
from ctxmode.text.lines import Passage
from ctxmode.text.measure import CUT

# The start and the end are kept whole. Between them, only trouble and what the intent names.
HEAD_CHARS = 400_000
TAIL_CHARS = 800_000
MAX_KINDS = 2000
CONTEXT_BEFORE, CONTEXT_AFTER = 3, 12
MAX_LINE_CHARS = 400

_CI_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z ", re.M)
_PART = re.compile(
    rf".{{1,{MAX_LINE_CHARS}}}$|.{{1,{MAX_LINE_CHARS}}}?\}}, ?|.{{1,{MAX_LINE_CHARS}}}[ ,]|.{{1,{MAX_LINE_CHARS}}}"
)


@dataclass(slots=True)
class Line:
    """A line, or a part of a long one with its cuts marked."""

    number: int
    text: str
    copies: int = 1
    """It stands for this many lines of its kind, the others of which were not kept."""


def sift(source: Iterable[Passage], wanted: Sequence[str]) -> tuple[list[Line], bool]:
    """The lines, and whether they are all of the source."""
    whole = True
    kept: list[Line] = []
    kinds: dict[str, Line] = {}
    tail: deque[Passage] = deque()
    head_chars = tail_chars = 0
    for passage in source:
        if head_chars < HEAD_CHARS:
            head_chars += _cost(passage)
            kept += _lines(passage)
            continue
        tail.append(passage)
        tail_chars += _cost(passage)
        while tail_chars - _cost(tail[0]) > TAIL_CHARS:
            tail_chars -= _cost(tail[0])
            kept += _notable(tail.popleft(), wanted, kinds)
            whole = False
    return kept + [line for passage in tail for line in _lines(passage)], whole


def _cost(passage: Passage) -> int:
    """A kept line costs memory and time however short it is."""
    return len(passage.text) + 30 * passage.text.count("\n")


def _lines(passage: Passage) -> Iterator[Line]:
    for number, text in enumerate(_CI_TIMESTAMP.sub("", passage.text).split("\n"), passage.first_line):
        text = text.strip("\0")
        if "\r" in text:  # A redrawn line shows its last frame.
            text = text.rstrip("\r").rpartition("\r")[2]
        continued = bool(passage.offset) and number == passage.first_line
        if len(text) <= MAX_LINE_CHARS and not continued:
            if text.strip():
                yield Line(number, text.rstrip())
            continue
        parts = _PART.findall(text)
        for place, part in enumerate(parts):
            yield Line(number, CUT * (place > 0 or continued) + part + CUT * (place < len(parts) - 1))


def _notable(passage: Passage, wanted: Sequence[str], kinds: dict[str, Line]) -> list[Line]:
    """The first line of each kind of trouble or match, with its context."""
    lowered = passage.text.lower()
    stems = [stem for stem in (*TROUBLE_STEMS, *wanted) if stem in lowered]
    if not stems:
        return []
    lines = list(_lines(passage))
    chosen: set[int] = set()
    for index, line in enumerate(lines):
        lowered = line.text.lower()
        if not any(stem in lowered for stem in stems):
            continue
        kind = template(line.text)
        if kind in kinds:
            kinds[kind].copies += index not in chosen
        elif len(kinds) < MAX_KINDS and (severity(line.text) or any(word in lowered for word in wanted)):
            kinds[kind] = line
            chosen.update(range(max(0, index - CONTEXT_BEFORE), min(len(lines), index + CONTEXT_AFTER + 1)))
    return [lines[index] for index in sorted(chosen)]
