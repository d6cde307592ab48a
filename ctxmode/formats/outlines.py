"""Source files by their definitions, prose by its headings, and a history by its commits."""

import re
from collections.abc import Iterable, Iterator

from ctxmode.digest.model import Candidate, Draft, note
from ctxmode.digest.signals import indent, template
from ctxmode.formats.definitions import defined_name
from ctxmode.formats.markdown import headings
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy
from ctxmode.text.words import STOP_WORDS

MAX_ROWS = 3000
MAX_LINE_CHARS = 300
_SOURCE_ENDINGS = frozenset(
    "c cc cpp cs ex go h hpp java js jsx kt lua mjs php pl pm py rb rs scala sh swift ts tsx".split()
)
_COMMIT = lazy(r"commit [0-9a-f]{7,}")
_CODE_LIKE = lazy(r"[;{}:,)]$|^\s*(?:#|//|/?\*|import |from |return |end$)| = ")


def is_source(sample: list[str]) -> bool:
    definitions = sum(bool(defined_name(line)) for line in sample)
    return definitions >= 2 and sum(bool(_CODE_LIKE.search(line)) for line in sample) >= len(sample) * 0.4


def is_source_name(name: str) -> bool:
    return name.lower().rpartition(".")[2] in _SOURCE_ENDINGS


def is_prose(sample: list[str]) -> bool:
    titles = sum(bool(re.match(r"#{1,4} \w", line)) for line in sample)
    sentences = sum(len(STOP_WORDS.intersection(line.split())) >= 2 and ": " not in line[:40] for line in sample)
    is_varied = len(set(map(template, sample))) > len(sample) * 0.8
    return sentences >= len(sample) * (0.3 if 2 <= titles <= len(sample) / 3 else 0.6 if is_varied else 2)


def is_commit_log(sample: list[str]) -> bool:
    return bool(_COMMIT.match(sample[0])) and sum(bool(_COMMIT.match(line)) for line in sample) > 1


def read_source(source: Iterable[Passage]) -> Draft | None:
    rows: list[Candidate] = []
    total = 0
    for number, text, offset in numbered(source):
        text = text[:MAX_LINE_CHARS]
        if name := not offset and defined_name(text):
            total += 1
            worth = (0.6 if name.startswith("_") else 1) / (1 + indent(text) / 6)
            if len(rows) < MAX_ROWS:
                rows.append(Candidate(max(worth, 0.11), text, number, max_bytes=120))
        elif number <= 3 and text.strip():
            rows.append(Candidate(0.7 / number, text, number))
    return Draft([note(f"source with {count(total, 'definition')}"), *rows]) if total >= 3 else None


def read_prose(source: Iterable[Passage]) -> Draft | None:
    """By its headings and each one's opening words. Text without markup: by lone short lines, and paragraphs."""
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


def read_commit_log(source: Iterable[Passage]) -> Draft:
    rows: list[Candidate] = []
    dates: list[str] = []
    total = 0
    wants_subject = False
    for number, text, _ in numbered(source):
        if text.startswith("Date: "):
            dates[1:] = [text[5:80].strip()]
        elif _COMMIT.match(text) or (wants_subject and text.startswith("    ")):
            wants_subject = text.startswith("commit")
            total += wants_subject
            if len(rows) < MAX_ROWS:
                rows.append(
                    Candidate(0.8 * 0.93**total, text[:MAX_LINE_CHARS], number, max_bytes=22 if wants_subject else 120)
                )
    return Draft([note("history of " + count(total, "commit") + f", {' back to '.join(dates)}" * bool(dates)), *rows])
