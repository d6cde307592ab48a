"""Finding a pattern in a source, in bounded time whatever the pattern."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import regex

from ctxmode.base.errors import BadInput
from ctxmode.text.lines import Passage

MAX_PATTERN_CHARS = 2000
# A sane pattern takes milliseconds on a passage.
PASSAGE_TIMEOUT_S = 2.0
TOTAL_TIMEOUT_S = 60.0
# Of a longer line, only this much is shown around each match.
WINDOW_CHARS = 400
# The regex module unrolls counted repeats when it compiles, so nested ones can take all memory.
MAX_REPEATS = 100_000


@dataclass(frozen=True, slots=True)
class Match:
    """A line that matches, or the part of a long one around the match."""

    line: int
    offset: int
    text: str
    is_cut: bool


@dataclass
class Matches:
    """The first matches, and how many lines match in all."""

    first: list[Match] = field(default_factory=list)
    total: int = 0


def find(read: Callable[[], Iterable[Passage]], pattern: str, keep_chars: int) -> tuple[Matches, str]:
    """Return the matches of the first reading of the pattern that has any, and a remark that says which it was."""
    for reading, remark in readings(pattern):
        matches = grep(read(), reading, keep_chars)
        if matches.total:
            return matches, remark
    return Matches(), ""


def readings(pattern: str) -> list[tuple["regex.Pattern[str]", str]]:
    """Return what the pattern may mean, likeliest first, each with a remark for the reply.

    Case counts if it has a capital.
    """
    if len(pattern) > MAX_PATTERN_CHARS:
        raise BadInput(f"grep has {len(pattern):,} characters, and the limit is {MAX_PATTERN_CHARS:,}. Shorten it.")
    has_capital = any(char.isupper() for char in regex.sub(r"\\.", "", pattern))
    flags = regex.MULTILINE | (0 if has_capital else regex.IGNORECASE)
    literal = regex.compile(regex.escape(pattern, literal_spaces=True), flags)
    if literal.pattern == pattern:
        return [(literal, "")]
    expressions = []
    if can_compile(pattern):
        for spelling in dict.fromkeys([pattern, pattern.replace(r"\|", "|")]):  # The second is grep's own "or".
            with suppress(regex.error, RecursionError):  # Such as "f(x".
                expressions.append((regex.compile(spelling, flags), ""))
    as_text = (literal, " as plain text")
    # "[ERROR]" and "f(x)" are valid expressions, but seldom meant as such.
    if not regex.search(r"[\\^$*+?|{]", pattern) and regex.search(r"[\[(]", pattern):
        return [as_text, *expressions]
    return [*expressions, as_text]


def can_compile(pattern: str) -> bool:
    """Return False if the pattern's counted repeats would take too much memory."""
    return math.prod(int(number) or 1 for number in regex.findall(r"\{(\d+)(?:,\d*)?\}", pattern)) <= MAX_REPEATS


def grep(source: Iterable[Passage], pattern: "regex.Pattern[str]", keep_chars: int) -> Matches:
    """Count the matching lines, and keep the first ones."""
    matches = Matches()
    last_line = 0
    deadline = time.monotonic() + TOTAL_TIMEOUT_S
    try:
        for passage in source:
            for match in _in_passage(passage, pattern, min(deadline, time.monotonic() + PASSAGE_TIMEOUT_S)):
                if match.line != last_line:  # A long line is shown in parts, one for each match.
                    matches.total += 1
                    last_line = match.line
                if keep_chars > 0:
                    matches.first.append(match)
                    keep_chars -= len(match.text) + 2
    except TimeoutError:
        raise BadInput(
            "grep took too long. Simplify the pattern (avoid nested repeats), or narrow it with lines."
        ) from None
    return matches


def _in_passage(passage: Passage, pattern: "regex.Pattern[str]", deadline: float) -> Iterator[Match]:
    def search(text: str, start: int) -> "regex.Match[str] | None":
        return pattern.search(text, start, timeout=max(deadline - time.monotonic(), 0), concurrent=True)

    text, number, start = passage.text, passage.first_line, 0
    while start <= len(text) and (found := search(text, start)):
        line_start = text.rfind("\n", 0, found.start()) + 1
        number += text.count("\n", start, line_start)
        end = text.find("\n", found.start())
        line = text[line_start:] if end < 0 else text[line_start:end]
        base = 0 if line_start else passage.offset
        done = 0
        while inside := search(line, done):  # Again on the line alone, since the first match may span lines.
            left = max(done, min(inside.start() - WINDOW_CHARS // 3, len(line) - WINDOW_CHARS))
            done = left + WINDOW_CHARS
            yield Match(number, base + left, line[left:done], done < len(line))
            if done >= len(line):
                break
        start, number = line_start + len(line) + 1, number + 1
