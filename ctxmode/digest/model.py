"""What goes into a digest, what its readers hand on, and what comes out."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxmode.text.lines import Passage

# One scale of worth for all readers. On it, a plain error is worth 1.
NEVER_LOST = 3.0
"""Cut rather than left out."""
KEPT = 2.0
"""Comes before any error, but is left out if it does not fit."""
RELEVANT = 0.1
"""The least that is shown of a source that was understood."""
FILLER = 0.05
"""Fills the budget for a source that was not understood."""

CONTEXT_BYTES = 180
MESSAGE_BYTES = 420


@dataclass(frozen=True, slots=True)
class DigestRequest:
    budget_bytes: int
    failed: bool | None = None
    """None where there is no status, as for a file."""
    intent: str = ""
    name: str = ""
    """A file's name, which hints at its format."""
    stderr_spans: Sequence[tuple[int, int]] = ()
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    """The user's patterns: text to find in a line, in which * stands for anything."""
    usual: Collection[str] = frozenset()
    """The `habits` of the last passing run of the same command."""


class Sample(NamedTuple):
    """The start of a source, by which its format is recognised."""

    lines: list[str]
    """The first lines that are not blank. There is at least one."""
    name: str = ""
    failed: bool | None = None
    is_service_log: bool = False


@dataclass(slots=True)
class Line:
    """A line that is not blank, or a part of a very long one."""

    number: int
    text: str
    offset: int = 0
    continues: bool = False
    copies: int = 1
    """How many of the source's lines it stands for: more if others like it were passed over, 0 if another does."""


@dataclass(slots=True)
class Candidate:
    """A candidate for the reply: a quoted line, or with no number, the digest's own words."""

    worth: float
    text: str
    number: int | None = None
    offset: int = 0
    continues: bool = False
    count: int = 1
    remark: str = ""
    """Goes on a line of its own below, without a number."""
    focus: int = 0
    """The position that must survive if the line is cut."""
    max_bytes: int = CONTEXT_BYTES

    @classmethod
    def of(cls, line: Line, worth: float, max_bytes: int = CONTEXT_BYTES, focus: int = 0) -> "Candidate":
        return cls(worth, line.text, line.number, line.offset, line.continues, focus=focus, max_bytes=max_bytes)


def note(text: str, worth: float = NEVER_LOST, max_bytes: int = MESSAGE_BYTES) -> Candidate:
    return Candidate(worth, text, max_bytes=max_bytes)


@dataclass(frozen=True, slots=True)
class Failure:
    key: str
    """The same in a later run, although lines have moved and times differ."""
    label: str


@dataclass(slots=True)
class Draft:
    rows: list[Candidate]
    understood: bool = True
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Digest:
    lines: list[str]
    quoted: Collection[int]
    """The numbers of the source's lines that it quotes."""
    failures: Sequence[Failure] = ()


Reader = Callable[[Iterable[Passage], Sample], Draft | None]
"""Proposes the candidates for one format. Returns None if the source turns out to be of another."""
ChooseReader = Callable[[Sample], Reader | None]
