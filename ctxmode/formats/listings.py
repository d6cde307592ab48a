"""Digest a list of files as counts by folder."""

import re
from collections import Counter
from collections.abc import Iterable

from ctxmode.digest.model import Candidate, Draft, Sample, note
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

MAX_KEYS = 20_000
MAX_DEPTH = 8
FOLDERS_SHOWN = 24
NAMES_SHOWN = 3
MAX_MATCHES = 1000
MAX_LINE_CHARS = 400

_PATH = lazy(r"(?:[A-Z]:)?[^\s:|=]*[/\\][^:|=\t]*|[\w.@+-]+\.\w{1,8}")
_LONG_LISTING = lazy(
    r"[-dl][-rwxsStT]{9}\S* +\d+ .*? "
    r"(?:[^\W\d]+\.? +\d\d?|\d\d?\.? +[^\W\d]+\.?|[\d-]{10}) +[\d:]{4,5} (\S.*)"
)
_TREE = lazy(r"((?:[│| ][ \xa0]{3})*)[├└|`][─-]{2} (.*)")


def matches(sample: Sample) -> bool:
    """Return True if most lines are paths, or lines of `ls -l` or `tree`."""

    def is_entry(line: str) -> bool:
        if len(line) > MAX_LINE_CHARS:  # Base64 has slashes too.
            return False
        line = line.removesuffix(":")
        return bool((_PATH.fullmatch(line) and line.count(" ") < 3) or _LONG_LISTING.match(line) or _TREE.match(line))

    return len(sample.lines) >= 20 and sum(map(is_entry, sample.lines)) >= len(sample.lines) * 0.8


class Folders:
    def __init__(self) -> None:
        self.total = 0
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._names: dict[tuple[str, ...], list[str]] = {}

    def add(self, path: str) -> None:
        *folder, name = re.split(r"(?<=.)[/\\]", path.removeprefix("./").rstrip("/"))
        self.total += 1
        for depth in range(min(len(folder), MAX_DEPTH) + 1):
            key = tuple(folder[:depth])
            if key in self._counts or len(self._counts) < MAX_KEYS:
                self._counts[key] += 1
        if tuple(folder) in self._counts:
            names = self._names.setdefault(tuple(folder), [])
            if len(names) <= NAMES_SHOWN and name not in names:
                names.append(name)

    def rows(self, worth: float, shown: int) -> list[Candidate]:
        """The largest folders, less those that hold only one other."""
        passing = {key[:-1] for key, number in self._counts.items() if key and number >= self._counts[key[:-1]] - 1 > 1}
        keys = [key for key in self._counts if key not in passing]
        top = min(map(len, keys), default=0)
        largest = sorted(keys, key=lambda key: -self._counts[key] / 8 ** (len(key) - top))[:shown]
        rows = []
        for key in sorted(largest):
            names = self._names.get(key, [])
            examples = f" ({', '.join(names[:NAMES_SHOWN])}{', …' * (len(names) > NAMES_SHOWN)})" * bool(names)
            text = f"  {'/'.join(key) or '.'}/ {self._counts[key]:,}{examples}"
            rows.append(note(text, worth * 0.97 ** largest.index(key), 160))
        return rows + [note(f"  +{count(len(keys) - shown, 'more folder')}", worth)] * (len(keys) > shown)


def digest(source: Iterable[Passage], _: Sample) -> Draft:
    """Count the paths by ending and by folder."""
    folders = Folders()
    endings: Counter[str] = Counter()
    rows: list[Candidate] = []
    heading = ""
    branch: list[str] = []
    for number, text, _offset in numbered(source):
        path = text = text[:MAX_LINE_CHARS]
        if not text.strip() or re.fullmatch(r"total [\d.]+\w?|\d+ director.*", text):
            continue
        if text.endswith(":"):  # How `ls -R` opens a folder.
            heading = text[:-1] + "/"
            continue
        if long := _LONG_LISTING.match(text):
            path = long[1].partition(" -> ")[0]
        elif twig := _TREE.match(text):
            branch[len(twig[1]) // 4 :] = [twig[2]]
            path = "/".join(branch)
        if path in (".", ".."):
            continue
        folders.add(heading + path)
        ending = re.search(r"(?<=[^/])\.[a-zA-Z]\w{0,7}$", path)
        if ending and (ending[0] in endings or len(endings) < MAX_KEYS):
            endings[ending[0]] += 1
        if len(rows) < MAX_MATCHES:
            rows.append(Candidate(0.3 if len(rows) < NAMES_SHOWN else 0.09 * 0.99 ** len(rows), text, number))
    kinds = ", ".join(f"{number:,} {ending}" for ending, number in endings.most_common(8))
    by_folder = folders.rows(0.8, FOLDERS_SHOWN)
    # One flat folder has nothing to count by, so its names fill the budget.
    return Draft(
        [note(f"listing of {count(folders.total, 'path')}{': ' * bool(kinds)}{kinds}"), *by_folder, *rows],
        len(by_folder) > 2,
    )
