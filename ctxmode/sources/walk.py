"""Choosing the files of a folder."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ctxmode.base.errors import BadInput
from ctxmode.privacy.exclusions import exclusion
from ctxmode.privacy.ignore import OWN_IGNORE_FILE, SECRET_FILE
from ctxmode.text.decode import file_text

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

VERSION_CONTROL = frozenset({".git", ".hg", ".svn", ".jj"})
INSTALLED = frozenset({"node_modules", "__pycache__"})
MAX_BRACES = 3

Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Ignore files, outermost first, each with the folder that its patterns start from."""


@dataclass(frozen=True, slots=True)
class Filters:
    include: Sequence[str]
    exclude: Sequence[str]
    extensions: Sequence[str]
    max_depth: int | None
    max_files: int
    respect_gitignore: bool
    follow_symlinks: bool
    forbidden: Callable[[Path], str]
    """Why a path, with its links resolved, may not be read."""


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    skipped: defaultdict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """Files and whole folders that were left out, by reason."""


def walk(top: Path, repository: Path | None, project: Path, filters: Filters, tick: Callable[[], None]) -> Listing:
    """Breadth first and in order of name, so that a limit on files drops the deepest."""
    listing = Listing()
    chooser = _Chooser(top, filters)
    visited = {top}
    folders = [(top, 0, _inherited(top, repository) if filters.respect_gitignore else (), _own_rules(top, project))]
    for folder, depth, rules, own_rules in folders:
        tick()
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            listing.skipped[f"unreadable ({error.strerror})"].append(folder)
            continue
        if filters.respect_gitignore and any(entry.name == ".gitignore" for entry in entries):
            rules += _load(folder, folder / ".gitignore")
        if any(entry.name == OWN_IGNORE_FILE for entry in entries):
            own_rules += _load(folder, folder / OWN_IGNORE_FILE)
        for entry in entries:
            path = folder / entry.name
            if entry.name in VERSION_CONTROL:
                continue
            is_folder = os.path.isdir(path) if entry.is_symlink() else entry.is_dir()
            reason = chooser.objection(entry, is_folder, depth, rules) or _exclusion(path, is_folder, own_rules)
            if not reason and filters.follow_symlinks and (target := Path(os.path.realpath(path))) != path:
                reason = filters.forbidden(target) or exclusion(target, project)
            if reason := reason or filters.forbidden(path):
                listing.skipped[reason].append(path)
            elif not is_folder:
                full = len(listing.files) >= filters.max_files
                (listing.skipped["over maxFiles"] if full else listing.files).append(path)
            elif (real := path.resolve() if filters.follow_symlinks else path) in visited:
                listing.skipped["already visited"].append(path)
            else:
                visited.add(real)
                folders.append((path, depth + 1, rules, own_rules))
    return listing


def _exclusion(path: Path, is_folder: bool, rules: Rules) -> str:
    if not is_folder and SECRET_FILE.fullmatch(path.name):
        return "holds secrets"
    return f"in {OWN_IGNORE_FILE}" if rules and _ignored(path.as_posix() + "/" * is_folder, rules) else ""


def _own_rules(path: Path, project: Path) -> Rules:
    folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(project)]
    return tuple(rule for folder in folders for rule in _load(folder, folder / OWN_IGNORE_FILE))


class _Chooser:
    def __init__(self, top: Path, filters: Filters) -> None:
        self._top = _prefix(top)
        self._filters = filters
        self._include = _patterns("include", filters.include)
        self._exclude = _patterns("exclude", filters.exclude)
        self._extensions = tuple(
            "." + name.lstrip("*.") for name in re.findall(r"[^,\s]+", ",".join(filters.extensions).lower())
        )

    def objection(self, entry: os.DirEntry[str], is_folder: bool, depth: int, rules: Rules) -> str:
        """Why the entry is left out, or nothing."""
        filters = self._filters
        full = entry.path.replace(os.sep, "/") + "/" * is_folder
        relative = full.removeprefix(self._top)
        if self._exclude.match_file(relative):
            return "excluded"
        if _ignored(full, rules):
            return "in .gitignore"
        if entry.is_symlink() and not filters.follow_symlinks:
            return "symlink"
        if is_folder:
            if filters.respect_gitignore and (entry.name in INSTALLED or os.path.lexists(f"{full}pyvenv.cfg")):
                return "installed packages"
            return "below maxDepth" if filters.max_depth is not None and depth >= filters.max_depth else ""
        if filters.include and not self._include.match_file(relative):
            return "not in include"
        if self._extensions and not entry.name.lower().endswith(self._extensions):
            return "not in extensions"
        return ""


def _ignored(full: str, rules: Rules) -> bool:
    """As in git, the innermost file that has an opinion decides."""
    verdicts = (spec.check_file(full.removeprefix(prefix)).include for prefix, spec in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _inherited(top: Path, repository: Path | None) -> Rules:
    if not repository:
        return ()
    rules = _load(repository, repository / ".git/info/exclude")
    for folder in reversed(top.parents):
        if folder.is_relative_to(repository):
            rules += _load(folder, folder / ".gitignore")
    # A folder that is asked for by name is wanted, even if it is ignored.
    return () if _ignored(_prefix(top), rules) and top != repository else rules


def _load(folder: Path, file: Path) -> Rules:
    try:
        text = file_text(file.read_bytes()) if file.is_file() else ""
    except OSError as error:
        raise BadInput(
            f"Cannot read {file}: {error.strerror}. Fix its permissions, or turn respectGitignore off."
        ) from error
    lines = [line for line in text.split("\n") if _is_pattern(line)]
    return ((_prefix(folder), _compiled(lines)),) if lines else ()


def _compiled(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # A tenth of what the server would import at its start.

    return GitIgnoreSpec.from_lines(lines)


def _is_pattern(line: str) -> bool:
    try:
        _compiled([line])
    except (ValueError, re.error):
        return False  # Git treats a malformed pattern as one that matches nothing.
    return bool(line)


def _patterns(argument: str, patterns: Iterable[str]) -> "GitIgnoreSpec":
    lines = [line.removeprefix("./") for pattern in patterns for line in _expand_braces(pattern)]
    if bad := next((line for line in lines if line and not _is_pattern(line)), None):
        raise BadInput(f'{argument}: "{bad}" is not a valid pattern. Write it as in .gitignore, such as src/**/*.py.')
    return _compiled(lines)


def _expand_braces(pattern: str) -> list[str]:
    """`*.{js,ts}` is not .gitignore syntax, but it is how most people write it."""
    found = re.search(r"\{([^{}]*,[^{}]*)\}", pattern)
    if not found or pattern.count("{") > MAX_BRACES:
        return [pattern]
    options = (pattern[: found.start()] + option + pattern[found.end() :] for option in found[1].split(","))
    return [expanded for option in options for expanded in _expand_braces(option)]


def _prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"
