"""Digest a list of files as counts by folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from ctxmode.digest.model import BACKGROUND, FILLER, USEFUL, Candidate, Draft, Sample, fading, note
from ctxmode.text.lines import Passage, numbered
from ctxmode.text.measure import count
from ctxmode.text.patterns import lazy

MIN_LINES, MIN_ENTRY_SHARE = 20, 0.8
MAX_SPACES_IN_PATH = 2
MAX_KEYS = 20_000
MAX_DEPTH = 8
FOLDERS_SHOWN = 24
NAMES_SHOWN = 3
ENDINGS_SHOWN = 8
# So many folders side by side that hold the same names are given as one.
MIN_ALIKE_FOLDERS = 4
# A folder one level deeper must hold this many times more to be as worth showing.
DEPTH_FACTOR = 8
MAX_QUOTED = 1000
MAX_LINE_CHARS = 400
TREE_INDENT = 4

_PATH = lazy(r"(?:[A-Z]:)?[^\s:|=]*[/\\][^:|=\t]*|[\w.@+-]+\.\w{1,8}")
_LONG_LISTING = lazy(
    r"[-dl][-rwxsStT]{9}\S* +\d+ .*? "
    r"(?:[^\W\d]+\.? +\d\d?|\d\d?\.? +[^\W\d]+\.?|[\d-]{10}) +[\d:]{4,5} (\S.*)"
)
_TREE = lazy(r"((?:[│| ][ \xa0]{3})*)[├└|`][─-]{2} (.*)")
_FOLDER = lazy(r"[^\s:][^:]*:")
_Key = tuple[str, ...]


def matches(sample: Sample) -> bool:
    """Return True if most lines are paths, or lines of `ls -R`, `ls -l` or `tree`."""
    is_recursive = sum(bool(_FOLDER.fullmatch(line)) and "/" in line for line in sample.lines) > 1

    def is_entry(line: str) -> bool:
        if len(line) > MAX_LINE_CHARS:  # Base64 has slashes too.
            return False
        line = line.removesuffix(":")
        is_path = _PATH.fullmatch(line) and line.count(" ") <= MAX_SPACES_IN_PATH
        is_name = is_recursive and re.fullmatch(r"\S+|total \S+", line)
        return bool(is_path or is_name or _LONG_LISTING.match(line) or _TREE.match(line))

    return len(sample.lines) >= MIN_LINES and sum(map(is_entry, sample.lines)) >= len(sample.lines) * MIN_ENTRY_SHARE


class Folders:
    """Counts paths by the folders that they are in."""

    def __init__(self) -> None:
        self.total = 0
        self._counts: Counter[_Key] = Counter()
        self._names: defaultdict[_Key, list[str]] = defaultdict(list)
        self._fingerprints: defaultdict[_Key, int] = defaultdict(int)

    def add(self, path: str) -> None:
        """Count one path."""
        *parts, name = re.split(r"(?<=.)[/\\]", path.removeprefix("./").rstrip("/"))
        folder = tuple(parts)
        self.total += 1
        for depth in range(min(len(folder), MAX_DEPTH) + 1):
            if folder[:depth] in self._counts or len(self._counts) < MAX_KEYS:
                self._counts[folder[:depth]] += 1
                self._fingerprints[folder[:depth]] += hash((*folder[depth:], name))
        if folder in self._counts and len(self._names[folder]) <= NAMES_SHOWN and name not in self._names[folder]:
            self._names[folder].append(name)

    def candidates(self, worth: float, shown: int) -> list[Candidate]:
        """Describe the largest folders, less those that hold only one other. Folders that are alike come as one."""
        passed_through = {
            key[:-1] for key, number in self._counts.items() if key and number >= self._counts[key[:-1]] - 1 > 1
        }
        alike: defaultdict[tuple[_Key, int], list[_Key]] = defaultdict(list)
        for key in self._counts.keys() - passed_through:
            alike[key[:-1], self._fingerprints[key]].append(key)
        groups = [sorted(keys) for keys in alike.values() if len(keys) >= MIN_ALIKE_FOLDERS]
        groups += [[key] for keys in alike.values() if len(keys) < MIN_ALIKE_FOLDERS for key in keys]
        groups.sort(key=lambda keys: (-self._counts[keys[0]] * len(keys) / DEPTH_FACTOR ** len(keys[0]), keys))
        largest = groups[:shown]
        candidates = [note(self._describe(keys), fading(worth, largest.index(keys))) for keys in sorted(largest)]
        if len(groups) > shown:
            candidates.append(note(f"  +{count(sum(map(len, groups[shown:])), 'more folder')}", worth))
        return candidates

    def _describe(self, keys: list[_Key]) -> str:
        first = keys[0]
        text = f"  {'/'.join(first) or '.'}/ "
        if len(keys) > 1:
            text += f"and {count(len(keys) - 1, 'folder')} beside it, to {keys[-1][-1]}/, each "
        names = self._names[first]
        examples = [*names[:NAMES_SHOWN], "…"] if len(names) > NAMES_SHOWN else names
        return f"{text}{self._counts[first]:,}" + (f" ({', '.join(examples)})" if names else "")


def digest(source: Iterable[Passage], _: Sample) -> Draft:
    """Count the paths by ending and by folder."""
    folders = Folders()
    endings: Counter[str] = Counter()
    quoted: list[Candidate] = []
    heading: Candidate | None = None
    branch: list[str] = []
    for number, text, _offset in numbered(source):
        path = text = text[:MAX_LINE_CHARS].rstrip()
        if not text or re.fullmatch(r"total [\d.]+\w?|\d+ director.*", text):
            continue
        if text.endswith(":"):  # How `ls -R` opens a folder.
            heading = Candidate(0, text, number)
            continue
        if long := _LONG_LISTING.match(text):
            path = long[1].partition(" -> ")[0]
        elif twig := _TREE.match(text):
            branch[len(twig[1]) // TREE_INDENT :] = [twig[2]]
            path = "/".join(branch)
        if path in (".", ".."):
            continue
        folders.add(f"{heading.text[:-1].rstrip('/')}/{path}" if heading else path)
        ending = re.search(r"(?<=[^/])\.[a-zA-Z]\w{0,7}$", path)
        if ending and (ending[0] in endings or len(endings) < MAX_KEYS):
            endings[ending[0]] += 1
        if len(quoted) < MAX_QUOTED:
            worth = BACKGROUND if len(quoted) < NAMES_SHOWN else fading(FILLER, len(quoted))
            quoted.append(Candidate(worth, text, number, heading=heading))
    by_ending = ", ".join(f"{number:,} {ending}" for ending, number in endings.most_common(ENDINGS_SHOWN))
    overview = note(": ".join(filter(None, [f"listing of {count(folders.total, 'path')}", by_ending])))
    by_folder = folders.candidates(USEFUL, FOLDERS_SHOWN)
    # One flat folder has nothing to count by, so its names fill the budget.
    return Draft([overview, *by_folder, *quoted], understood=len(by_folder) > 1)
