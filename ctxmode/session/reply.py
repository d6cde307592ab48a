"""What a tool returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ctxmode.pipeline.present import facts_of
from ctxmode.sources.store import Source


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    data: Mapping[str, Any] = field(default_factory=dict)
    """The same facts for `--json`. Never sent over MCP."""
    is_error: bool = False
    handle: str = ""
    processed: Sequence[int] = ()
    """Bytes of text read on the model's behalf: one number for each call that the host would have needed."""
    binary: int = 0
    passed_in: int = 0
    """Bytes that the model itself sent. They are processed, but were in its context already."""
    structured: Mapping[str, Any] | None = None
    """Sent beside the text, for programs that were written for another server."""
    is_final: bool = False
    """The text is JSON that is masked already, and that a cut would break. So is any with `structured`."""
    aside: str = ""
    """A second text, which would spoil the first."""
    sources: Sequence[Source] = ()
    """What the text shows or digests, in place of a command or a read of the host's own."""


def about(text: str, *sources: Source) -> Reply:
    """A reply for which these sources were read on the model's behalf."""
    return Reply(
        text,
        facts_of(sources[0]) if len(sources) == 1 else {"sources": [facts_of(source) for source in sources]},
        handle=sources[0].handle if sources else "",
        processed=[0 if source.is_binary else source.size - source.binary_size for source in sources],
        binary=sum(source.size if source.is_binary else source.binary_size for source in sources),
        sources=sources,
    )
