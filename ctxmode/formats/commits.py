"""Digest `git log`, with or without --stat and --graph, as one line for each of the latest commits."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ctxmode.digest.model import KEPT, USEFUL, Draft, Sample, fading, note
from ctxmode.formats.listings import MAX_KEYS
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import clip, count
from ctxmode.text.patterns import lazy

BUDGET_BYTES_PER_COMMIT = 340
MAX_SUBJECT_BYTES = 100
MAX_LINE_CHARS = 300
HASH_CHARS = 8
COMMONEST_SHOWN = 4

_GRAPH = r"[*|\\/_. -]*?"
_COMMIT = lazy(rf"{_GRAPH}commit ([0-9a-f]{{7,64}})\b")
_FIELD = lazy(rf"{_GRAPH}(Author|Date|AuthorDate): +(.*)")
_FILE = lazy(r"[|\\/ ]* (\S.*?) +\| +(?:\d+|Bin)\b")
_TOTALS = lazy(r"(\d+) files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletion)?")
_USUAL_DATE = lazy(r"\w{3} (\w{3}) (\d\d?) [\d:]{8} (\d{4})")


@dataclass
class Commit:
    """What the log says of one commit."""

    hash: str
    author: str = ""
    date: str = ""
    subject: str = ""
    size: str = ""


def matches(sample: Sample) -> bool:
    """Return True if the text starts with a commit, and has its author."""
    return bool(_COMMIT.match(sample.lines[0])) and any(map(_FIELD.match, sample.lines[1:]))


def digest(source: Iterable[Passage], sample: Sample) -> Draft:
    """Count the commits by author and by file, and describe the latest."""
    latest: list[Commit] = []
    commit = Commit("")
    counts: dict[str, Counter[str]] = {"most commits by": Counter(), "most often changed": Counter()}
    authors, files = counts.values()
    total = 0
    for _, text, offset in numbered(source):
        text = "" if offset else text[:MAX_LINE_CHARS]
        opening = _COMMIT.match(text) if "commit " in text else None
        if opening and not text.startswith(" "):
            commit = Commit(opening[1][:HASH_CHARS])
            total += 1
            if len(latest) <= sample.budget_bytes // BUDGET_BYTES_PER_COMMIT:
                latest.append(commit)
        elif not commit.subject:
            _read_header(commit, text, authors)
        elif "|" in text and (file := _FILE.match(text)):
            if file[1] in files or len(files) < MAX_KEYS:
                files[file[1]] += 1
        elif "changed" in text and (totals := _TOTALS.search(text)):
            commit.size = f" ({count(int(totals[1]), 'file')}, +{totals[2] or 0} -{totals[3] or 0})"
    dates = " back to ".join(dict.fromkeys(filter(None, [latest[0].date, commit.date])))
    candidates = [note(", ".join(filter(None, [f"history of {count(total, 'commit')}", dates])))]
    for title, counter in counts.items():
        if len(counter) > 1:
            listed = ", ".join(f"{name} {times:,}" for name, times in counter.most_common(COMMONEST_SHOWN))
            candidates.append(note(f"{title}: {listed}", USEFUL))
    return Draft(candidates + [note(_described(commit), fading(KEPT, place)) for place, commit in enumerate(latest)])


def _read_header(commit: Commit, text: str, authors: Counter[str]) -> None:
    """Read one of the lines up to the commit's subject."""
    if field := _FIELD.match(text):
        if field[1] != "Author":
            usual = _USUAL_DATE.match(field[2])
            commit.date = f"{usual[2]} {usual[1]} {usual[3]}" if usual else field[2].strip()
        elif (author := field[2].partition(" <")[0]) in authors or len(authors) < MAX_KEYS:
            commit.author = author
            authors[author] += 1
    elif message := re.match(r"[|\\/_ ]*    (\S.*)", text):
        commit.subject = clip(message[1].strip(), MAX_SUBJECT_BYTES)


def _described(commit: Commit) -> str:
    return f"  {commit.hash} {commit.subject}{commit.size} · {commit.author}, {commit.date}"
