"""A report as text: short for a model, and with bars for a person."""

from collections.abc import Sequence

from ctxmode.stats import wording
from ctxmode.stats.report import Report
from ctxmode.stats.wording import signed
from ctxmode.text.measure import one_line

ROWS_FOR_A_MODEL = 5
ROWS_FOR_A_PERSON = 14
# With the columns before it, this fits 80 in the usual case.
BAR_WIDTH = 16


def render(report: Report, *, with_bars: bool = False) -> str:
    """Write the report as text."""
    limit = ROWS_FOR_A_PERSON if with_bars else ROWS_FOR_A_MODEL
    terms = [*wording.terms(report), ("Net saving", report.net)]
    parts = [
        [f"{report.title}: {wording.headline(report)}"],
        [*aligned([(name, f"{signed(amount)} B") for name, amount in terms]), wording.estimate(report)],
        wording.remarks(report),
        *(_table(report, group, limit, with_bars) for group in report.groups if with_bars or group != "day"),
        _follow_ups(report, limit),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _table(report: Report, group: str, limit: int, with_bars: bool) -> list[str]:
    rows = wording.rows(report, group, limit)
    if not rows:
        return []
    cells = [(group, "calls", "processed", "returned", "saved")]
    for name, row in rows:
        usage = row.usage
        cells.append(
            (one_line(name, 60), f"{usage.calls:,}", f"{usage.processed:,}", f"{usage.returned:,}", signed(row.saved))
        )
    bars = _bars([row.saved for _, row in rows]) if with_bars else [""] * len(rows)
    return [f"{line}  {bar}".rstrip() for line, bar in zip(aligned(cells), ["", *bars], strict=True)]


def _bars(amounts: Sequence[int]) -> list[str]:
    """Draw losses left of the axis and savings right of it, on one scale."""
    lowest, highest = min(0, *amounts), max(0, *amounts)
    lengths = [max(round(abs(amount) * BAR_WIDTH / (highest - lowest)), 1) if amount else 0 for amount in amounts]
    pairs = list(zip(amounts, lengths, strict=True))
    left = max((length for amount, length in pairs if amount < 0), default=0)
    bars = []
    for amount, length in pairs:
        loss, saving = ("░" * length, "") if amount < 0 else ("", "█" * length)
        bars.append(f"{loss.rjust(left)}│{saving}")
    return bars


def _follow_ups(report: Report, limit: int) -> list[str]:
    if not report.subjects:
        return []
    cells = [(name, f"{row.followed:,}", f"of {row.digests:,}") for name, row in wording.subjects(report, limit)]
    return [wording.follow_ups(report.digests), *aligned(cells)]


def aligned(cells: Sequence[Sequence[str]]) -> list[str]:
    """Write rows with their first cells aligned left, and the others right."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for name, *rest in cells]
