"""Match paths against patterns in the syntax of .gitignore, as git does.

Hooks use this too and keep to the standard library, which has no such matcher.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxmode.text.patterns import lazy

_TOKEN = lazy(r"\*+|\\.|\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|.", re.S)
_CLASS_MEMBER = lazy(r"\[:(\w+):\]|(\\.|.)(?:-(\\.|.))?", re.S)
_TRAILING_SPACES = lazy(r"(\\.)| +$")
_ANY_FOLDERS = "(?:[^/]+/)*"
_NAMED_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class _Pattern(NamedTuple):
    expression: str
    is_negated: bool
    is_for_folders: bool
    is_anchored: bool
    """True if it is matched against the whole path, False if against the last name alone."""


class Patterns:
    """The patterns of one ignore file. As in git, a malformed one matches nothing."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.malformed: list[str] = []
        self._last_first: list[tuple[re.Pattern[str], _Pattern]] = []
        for line in lines:
            try:
                pattern = _parse(line)
            except ValueError:
                self.malformed.append(line)
                continue
            if pattern:
                self._last_first.insert(0, (re.compile(pattern.expression, re.S), pattern))

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """Return True if the last matching pattern ignores the path, False if it has a `!`, and None if none matches.

        Only the path itself is judged, not the folders above it. It is relative, with forward slashes.
        """
        name = path.rpartition("/")[2]
        for expression, pattern in self._last_first:
            if pattern.is_for_folders and not is_folder:
                continue
            if expression.fullmatch(path if pattern.is_anchored else name):
                return not pattern.is_negated
        return None

    def selects(self, file: str) -> bool:
        """Return True if a pattern matches the file or a folder above it. The deepest match decides."""
        path, is_folder = file, False
        while path:
            verdict = self.verdict(path, is_folder=is_folder)
            if verdict is not None:
                return verdict
            path, is_folder = path.rpartition("/")[0], True
        return False


class IgnoreFile(NamedTuple):
    prefix: str
    """The folder that its patterns start from, with forward slashes and one at the end."""
    patterns: Patterns


def is_ignored(path: str, files: Sequence[IgnoreFile], *, is_folder: bool) -> bool:
    """Return True if the innermost of these files that has an opinion ignores the path. `files` is outermost first."""
    for file in reversed(files):
        verdict = file.patterns.verdict(path.removeprefix(file.prefix), is_folder=is_folder)
        if verdict is not None:
            return verdict
    return False


def _parse(line: str) -> _Pattern | None:
    """Read one line. Return None for a blank line or a comment, and raise ValueError for a malformed pattern."""
    line = _TRAILING_SPACES.sub(r"\1", line)
    if not line or line.startswith("#"):
        return None
    text = line.removeprefix("!")
    path = text.removesuffix("/")
    if not path:
        raise ValueError(line)
    return _Pattern(_path_expression(path.removeprefix("/")), text != line, path != text, "/" in path)


def _path_expression(pattern: str) -> str:
    names: list[list[str]] = [[]]
    for token in _TOKEN.findall(pattern):
        if token == "/":
            names.append([])
        else:
            names[-1].append(token)
    expression = ""
    for tokens in names[:-1]:
        if not _is_double_star(tokens):
            expression += _name_expression(tokens) + "/"
        elif not expression.endswith(_ANY_FOLDERS):
            expression += _ANY_FOLDERS
    return expression + (".+" if _is_double_star(names[-1]) else _name_expression(names[-1]))


def _is_double_star(tokens: list[str]) -> bool:
    return len(tokens) == 1 and tokens[0].startswith("**")


def _name_expression(tokens: list[str]) -> str:
    """Translate the pattern for one name. Inner stars never backtrack, so that no pattern can take long."""
    between_stars = [""]
    for token in tokens:
        if token.startswith("*"):
            between_stars.append("")
        else:
            between_stars[-1] += _character_expression(token)
    if len(between_stars) == 1:
        return between_stars[0]
    first, *inner, last = between_stars
    return first + "".join(f"(?>[^/]*?{part})" for part in inner) + "[^/]*" + last


def _character_expression(token: str) -> str:
    if token in ("[", "\\"):
        raise ValueError(token)  # A class that is never closed, or a backslash with nothing to escape.
    if token == "?":
        return "[^/]"
    if not token.startswith("["):
        return re.escape(token[-1])
    is_negated = token[1] in "!^"
    members = ""
    for class_name, low, high in _CLASS_MEMBER.findall(token[2:-1] if is_negated else token[1:-1]):
        if not class_name:
            members += f"{re.escape(low[-1])}-{re.escape(max(low[-1], high[-1:]))}"
        elif class_name in _NAMED_CLASSES:
            members += _NAMED_CLASSES[class_name]
        else:
            raise ValueError(token)
    return f"[^/{members}]" if is_negated else f"(?!/)[{members}]"
