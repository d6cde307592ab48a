"""Cutting a source into the pieces that search ranks."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from ctxmode.text.decode import plain
from ctxmode.text.lines import break_point
from ctxmode.text.markdown import Fences, headings


class Format(StrEnum):
    MARKDOWN = "markdown"
    PROSE = "prose"
    CODE = "code"
    LOG = "log"


# Small chunks rank precisely. Logs are large and repetitive, so theirs are larger, to keep the index small.
TARGET_BYTES = {Format.MARKDOWN: 1400, Format.PROSE: 1400, Format.CODE: 2000, Format.LOG: 4000}
# A code block stays in one piece with the text that introduces it, up to this size.
MAX_CODE_BLOCK_BYTES = 6000

_SUFFIXES = {
    Format.MARKDOWN: "md markdown mdx mdown rst",
    Format.PROSE: "txt text adoc asciidoc org tex rtf",
    Format.LOG: "log out err jsonl ndjson csv tsv trace",
}
_FORMAT_OF = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


class Chunk(NamedTuple):
    start: int
    end: int
    first_line: int
    heading: str
    is_code: bool


def format_of(file_name: str) -> Format:
    name = file_name.lower().removesuffix(".gz").rstrip("0123456789-").removesuffix(".")  # app.log.1.gz is a log.
    if "." not in name:
        return Format.PROSE if name in ("readme", "license", "licence", "changelog", "notice") else Format.CODE
    return _FORMAT_OF.get(name.rpartition(".")[2], Format.CODE)


def chunks(data: bytes, kind: Format) -> Iterator[Chunk]:
    """Chunks that cover every byte once, in order. Positions count from 0 and lines from 1."""
    if kind is Format.MARKDOWN:
        spans = _markdown_spans(data)
    else:
        spans = ((start, end, "", kind is Format.CODE) for start, end in _spans(data, 0, len(data), TARGET_BYTES[kind]))
    line = 1
    for start, end, heading, is_code in spans:
        yield Chunk(start, end, line, heading, is_code)
        line += data.count(b"\n", start, end)


def _spans(data: bytes, start: int, end: int, target: int) -> Iterator[tuple[int, int]]:
    while end - start > target * 1.25:
        cut = _best_cut(data, start + target // 2, start + target)
        yield start, cut
        start = cut
    if start < end:
        yield start, end


def _best_cut(data: bytes, earliest: int, latest: int) -> int:
    """Before an unindented line, best after a blank one: that keeps a definition or a stack trace in one piece."""
    for separator in (b"\n\n", b"\n\r\n", b"\n"):
        position = latest
        while (position := data.rfind(separator, earliest, position)) >= 0:
            cut = position + len(separator)
            if not data[cut : cut + 1].isspace() and not data.startswith((b"at ", b"Caused by", b"}"), cut):
                return cut
    for separator in (b"\n\n", b"\n"):
        if (position := data.rfind(separator, earliest, latest)) >= 0:
            return position + len(separator)
    return break_point(data, earliest, latest)


def _markdown_spans(data: bytes) -> Iterator[tuple[int, int, str, bool]]:
    lines = plain(data).split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
    starts[-1] = len(data)
    fences = Fences()
    in_code = [fences.is_code(line) for line in lines]
    target = TARGET_BYTES[Format.MARKDOWN]
    for first, stop, title in _sections(lines):
        for start, end, has_code in _packed(lines, starts, in_code, first, stop):
            for span in _spans(data, start, end, MAX_CODE_BLOCK_BYTES if has_code else target):
                yield *span, title, has_code


def _sections(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """Each section's lines and heading path. A heading with no text of its own joins the next section."""
    path: list[tuple[int, str]] = []
    first = 0
    title = ""
    for heading in headings(lines):
        if sum(1 for line in lines[first : heading.line - 1] if line.strip()) > bool(path):
            yield first, heading.line - 1, title
            first = heading.line - 1
        path = [*(step for step in path if step[0] < heading.level), (heading.level, heading.title)]
        title = " › ".join(name for _, name in path)
    yield first, len(lines), title


def _packed(
    lines: list[str], starts: list[int], in_code: list[bool], first: int, stop: int
) -> Iterator[tuple[int, int, bool]]:
    """A section's paragraphs, packed up to the target size, and whether each pack holds code."""
    # A paragraph starts after a blank line, or right after code. Code belongs to the paragraph above it.
    breaks = [
        index
        for index in range(first + 1, stop)
        if not in_code[index] and lines[index].strip() and (in_code[index - 1] or not lines[index - 1].strip())
    ]
    target = TARGET_BYTES[Format.MARKDOWN]
    previous = first
    for index in [*breaks, stop]:
        if starts[index] - starts[first] > target and starts[previous] - starts[first] > target // 4:
            yield starts[first], starts[previous], any(in_code[first:previous])
            first = previous
        previous = index
    yield starts[first], starts[stop], any(in_code[first:stop])
