"""Digest prose as its headings and opening lines."""

import re
from collections.abc import Iterable, Iterator

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.digest.signals import template
from ctxmode.formats.markdown import headings
from ctxmode.formats.table import MARKDOWN, format_named
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.words import STOP_WORDS

MAX_ROWS = 3000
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
    if 2 <= titles <= len(lines) / 3:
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
    recent: dict[int, str] = {}
    rows: list[Candidate] = []
    openings: list[Candidate] = []
    lead_worth = 0.5

    def lines() -> Iterator[str]:
        nonlocal lead_worth
        for number, text, offset in numbered(source):
            if offset:
                continue
            above = recent.get(number - 1, "").strip()
            if text.strip() and (not above or len(above) == MAX_LINE_CHARS) and len(openings) < MAX_ROWS:
                openings.append(Candidate(0.5 * 0.85 ** len(openings), text[:MAX_LINE_CHARS], number, max_bytes=140))
            elif not text.strip() and openings and openings[-1].number == number - 1 and len(above) < 70:
                openings[-1].worth = 0.8
            recent[number] = text[:MAX_LINE_CHARS]
            recent.pop(number - 2, None)
            worth = lead_worth
            yield text
            if worth and text[:1].isalpha() and text.count(" ") > 3 and len(rows) < MAX_ROWS:
                rows.append(Candidate(worth, recent[number], number, max_bytes=140))
                lead_worth = 0

    total = 0
    for heading in headings(lines()):
        total += 1
        lead_worth = 0.3 / heading.level + 0.06
        if len(rows) < MAX_ROWS:
            rows.append(Candidate(1.2 - 0.12 * heading.level, recent[heading.line], heading.line, max_bytes=120))
    if total >= 2:
        return Draft([note(f"text with {count(total, 'heading')}; ctx_get takes a section"), *rows])
    return Draft([note("text, by its titles and opening lines"), *openings]) if len(openings) >= 5 else None
