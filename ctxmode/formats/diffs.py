"""Digest a unified diff: name every file with its counts, and then give whole hunks, source before generated files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ctxmode.digest.model import (
    BACKGROUND,
    FINDING,
    KEPT,
    OVERVIEW,
    RELEVANT,
    Candidate,
    Draft,
    Repeat,
    Sample,
    Tally,
    fading,
    note,
)
from ctxmode.formats.lock_files import Versions, is_lock_file
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import clip, count, span
from ctxmode.text.patterns import lazy

MAX_FILES = 5000
MAX_HUNKS = 3000
MAX_HELD_CHARS = 20_000_000
MAX_TOKENS = 2000
MAX_SUBJECT_BYTES = 100
# A file's entry says where its hunks are, if the budget has this many bytes for each file.
ROOM_FOR_ADDRESSES = 120
GENERATED_PART = 1
HASH_CHARS = 10
# A package comes after every file's name, and before any hunk.
PACKAGE = (KEPT + FINDING) / 2

_HUNK = lazy(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_TOKEN = lazy(r"\w+|[^\w\s]")
_GENERATED = lazy(r"\.(?:min\.\w+|snap|map|svg|pb\.go)$|_pb2\.py$|[._]generated\.|(?:^|/)(?:dist|vendor|node_modules)/")
_COMMIT = lazy(r"(?:commit|From) ([0-9a-f]{7,64})\b")
_FACTS = {
    "new file": "new",
    "deleted file": "deleted",
    "Binary files": "binary",
    "GIT binary patch": "binary",
    "rename from ": "renamed from {}",
    "copy from ": "copied from {}",
    "old mode ": "mode {}",
    "new mode ": "now mode {}",
}


@dataclass
class Commit:
    """A commit whose changes follow."""

    hash: str
    header: Candidate
    subject: str = ""


@dataclass
class File:
    """One file's part of the diff."""

    name: str
    header: Candidate
    commit: Commit | None
    last_line: int
    added: int = 0
    removed: int = 0
    hunks: int = 0
    facts: list[str] = field(default_factory=list)
    versions: Versions | None = None
    """Set for a lock file."""

    @property
    def is_generated(self) -> bool:
        """True if nobody wrote it by hand."""
        return bool(self.versions or _GENERATED.search(self.name))


@dataclass
class Hunk:
    """One hunk, while it is read."""

    header: Candidate
    lines_left: int
    """Counts the old and the new side together."""
    lines: list[str] = field(default_factory=list)
    chars: int = 0
    edit: Counter[str] = field(default_factory=Counter)
    """Tokens added, less tokens removed: the same wherever one name was replaced by another."""


def matches(sample: Sample) -> bool:
    """Return True if the text starts as a diff or a commit, and has a hunk or a file's header."""
    starts_as_one = sample.lines[0].startswith(("diff ", "--- ", "commit ", "From ", "Index: ", "tag "))
    return starts_as_one and any(_HUNK.match(line) or line.startswith("diff --git ") for line in sample.lines)


def digest(source: Iterable[Passage], sample: Sample) -> Draft:
    """Name each file with its counts, and offer each hunk whole."""
    diff = _Diff(sample.budget_bytes)
    for number, text, offset in numbered(source):
        if not offset:
            diff.read(number, text)
    diff.close_hunk()
    return Draft([*_index(diff, sample.budget_bytes), *diff.hunks])


class _Diff:
    """Reads a diff line by line."""

    def __init__(self, max_hunk_chars: int) -> None:
        self.files: list[File] = []
        self.hunks: list[Candidate] = []
        self.totals: Counter[str] = Counter()
        self._max_hunk_chars = max_hunk_chars
        self._held_chars = 0
        self._commit: Commit | None = None
        self._file = File("", note(""), None, 0)
        self._hunk: Hunk | None = None
        self._first_with_edit: dict[object, Candidate] = {}
        self._repeats: Counter[Candidate] = Counter()

    def read(self, number: int, text: str) -> None:
        if self._hunk and (text.startswith("\\") or (self._hunk.lines_left > 0 and text[:1] in "+- ")):
            self._read_in_hunk(self._hunk, text)
            self._file.last_line = number
            return
        self.close_hunk()
        if opening := _HUNK.match(text):
            header = Candidate(0, text, number, heading=self._file.header, part=self._file.header.part)
            self._hunk = Hunk(header, int(opening[1] or 1) + int(opening[2] or 1))
            self._file.hunks += 1
        elif text.startswith("diff ") or (text.startswith("+++ ") and (self._file.hunks or not self._file.name)):
            self._open_file(number, text)
        elif commit := _COMMIT.match(text):
            self._commit = Commit(commit[1][:HASH_CHARS], Candidate(0, text, number))
            self.totals["commits"] += 1
        elif start := next(filter(text.startswith, _FACTS), None):
            self._file.facts.append(_FACTS[start].format(text.removeprefix(start)))
            self._file.last_line = number
        elif self._commit and not self._commit.subject and text.startswith(("    ", "Subject: ")):
            self._commit.subject = text.strip()

    def _open_file(self, number: int, text: str) -> None:
        named = text.partition("\t")[0].rstrip('"\r').replace(' "b/', " b/")
        name = named.rpartition(" b/")[2] if " b/" in named else named.split()[-1]
        header = Candidate(0, text, number, heading=self._commit.header if self._commit else None)
        self._file = File(name, header, self._commit, number, versions=Versions() if is_lock_file(name) else None)
        if self._file.is_generated:  # Across commits, the order must stay, or a file would stand under another's.
            header.part = 0 if self._commit else GENERATED_PART
        self.totals["files"] += 1
        if len(self.files) < MAX_FILES:
            self.files.append(self._file)

    def _read_in_hunk(self, hunk: Hunk, text: str) -> None:
        mark = text[:1]
        hunk.chars += len(text) + 1
        if hunk.chars < self._max_hunk_chars:
            hunk.lines.append(text)
        if self._file.versions:
            self._file.versions.read(text)
        if mark == "+":
            self._file.added += 1
            self.totals["added"] += 1
        elif mark == "-":
            self._file.removed += 1
            self.totals["removed"] += 1
        if mark in ("+", "-"):
            hunk.lines_left -= 1
            if len(hunk.edit) < MAX_TOKENS and hunk.chars < self._max_hunk_chars:
                (hunk.edit.update if mark == "+" else hunk.edit.subtract)(_TOKEN.findall(text, 1))
        elif mark != "\\":
            hunk.lines_left -= 2

    def close_hunk(self) -> None:
        """Offer the hunk that has just ended. One that repeats an earlier hunk's edit is only counted."""
        hunk, self._hunk = self._hunk, None
        if not hunk:
            return
        if self._file.versions:
            self._file.versions.end_hunk()
        header = hunk.header
        edit = frozenset((token, times > 0) for token, times in hunk.edit.items() if times)
        first = self._first_with_edit.get(edit) if edit and hunk.chars < self._max_hunk_chars else None
        if first:
            self._repeats[first] += 1
            first.repeat = Repeat(remark=f"(the same words change in {count(self._repeats[first], 'later hunk')})")
        elif len(self.hunks) < MAX_HUNKS and self._held_chars < MAX_HELD_CHARS and not self._file.versions:
            # Each file's first hunk comes before any file's second.
            header.worth = max(RELEVANT, (BACKGROUND if self._file.is_generated else FINDING) / self._file.hunks**0.5)
            self.hunks.append(header)
            if hunk.chars >= self._max_hunk_chars:  # It cannot fit, and stands here so that it is known to be left out.
                hunk.lines = [" " * self._max_hunk_chars]
            else:
                self._first_with_edit[edit] = header
            header.below = hunk.lines
            self._held_chars += min(hunk.chars, self._max_hunk_chars)


def _index(diff: _Diff, budget_bytes: int) -> list[Candidate]:
    """Return the totals, and a line for each commit, each file and each package of a lock file."""
    totals = diff.totals
    sizes = [count(totals["commits"], "commit")] if totals["commits"] else []
    sizes.append(count(totals["files"], "file change" if totals["commits"] > 1 else "file"))
    index = [note(f"diff: {', '.join(sizes)}, +{totals['added']:,} -{totals['removed']:,}")]
    with_addresses = len(diff.files) * ROOM_FOR_ADDRESSES < budget_bytes
    commit, commit_entry = None, None
    for place, file in enumerate(diff.files):
        if file.commit and file.commit is not commit:
            commit = file.commit
            subject = clip(commit.subject, MAX_SUBJECT_BYTES)
            index.append(commit_entry := note(f"commit {commit.hash} {subject}", 0))
        first_line = file.header.number or 0
        facts = [f"+{file.added} -{file.removed}"] if file.hunks else []
        address = f" · lines {span(first_line, file.last_line)}" if with_addresses and file.hunks else ""
        # Where not all files fit, a rename or a change of mode is the likelier surprise, and later commits matter less.
        worth = OVERVIEW if file.facts else KEPT
        entry = note(f"  {file.name} {', '.join(facts + file.facts)}{address}", worth)
        if totals["commits"] > 1:
            entry.worth = max(fading(OVERVIEW, place), FINDING)
        entry.heading, entry.tally = commit_entry, Tally("file", first_line)
        index.append(entry)
        for change in file.versions.changes() if file.versions else ():
            index.append(Candidate(PACKAGE, f"    {change}", heading=entry, tally=Tally("package", first_line)))
    return index
