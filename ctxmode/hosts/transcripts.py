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
# What Gemini has its model say to a summary. Inside a tool's output, the quotes would be escaped.
_GEMINI_COMPRESSED = b'"text":"Got it. Thanks for the additional context!"'


def final_answer(path: str) -> str:
    """The agent's last words since the user's last."""
    for record in _latest(path):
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


def exit_code(path: str, call: str) -> int | None:
    """Codex gives hooks no status, but has written it down by then."""
    for record in _latest(path, b'"exit_code"'):
        item = record["payload"].get("item") if isinstance(record.get("payload"), dict) else None
        if call and item and text_at(item, "id") == call and type(item.get("exit_code")) is int:
            return int(item["exit_code"])
    return None


def compressed_since(path: str, position: int) -> tuple[bool, int] | None:
    """Whether Gemini has compacted past this position, and where the file now ends. None if there is no file."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:  # noqa: PTH123
        file.seek(position)
        lines = [(len(line), _GEMINI_COMPRESSED in line) for line in file if line.endswith(b"\n")]
    return any(found for _, found in lines), position + sum(length for length, _ in lines)


def _latest(path: str, holding: bytes = b"") -> Iterator[dict[str, Any]]:
    """The records, last first. There may be no file yet, and its last line may be half written."""
    lines: list[bytes] = []
    if os.path.isfile(path):
        with open(path, "rb") as file:  # noqa: PTH123
            file.seek(max(file.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
            lines = file.read().split(b"\n")
    for line in reversed(lines):
        with suppress(ValueError, RecursionError):
            if holding in line and isinstance(record := json.loads(line), dict):
                yield record
