"""The kinds of text that the store tells apart."""

from enum import StrEnum


class TextKind(StrEnum):
    MARKDOWN = "markdown"
    """Also reStructuredText."""
    PROSE = "prose"
    CODE = "code"
    LOG = "log"


_SUFFIXES = {
    TextKind.MARKDOWN: "md markdown mdx mdown rst",
    TextKind.PROSE: "txt text adoc asciidoc org tex rtf",
    TextKind.LOG: "log out err jsonl ndjson csv tsv trace",
}
_FORMAT_OF = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def text_kind_of(file_name: str) -> TextKind:
    name = file_name.lower().removesuffix(".gz").rstrip("0123456789-").removesuffix(".")  # app.log.1.gz is a log.
    if "." not in name:
        return TextKind.PROSE if name in ("readme", "license", "licence", "changelog", "notice") else TextKind.CODE
    return _FORMAT_OF.get(name.rpartition(".")[2], TextKind.CODE)
