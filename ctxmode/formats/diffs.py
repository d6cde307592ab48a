"""Unified diffs: each file with its counts, and each distinct edit once."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import clip, count
from ctxmode.text.patterns import lazy

MAX_FILES = 2000
MAX_EDITS = 2000
LINES_PER_EDIT = 30
MAX_TOKENS = 2000
MAX_LINE_CHARS = 400
NAMES_SHOWN = 3

_HUNK = lazy(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_TOKEN = lazy(r"\w+|[^\w\s]")
_GENERATED = lazy(r"\.lock$|-lock\.\w+$|\.min\.\w+$|\.snap$|\.sum$|\.map$")
_FILE_FACTS = ("new file", "deleted file", "rename from", "Binary files")


@dataclass
class File:
    name: str
    row: Candidate
    added: int = 0
    removed: int = 0
    edits: int = 0
    facts: list[str] = field(default_factory=list)


@dataclass
class Change:
    """Adjacent changed lines."""

    file: File
    hunk: Candidate
    rows: list[Candidate] = field(default_factory=list)
    tokens: Counter[str] = field(default_factory=Counter)
    """Tokens added, less tokens removed: the same wherever one name was replaced by another."""
    count: int = 1
    files: dict[str, None] = field(default_factory=dict)


def matches(sample: Sample) -> bool:
    """Return True if the text starts as a diff or a commit, and has a hunk."""
    starts_as_one = sample.lines[0].startswith(("diff ", "--- ", "commit ", "From ", "Index: "))
    return starts_as_one and any(_HUNK.match(line) for line in sample.lines)


def digest(source: Iterable[Passage], _: Sample) -> Draft:
    """Name each file with its counts, and quote each distinct edit once."""
    reader = _Reader()
    for number, text, offset in numbered(source):
        if not offset:
            reader.feed(number, text[:MAX_LINE_CHARS])
    return reader.draft()


class _Reader:
    def __init__(self) -> None:
        self._files: list[File] = []
        self._file = File("", note(""))
        self._hunk = note("")
        self._edit: Change | None = None
        self._edits: dict[object, Change] = {}
        self._commits: list[Candidate] = []
        self._totals: Counter[str] = Counter()
        self._left = 0
        self._has_header = self._wants_subject = False

    def feed(self, number: int, text: str) -> None:
        mark = text[:1]
        if self._left > 0 and mark in ("+", "-"):
            self._left -= 1
            self._change(Candidate(0, text, number), 1 if mark == "+" else -1)
            return
        if mark == "\\":
            return
        self._close_edit()
        if self._left > 0 and mark in (" ", ""):
            self._left -= 2
        elif hunk := _HUNK.match(text):
            self._left = int(hunk[1] or 1) + int(hunk[2] or 1)
            self._hunk, self._has_header = Candidate(0, text, number), False
            self._totals["hunks"] += 1
        elif text.startswith("diff ") or (text.startswith("+++ ") and not self._has_header):
            name = re.split(r" b/| ", text.partition("\t")[0])[-1] if " b/" not in text else text.rpartition(" b/")[2]
            self._file, self._has_header, self._left = File(name, Candidate(0, text, number)), True, 0
            self._totals["files"] += 1
            if len(self._files) < MAX_FILES:
                self._files.append(self._file)
        elif text.startswith(_FILE_FACTS):
            self._file.facts.append(text.partition(" mode")[0].partition(" a/")[0])
        elif text.startswith("commit ") or (self._wants_subject and text.startswith("    ")):
            self._wants_subject = text.startswith("commit ")
            if len(self._commits) < MAX_FILES:
                self._commits.append(Candidate(1.1 * 0.97 ** len(self._commits), text, number))

    def _change(self, row: Candidate, sign: int) -> None:
        edit = self._edit = self._edit or Change(self._file, self._hunk)
        self._file.added += sign > 0
        self._file.removed += sign < 0
        self._totals["added" if sign > 0 else "removed"] += 1
        if len(edit.rows) < LINES_PER_EDIT and row.text[1:].strip():
            edit.rows.append(row)
        if len(edit.tokens) < MAX_TOKENS:
            (edit.tokens.update if sign > 0 else edit.tokens.subtract)(_TOKEN.findall(row.text, 1))

    def _close_edit(self) -> None:
        edit, self._edit = self._edit, None
        if not edit or not edit.rows:
            return
        changed = frozenset((token, number > 0) for token, number in edit.tokens.items() if number)
        key = hash(changed or tuple(row.text for row in edit.rows))
        edit.tokens.clear()
        if first := self._edits.get(key):
            first.count += 1
            if edit.file is not first.file and len(first.files) < MAX_FILES:
                first.files[edit.file.name] = None
        elif len(self._edits) < MAX_EDITS:
            self._edits[key] = edit

    def draft(self) -> Draft:
        self._close_edit()
        totals = self._totals
        size = f"{count(totals['files'], 'file change' if self._commits else 'file')}, {count(totals['hunks'], 'hunk')}"
        rows = [note(f"diff: {size}, +{totals['added']:,} -{totals['removed']:,}"), *self._commits]
        for edit in self._edits.values():
            # Each file's first edit comes before any file's second.
            worth = 0.8 * (0.3 if _GENERATED.search(edit.file.name) else 1) / (1 + edit.file.edits / 4)
            worth *= 1.2 if edit.count > 2 else 1
            edit.file.edits += 1
            edit.hunk.worth = max(edit.hunk.worth, worth * 0.7)
            seen: Counter[str] = Counter()
            for row in edit.rows:
                row.worth = worth * 0.8 ** seen[row.text[0]]
                seen[row.text[0]] += 1
            edit.rows[0].count = edit.count
            if names := list(edit.files):
                more = f", +{len(names) - NAMES_SHOWN} more" * (len(names) > NAMES_SHOWN)
                edit.rows[0].remark = f"same edit in: {clip(', '.join(names[:NAMES_SHOWN]), 200)}{more}"
            rows += [edit.hunk, *edit.rows]
        for file in self._files:
            file.row.remark = ", ".join([f"+{file.added} -{file.removed}", *file.facts])
            file.row.worth = 1.3 if file.edits or file.facts else 0
            rows.append(file.row)
        return Draft(rows)
