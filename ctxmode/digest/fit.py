"""Filling a budget with the rows that are worth most, and writing them out in the order of the source."""

from ctxmode.digest.model import NEVER_LOST, RELEVANT, Candidate
from ctxmode.digest.weights import WEIGHTS
from ctxmode.text.measure import CUT, clip, excerpt, size
from ctxmode.text.patterns import lazy
from ctxmode.text.ranges import position

MIN_ROW_BYTES = 48
# A longer line is quoted once, wherever else it stands.
MAX_REPEATED_CHARS = 24
_LONG_STRING = lazy(r'("(?:[^"\\]|\\.){160})(?:[^"\\]|\\.){20,}"|"(?:[^"\\]|\\.)*"')


def fit(rows: list[Candidate], budget_bytes: int, *, fill: bool) -> tuple[list[str], set[int]]:
    """The text of the chosen rows, and how many of the source's lines they quote."""
    rows = _merged(rows)
    ranked = sorted((row for row in rows if row.worth >= RELEVANT or (fill and row.worth > 0)), key=_rank)
    essentials = sum(row.worth >= NEVER_LOST for row in ranked)
    chosen: dict[int, str] = {}
    quoted: set[str] = set()
    room = budget_bytes
    for row in ranked:
        is_essential = row.worth >= NEVER_LOST
        if room < MIN_ROW_BYTES // 4:
            break
        if row.text in quoted and not is_essential and not fill and len(row.text.strip()) > MAX_REPEATED_CHARS:
            continue
        text = _written(row, row.max_bytes)
        if is_essential:  # Cut rather than lost, leaving something for the others.
            allowed = min(room - 1, max(MIN_ROW_BYTES, room // min(essentials, 3) - 1))
            essentials -= 1
            if size(text) > allowed:
                text = _written(row, allowed - size(_prefix(row)), with_remark=False)
        if size(text) < room and len(text) > len(_prefix(row)) + (is_essential and text.endswith(CUT)):
            chosen[id(row)] = text
            quoted.add(row.text)
            room -= size(text) + 1
    shown = [row for row in rows if id(row) in chosen]
    return [chosen[id(row)] for row in shown], {row.number for row in shown if row.number is not None}


def _merged(rows: list[Candidate]) -> list[Candidate]:
    """The digest's own words first, then each line once."""
    lines: dict[tuple[int, int], Candidate] = {}
    for row in rows:
        if row.number is not None:
            first = lines.setdefault((row.number, row.offset), row)
            if row.worth > first.worth:
                first.worth, first.focus = row.worth, row.focus or first.focus
                first.max_bytes = max(row.max_bytes, first.max_bytes)
    return [row for row in rows if row.number is None] + [lines[place] for place in sorted(lines)]


def _rank(row: Candidate) -> float:
    if row.worth >= NEVER_LOST:
        return -100 * row.worth
    length = max(MIN_ROW_BYTES, min(len(row.text), row.max_bytes))
    return float(-row.worth / (length / MIN_ROW_BYTES) ** WEIGHTS.length)


def _prefix(row: Candidate) -> str:
    if row.number is None:
        return ""
    return f"{position(row.number, row.offset)} " + f"×{row.count} " * (row.count > 1) + CUT * bool(row.offset)


def _written(row: Candidate, max_bytes: int, *, with_remark: bool = True) -> str:
    text = _shortened(row.text + CUT * row.continues, row.focus, max_bytes)
    return _prefix(row) + text + (f"\n    {row.remark}" if row.remark and with_remark else "")


def _shortened(text: str, focus: int, max_bytes: int) -> str:
    if size(text) <= max_bytes:
        return text
    if text.startswith("{") and focus < max_bytes:  # In a JSON record the long values go first, so all keys stay.
        text = _LONG_STRING.sub(lambda found: f'{found[1]}{CUT}"' if found[1] else found[0], text)
        start = clip(text, max_bytes * 2 // 3)
        return text if size(text) <= max_bytes else start + excerpt(text, len(text), max_bytes // 3).lstrip(CUT)
    if size(text[:focus]) < max_bytes * 2 // 3:
        return clip(text, max_bytes)
    start = clip(text, max_bytes // 3)
    rest = text[len(start) :]
    return start + excerpt(rest, focus - len(start), max_bytes - size(start)).lstrip(CUT)
