"""Find the structure of Markdown and reStructuredText: headings, and which lines are fenced code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxmode.formats.spec import Symbol
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.patterns import lazy

_HEADING = lazy(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = lazy(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_UNDERLINE = lazy(r""" {0,3}(([-=~^"'+*#])\2{2,})\s*""")
_MARKUP = lazy(r"<a [^>]*>|</a>|\]\([^)]*\)|\{#[^}]*\}|[\[\]`¶]|\*\*|\\(?=\W|_)")
_FRONT_MATTER_RULES = ("---", "+++", "...")
MAX_TITLE_CHARS = 200
MAX_LINE_CHARS = 1000


class Heading(NamedTuple):
    """One heading, with its line."""

    line: int
    level: int
    title: str


class Fences:
    """Fed each line in turn, says whether it belongs to a fenced code block, the fences included."""

    def __init__(self) -> None:
        self.open = ""
        self._above = ""

    def is_code(self, line: str) -> bool:
        """Read the next line, and return True if it belongs to a block of code."""
        fence = _FENCE.match(line[:MAX_LINE_CHARS]) if "```" in line or "~~~" in line else None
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
    """Return True if the line underlines the title. Markdown takes = or -, and reStructuredText others too."""
    rule = _UNDERLINE.fullmatch(line)
    if not rule or not any(map(str.isalnum, title)):
        return False
    return rule[2] in "=-" or (len(rule[1]) >= len(title.rstrip()) and len(rule[1]) > 3)


def headings(lines: Iterable[str]) -> Iterator[Heading]:
    """Yield each `# Title` and each underlined title, outside code and front matter."""
    fences = Fences()
    styles: list[tuple[str, bool]] = []
    above = paragraph = ""
    is_front_matter = False
    for number, line in enumerate(lines, 1):
        line = line[:MAX_LINE_CHARS]
        is_rule = line.rstrip() in _FRONT_MATTER_RULES
        if is_front_matter or (is_rule and number == 1):
            # A page may also start with a plain rule, which a blank line follows.
            is_front_matter = number == 1 or not (is_rule or (number == 2 and not line.strip()))
            continue
        is_overlined = bool(paragraph) and paragraph == line and number > 2 and ":" not in above
        if fences.is_code(line):
            line = ""
        elif found := _HEADING.match(line):
            yield Heading(number, len(found[1]), _title(found[2]))
            line = ""
        elif (is_overlined or not (paragraph.strip() or above[:1].isspace())) and _underlines(line, above):
            style = (line.strip()[0], is_overlined)  # A style's level is set by where it first appears.
            if style not in styles:
                styles.append(style)
            highest = 2 if style == ("-", False) else 1  # As in Markdown, where a row of dashes is the second level.
            yield Heading(number - 1, min(max(styles.index(style) + 1, highest), 6), _title(above))
            line = ""
        paragraph, above = above, line


def outline(source: Iterable[Passage]) -> list[Symbol]:
    """Return each heading with the lines of its section, which holds its subsections."""
    last_line = 0

    def lines() -> Iterator[str]:
        nonlocal last_line
        for number, text, offset in numbered(source):
            last_line = number
            if not offset:
                yield text

    found = list(headings(lines()))
    ends = [last_line] * len(found)
    unclosed: list[int] = []
    for index, heading in enumerate(found):
        while unclosed and found[unclosed[-1]].level >= heading.level:
            ends[unclosed.pop()] = heading.line - 1
        unclosed.append(index)
    return [
        Symbol(title, "heading", line, end, level, f"{'#' * level} {title}")
        for (line, level, title), end in zip(found, ends, strict=True)
    ]


def sections_named(sections: Sequence[Symbol], name: str) -> list[Symbol]:
    """Return the sections that a title, or a path such as "Guide › Install", fits best."""
    if whole := _best_fitting(sections, name):
        return whole
    outermost, *steps = re.split(r"›| > ", name)
    found = _best_fitting(sections, outermost)
    for step in steps:
        inside = [one for one in sections if any(top.first_line < one.first_line <= top.last_line for top in found)]
        found = _best_fitting(inside, step)
    return found


def _best_fitting(sections: Sequence[Symbol], name: str) -> list[Symbol]:
    fits = [_fit(section.name, name) for section in sections]
    best = max(fits, default=0)
    return [section for section, fit in zip(sections, fits, strict=True) if fit == best > 0]


def _fit(title: str, name: str) -> int:
    """Return 3 for the same text, 2 for the same words, 1 for a part of the title, and 0 for no match."""
    title, name = title.casefold(), name.strip().lstrip("#").strip().casefold()
    if title == name:
        return 3
    title, name = (re.sub(r"[\W_]+", "", text) for text in (title, name))
    if not name or name not in title:
        return 0
    return 2 if name == title else 1


def _title(text: str) -> str:
    title = _MARKUP.sub("", text).strip()
    unclosed = title.rstrip("#")
    return (unclosed if unclosed.endswith(" ") else title).strip()[:MAX_TITLE_CHARS]
