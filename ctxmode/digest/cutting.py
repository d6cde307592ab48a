"""Cut a long line so that what matters in it stays. Each cut is marked."""

import re

from ctxmode.digest.signals import Role, judge
from ctxmode.text.measure import CUT, clip, excerpt, size
from ctxmode.text.patterns import lazy

MAX_STRING_CHARS = 180
OWN_FRAMES_KEPT = 3
_STRING = lazy(r'"((?:[^"\\]|\\.)*)"')
_BREAK = r"\n"


def shortened(text: str, focus: int, max_bytes: int) -> str:
    """Return the line within `max_bytes`, with its start and the part at `focus`."""
    if size(text) <= max_bytes:
        return text
    if text.startswith("{") and (focus < max_bytes or _BREAK in text):
        return _shortened_record(text, max_bytes)
    if size(text[:focus]) < max_bytes * 2 // 3:
        return clip(text, max_bytes)
    start = clip(text, max_bytes // 3)
    rest = text[len(start) :]
    return start + excerpt(rest, focus - len(start), max_bytes - size(start)).lstrip(CUT)


def _shortened_record(text: str, max_bytes: int) -> str:
    """Cut the long values of a JSON record first, so that all its keys stay."""
    text = _STRING.sub(_shortened_string, text)
    if size(text) <= max_bytes:
        return text
    return clip(text, max_bytes * 2 // 3) + excerpt(text, len(text), max_bytes // 3).lstrip(CUT)


def _shortened_string(found: re.Match[str]) -> str:
    value = found[1]
    if len(value) <= MAX_STRING_CHARS:
        return found[0]
    return f'"{_shortened_trace(value.split(_BREAK)) or clip(value, MAX_STRING_CHARS)}"'


def _shortened_trace(lines: list[str]) -> str:
    """Return a stack trace's messages and the project's own frames. Empty if the lines are no trace."""
    roles = [judge(line.replace('\\"', '"').replace("\\t", "\t"))[0] for line in lines]
    own = [place for place, role in enumerate(roles) if role is Role.FRAME]
    if not own and Role.LIBRARY_FRAME not in roles:
        return ""
    is_innermost_last = lines[0].startswith("Traceback")
    frames = own[-OWN_FRAMES_KEPT:] if is_innermost_last else own[:OWN_FRAMES_KEPT]
    messages = [place for place, role in enumerate(roles) if role is Role.ERROR and not lines[place][0].isspace()]
    kept = {*frames, *messages[-1:]} if is_innermost_last else {0, *frames, *messages[-1:]}
    text = ""
    for place in range(len(lines)):
        if place in kept:
            text += (_BREAK if place - 1 in kept else "") + clip(lines[place], MAX_STRING_CHARS)
        elif not text.endswith(CUT):
            text += CUT
    return text
