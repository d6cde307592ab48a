"""The structure of Markdown and reStructuredText: headings, and which lines are fenced code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxmode.text.lines import Passage, numbered
from ctxmode.text.patterns import lazy

_HEADING = lazy(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = lazy(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_UNDERLINE = lazy(r""" {0,3}(([-=~^"'+*#])\2{2,})\s*""")
_MARKUP = lazy(r"<a [^>]*>|</a>|\]\([^)]*\)|\{#[^}]*\}|[\[\]`¶]|\*\*|\\(?=\W|_)")
MAX_TITLE_CHARS = 200


class Heading(NamedTuple):
    line: int
    level: int
    title: str


class Fences:
    """Fed each line in turn, says whether it belongs to a fenced code block, the fences included."""

    def __init__(self) -> None:
        self.open = ""
        self._above = ""

    def is_code(self, line: str) -> bool:
        fence = _FENCE.match(line[:1000]) if "```" in line or "~~~" in line else None
        above, self._above = self._above, line
        if not self.open and fence and _underlines(line, above):
            return False
        if not self.open:
            self.open = fence[1] if fence else ""
            return bool(fence)
        if fence and fence[1].startswith(self.open) and not fence[2].strip():
            self.open = ""
        return True


def _underlines(line: str, title: str) -> bool:
    """Markdown takes any row of = or -. reStructuredText takes other marks too, as long as the title."""
    rule = _UNDERLINE.fullmatch(line)
    if not rule or not any(map(str.isalnum, title)):
        return False
    return rule[2] in "=-" or (len(rule[1]) >= len(title.rstrip()) and len(rule[1]) > 3)


def headings(lines: Iterable[str]) -> Iterator[Heading]:
    """`# Title` and underlined titles, outside code and front matter."""
    fences = Fences()
    styles: list[tuple[str, bool]] = []
    above = paragraph = ""
    for number, line in enumerate(lines, 1):
        line = line[:1000]
        is_overlined = bool(paragraph) and paragraph == line and number > 2 and ":" not in above
        if fences.is_code(line):
            line = ""
        elif found := _HEADING.match(line):
            yield Heading(number, len(found[1]), _title(found[2]))
            line = ""
        elif (is_overlined or not (paragraph.strip() or above[:1].isspace())) and _underlines(line, above):
            style = (line.strip()[0], is_overlined)  # A style's level is set by where it first appears.
            styles += [style] * (style not in styles)
            yield Heading(number - 1, min(max(styles.index(style) + 1, 1 + (style == ("-", False))), 6), _title(above))
            line = ""
        paragraph, above = above, line


def headings_in(source: Iterable[Passage]) -> list[Heading]:
    """A line that comes in several parts counts once."""
    return list(headings(line.text for line in numbered(source) if not line.offset))


def sections_named(found: Sequence[Heading], name: str, total_lines: int) -> list[tuple[int, int]]:
    """The first and last line of each section that a title, or a path such as "Guide › Install", fits best."""
    ends = [total_lines] * len(found)
    unclosed: list[int] = []
    for index, heading in enumerate(found):
        while unclosed and found[unclosed[-1]].level >= heading.level:
            ends[unclosed.pop()] = heading.line - 1
        unclosed.append(index)
    for path in ([name], re.split(r"›| > ", name)):
        spans = [(0, total_lines)]
        for step in path:
            inside = [n for n, heading in enumerate(found) if any(a < heading.line <= z for a, z in spans)]
            fits = {n: _fit(found[n].title, step) for n in inside}
            best = max(fits.values(), default=0)
            spans = [(found[n].line, ends[n]) for n, fit in fits.items() if fit == best > 0]
        if spans:
            return spans
    return []


def _fit(title: str, name: str) -> int:
    title, name = title.casefold(), name.strip().lstrip("#").strip().casefold()
    if title == name:
        return 3
    title, name = (re.sub(r"[\W_]+", "", text) for text in (title, name))
    return 0 if not name or name not in title else 2 if name == title else 1


def _title(text: str) -> str:
    title = _MARKUP.sub("", text).strip()
    unclosed = title.rstrip("#")
    return (unclosed if unclosed.endswith(" ") else title).strip()[:MAX_TITLE_CHARS]
