"""Digest the output of grep and its kin: counts by file, and each distinct match once."""

import re
from collections import Counter
from collections.abc import Iterable

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.digest.signals import template
from ctxmode.formats.listings import FOLDERS_SHOWN, MAX_KEYS, MAX_LINE_CHARS, MAX_MATCHES, Folders
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

_MATCH = lazy(r"((?:[A-Z]:)?\d*+[^\s:\d][^\s:]*+):(?!:)(\d+:)?(.*)")
_DIAGNOSTIC = lazy(r"(?:\d+:)? *(?:(?:fatal )?error|warning|note|[A-Z]+\d{2,4}\b|[CEFW]:)")


def matches(sample: Sample) -> bool:
    """Return True if nearly all lines start with a file's name, and are no compiler's diagnostics."""
    found = [match for line in sample.lines if (match := _MATCH.match(line)) and re.search(r"/|\.\w+$", match[1])]
    diagnostics = sum(bool(_DIAGNOSTIC.match(match[3])) for match in found)
    return not sample.failed and len(found) >= len(sample.lines) * 0.9 and diagnostics < len(found) / 2


def digest(source: Iterable[Passage], _: Sample) -> Draft:
    """Count the matches by file and by folder, and quote each distinct one."""
    folders = Folders()
    files: Counter[str] = Counter()
    shown: Counter[str] = Counter()
    distinct: dict[str, Candidate] = {}
    for number, text, offset in numbered(source):
        text = text[:MAX_LINE_CHARS]
        if offset or not (match := _MATCH.match(text)):
            continue
        folders.add(match[1])
        if match[1] in files or len(files) < MAX_KEYS:
            files[match[1]] += 1
        if first := distinct.get(kind := template(match[3])):
            first.count += 1
        elif len(distinct) < MAX_MATCHES:  # Each file's first match comes before any file's second.
            distinct[kind] = Candidate(0.6 / (1 + shown[match[1]]), text, number)
            shown[match[1]] += 1
    for row in distinct.values():
        row.worth = max(row.worth, 0.65 * (row.count > 2))
    most = ", ".join(f"{name} {number:,}" for name, number in files.most_common(5))
    size = f"{count(folders.total, 'match', 'matches')} in {count(len(files), 'file')}{'+' * (len(files) == MAX_KEYS)}"
    return Draft(
        [note(f"search with {size}; most in {most}"), *folders.rows(0.7, FOLDERS_SHOWN // 3), *distinct.values()]
    )
