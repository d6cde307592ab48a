"""What only a host's transcript tells. The formats are not promised, so whatever is not understood is passed over."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxmode.hosts.tooluse import text_at, text_in

TAIL_BYTES = 2 << 20
_ANSWERS = ("assistant.message", "assistant", "gemini")
_PROMPTS = ("user.message", "user")


def final_answer(path: str) -> str:
    """Return the agent's last words since the user's last."""
    for record in latest_records(path):
        inner = next(
            (record[key] for key in ("data", "message", "payload") if isinstance(record.get(key), dict)), record
        )
        role = text_at(inner, "role") or text_at(record, "role", "type")
        text = text_in(inner.get("content")).strip()
        if role in _PROMPTS and text and "tool_result" not in str(inner.get("content"))[:300]:
            break
        if role in _ANSWERS and text:
            return "" if inner.get("toolRequests") else text  # Words beside a call are not the last.
    return ""


def latest_records(path: str, holding: bytes = b"") -> Iterator[dict[str, Any]]:
    """Yield the records that hold these bytes, last first. There may be no file yet, or half a line at its end."""
    lines: list[bytes] = []
    if os.path.isfile(path):
        with open(path, "rb") as file:  # noqa: PTH123
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            lines = file.read().split(b"\n")
    for line in reversed(lines):
        with suppress(ValueError, RecursionError):
            if holding in line and isinstance(record := json.loads(line), dict):
                yield record
