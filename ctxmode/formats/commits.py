"""Digest `git log` as its commits' subjects."""

from collections.abc import Iterable

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

MAX_ROWS = 3000
MAX_LINE_CHARS = 300
_COMMIT = lazy(r"commit [0-9a-f]{7,}")


def matches(sample: Sample) -> bool:
    """Return True if the text starts with a commit, and has another."""
    return bool(_COMMIT.match(sample.lines[0])) and any(map(_COMMIT.match, sample.lines[1:]))


def digest(source: Iterable[Passage], _: Sample) -> Draft:
    """Quote each commit's hash and subject, the latest first."""
    rows: list[Candidate] = []
    dates: list[str] = []
    total = 0
    wants_subject = False
    for number, text, _offset in numbered(source):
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
