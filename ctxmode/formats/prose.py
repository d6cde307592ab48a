"""Digest prose as its headings and opening lines."""

import re
from collections.abc import Iterable, Iterator

from ctxmode.digest.model import BACKGROUND, FINDING, USEFUL, Candidate, Draft, Sample, note
from ctxmode.digest.signals import template
from ctxmode.formats.markdown import headings
from ctxmode.formats.table import MARKDOWN, format_named
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.words import STOP_WORDS

MAX_QUOTED = 3000
OPENING_BYTES = 140
MIN_OPENING_SPACES = 4
MAX_TITLE_CHARS = 70
MIN_HEADINGS, MIN_PARAGRAPHS = 2, 5
MAX_LINE_CHARS = 300
# The share of lines that must read as sentences. Headings are a sign of their own, so fewer will do beside them.
SENTENCES_WITH_HEADINGS = 0.3
SENTENCES_ALONE = 0.6
# A log can be written in sentences too, but it repeats them.
MIN_DISTINCT_SHARE = 0.8


def matches(sample: Sample) -> bool:
    """Return True for a Markdown file, and for text that is mostly sentences."""
    if sample.failed:
        return False
    if format_named(sample.name) is MARKDOWN:
        return True
    lines = sample.lines
    titles = sum(bool(re.match(r"#{1,4} \w", line)) for line in lines)
    sentences = sum(map(_is_sentence, lines))
    if MIN_HEADINGS <= titles <= len(lines) / 3:
        return sentences >= len(lines) * SENTENCES_WITH_HEADINGS
    if len(set(map(template, lines))) <= len(lines) * MIN_DISTINCT_SHARE:
        return False
    return sentences >= len(lines) * SENTENCES_ALONE


def _is_sentence(line: str) -> bool:
    return len(STOP_WORDS.intersection(line.split())) >= 2 and ": " not in line[:40]


def digest(source: Iterable[Passage], _: Sample) -> Draft | None:
    """Quote the headings and each one's opening words.

    Without markup, quote lone short lines and paragraphs' starts.
    """
    reader = _Reader()
    total = 0
    unclosed: list[tuple[int, Candidate]] = []
    for heading in headings(reader.lines(source)):
        total += 1
        unclosed = [(level, quoted) for level, quoted in unclosed if level < heading.level]
        candidate = Candidate(FINDING / heading.level**0.5, reader.recent[heading.line], heading.line)
        candidate.heading = unclosed[-1][1] if unclosed else None
        unclosed.append((heading.level, candidate))
        reader.open_section(candidate)
    if total >= MIN_HEADINGS:
        return Draft([note(f"text with {count(total, 'heading')}, each of which is a section"), *reader.outline])
    if len(reader.paragraphs) < MIN_PARAGRAPHS:
        return None
    return Draft([note("text, by its titles and opening lines"), *reader.paragraphs])


class _Reader:
    """Watches the lines go by to the search for headings, and keeps each section's and each paragraph's first."""

    def __init__(self) -> None:
        self.outline: list[Candidate] = []
        self.paragraphs: list[Candidate] = []
        self.recent: dict[int, str] = {}
        self._section: Candidate | None = None
        self._wants_opening = True

    def open_section(self, heading: Candidate) -> None:
        self._section, self._wants_opening = heading, len(self.outline) < MAX_QUOTED
        if self._wants_opening:
            self.outline.append(heading)

    def lines(self, source: Iterable[Passage]) -> Iterator[str]:
        for number, whole, offset in numbered(source):
            if offset:
                continue
            text = self.recent[number] = whole[:MAX_LINE_CHARS]
            self.recent.pop(number - 2, None)
            self._note_paragraph(number, text)
            section = self._section
            yield whole
            is_sentence = text[:1].isalpha() and text.count(" ") >= MIN_OPENING_SPACES
            if self._wants_opening and is_sentence and section is self._section:
                worth = section.worth * BACKGROUND if section else USEFUL
                self.outline.append(Candidate(worth, text, number, max_bytes=OPENING_BYTES, heading=section))
                self._wants_opening = False

    def _note_paragraph(self, number: int, text: str) -> None:
        above = self.recent.get(number - 1, "").strip()
        if not text.strip():
            if self.paragraphs and self.paragraphs[-1].number == number - 1 and len(above) < MAX_TITLE_CHARS:
                self.paragraphs[-1].worth = FINDING
        elif (not above or len(above) == MAX_LINE_CHARS) and len(self.paragraphs) < MAX_QUOTED:
            worth = USEFUL / (1 + len(self.paragraphs) / 2)
            self.paragraphs.append(Candidate(worth, text, number, max_bytes=OPENING_BYTES))
