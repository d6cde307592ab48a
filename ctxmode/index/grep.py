"""Finding a pattern in a source, in bounded time whatever the pattern."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import regex

from ctxmode.errors import BadInput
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
    line: int
    offset: int
    text: str
    is_cut: bool


@dataclass
class Matches:
    first: list[Match] = field(default_factory=list)
    total: int = 0


def readings(pattern: str) -> list["regex.Pattern[str]"]:
    """As a regular expression if it is one, then as plain text. Case counts only if the pattern has a capital."""
    if len(pattern) > MAX_PATTERN_CHARS:
        raise BadInput(f"grep has {len(pattern):,} characters, and the limit is {MAX_PATTERN_CHARS:,}. Shorten it.")
    has_capital = any(char.isupper() for char in regex.sub(r"\\.", "", pattern))
    flags = regex.MULTILINE | (0 if has_capital else regex.IGNORECASE)
    literal = regex.compile(regex.escape(pattern, literal_spaces=True), flags)
    repeats = 1
    for number in regex.findall(r"\{(\d+)(?:,\d*)?\}\)*", pattern):
        repeats *= max(int(number), 1)
    if literal.pattern == pattern or (repeats > MAX_REPEATS and regex.search(r"\)\{|\d{6}", pattern)):
        return [literal]
    try:
        return [regex.compile(pattern, flags), literal]
    except (regex.error, RecursionError):
        return [literal]  # Such as "f(x": the reply says that it was taken as plain text.


def grep(source: Iterable[Passage], pattern: "regex.Pattern[str]", keep_chars: int) -> Matches:
    """Count every match, and keep the first ones."""
    matches = Matches()
    deadline = time.monotonic() + TOTAL_TIMEOUT_S
    try:
        for passage in source:
            for match in _in_passage(passage, pattern, min(deadline, time.monotonic() + PASSAGE_TIMEOUT_S)):
                matches.total += 1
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
