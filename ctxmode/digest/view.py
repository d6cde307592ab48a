"""A passage's lines by position. Each is made only when it is asked for, and then once."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from ctxmode.digest.clean import MAX_LINE_CHARS, lines_of
from ctxmode.digest.model import Line, Stretch
from ctxmode.digest.signals import SUSPECT_WORDS, indent
from ctxmode.text.lines import Passage


class View:
    """One passage. `ruled` finds a line break followed by a heading, and the number of its group is the rank."""

    def __init__(self, passage: Passage, prefix: re.Pattern[str] | None, ruled: re.Pattern[str]) -> None:
        self._prefix, self._ruled = prefix, ruled
        self._texts = passage.text.split("\n")
        self._numbers: Sequence[int] = range(passage.first_line, passage.first_line + len(self._texts))
        self._lines: dict[int, Line | None] = {}
        self._indents: dict[int, int | None] = {}
        self.text = passage.text
        if passage.offset or max(map(len, self._texts)) > MAX_LINE_CHARS:
            self._split_long_lines(passage.offset)
        elif "\r" in self.text:
            self.text = "\n".join([_last_frame(text) if "\r" in text else text for text in self._texts])
        self.size = len(self._texts)

    def _split_long_lines(self, offset: int) -> None:
        """Give each part of a very long line a position of its own."""
        texts: list[str] = []
        numbers = []
        for number, text in zip(self._numbers, self._texts, strict=True):
            if len(text) <= MAX_LINE_CHARS and not offset:
                texts.append(_last_frame(text) if "\r" in text else text)
                numbers.append(number)
                continue
            for part in lines_of(Passage(number, text, offset), self._prefix):
                self._lines[len(texts)] = part
                texts.append(part.text)
                numbers.append(number)
            offset = 0
        self._texts, self._numbers = texts or [""], numbers or self._numbers
        self.text = "\n".join(texts)

    def line(self, index: int) -> Line | None:
        """Return a line, or None if it is blank."""
        if index not in self._lines:
            self._lines[index] = next(lines_of(Passage(self._numbers[index], self._texts[index]), self._prefix), None)
        return self._lines[index]

    def indent(self, index: int) -> int | None:
        """Return how far a line is indented, or None if it is blank."""
        if index not in self._indents:
            self._indents[index] = indent(line.text) if (line := self.line(index)) else None
        return self._indents[index]

    def above(self, index: int) -> Iterator[Line]:
        """Yield the lines before this one that are not blank, the nearest first."""
        return filter(None, map(self.line, range(index - 1, -1, -1)))

    def stretch(self, index: int, times: int) -> Stretch:
        """Return a stretch that ends with this line."""
        return Stretch(self._numbers[index], self._texts[index], times)

    @cached_property
    def ruled(self) -> list[tuple[int, int]]:
        """The position and the rank of each ruled heading."""
        text, found, index, counted = "\n" + self.text, [], 0, 0
        for heading in self._ruled.finditer(text):
            index, counted = index + text.count("\n", counted, heading.start()), heading.start()
            found.append((index, heading.lastindex or 0))
        return found

    @cached_property
    def suspects(self) -> set[int]:
        """The positions of the lines that have a word of trouble."""
        lowered, found = self.text.lower(), set()
        for word in SUSPECT_WORDS:
            index = counted = end = 0
            while (at := lowered.find(word, end)) >= 0:
                index, counted = index + lowered.count("\n", counted, at), at
                found.add(index)
                end = lowered.find("\n", at) + 1 or len(lowered)
        return found


def _last_frame(text: str) -> str:
    """Return what a redrawn line shows in the end."""
    return text.rstrip("\r").rpartition("\r")[2]
