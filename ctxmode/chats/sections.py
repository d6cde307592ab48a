"""Fit the labelled lines of a brief or a snapshot into its room."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxmode.text.measure import clip, share, size

MORE = "More: ctx_get a handle, or ctx_search."


class Section(NamedTuple):
    """One labelled line of a brief or a snapshot."""

    label: str
    write: Callable[[int], str]
    """The text, in at most so many bytes."""
    weight: int = 1
    """Its claim on scarce room."""


def listed(parts: Sequence[str], separator: str, max_bytes: int) -> str:
    """Join as many of the parts as fit, and count the rest."""
    for shown in range(min(len(parts), max_bytes // 4), 0, -1):
        rest = [f"+{len(parts) - shown} more"] if shown < len(parts) else []
        text = separator.join([*parts[:shown], *rest])
        if size(text) <= max_bytes:
            return text
    more = f"{separator}+{len(parts) - 1} more" if len(parts) > 1 else ""
    return clip(clip(parts[0], max_bytes - size(more)) + more, max_bytes)


def fitted(top: str, sections: Sequence[Section], budget: int) -> str:
    """Write the sections within the budget. What one does not need goes to the others."""
    room = budget - size(top) - size(MORE) - 1 - sum(size(section.label) + 3 for section in sections)
    needs = [-(-size(section.write(room)) // section.weight) for section in sections]
    shares = iter(
        share([need for need, section in zip(needs, sections, strict=True) for _ in range(section.weight)], room)
    )
    lines, spare = [], 0
    for section in sections:
        allowed = sum(next(shares) for _ in range(section.weight)) + spare
        text = section.write(allowed)
        lines.append(f"{section.label}: {text}")
        spare = allowed - size(text)
    return "\n".join([top, *lines, MORE])
