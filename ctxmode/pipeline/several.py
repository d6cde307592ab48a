"""Show several sources in one reply."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ctxmode.pipeline.shown import Request, Shown
from ctxmode.sources.source import Source
from ctxmode.text.measure import clip, count, line_cost, share, size

# With less room than this, a source would show little more than its name.
MIN_BYTES_EACH = 400
LEFT_OUT_BYTES = 200


def one_by_one(
    sources: Sequence[Source], request: Request, remark: str, show: Callable[[Source, Request], Shown]
) -> tuple[str, list[Shown]]:
    """Share a page among the sources. Return the text, which names those without room, and how each is shown."""
    remark = clip(remark, request.page_bytes // 4)
    room = request.page_bytes - line_cost(remark) - min(LEFT_OUT_BYTES, request.page_bytes // 4)
    request = replace(request, budget_bytes=room, extra_page_bytes=0)
    shown: list[Shown] = []
    least = 0
    for source in sources:
        one = show(source, request)
        least += min(line_cost(one.text), MIN_BYTES_EACH)
        if least > room and shown:
            break
        shown.append(one)
    shares = share([line_cost(one.text) for one in shown], room)
    shown = [
        one if size(one.text) < own else show(one.source, replace(request, budget_bytes=own - 1))
        for one, own in zip(shown, shares, strict=True)
    ]
    lines = [remark, *(one.text for one in shown)]
    if left := sources[len(shown) :]:
        handles = ", ".join(source.handle for source in left)
        lines.append(
            clip(f"No room for {count(len(left), 'file')}. Narrow the glob, or get: {handles}", LEFT_OUT_BYTES)
        )
    return "\n".join(filter(None, lines)), shown
