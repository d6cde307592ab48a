"""Picking values out of JSON or JSON Lines with a JSON path."""

import json
from collections.abc import Iterator
from typing import Any

import jsonpath

from ctxmode.errors import BadInput
from ctxmode.text.decode import printable
from ctxmode.text.measure import one_line

# Parsed JSON takes several times its size in memory.
MAX_JSON_BYTES = 64_000_000


def select(text: str, path: str) -> list[str]:
    """Each value as one line of JSON. A single list gives a line for each item, so that it can be paged."""
    try:
        document = _parse(text)
        # `items[].id` and `.[0]` are how jq writes them.
        query = jsonpath.compile(path.strip().replace("[]", "[*]").replace(".[", "[").rstrip(".") or "$")
        values = [document] if isinstance(document, str) else query.findall(document)
        if len(values) == 1 and isinstance(values[0], list) and values[0]:
            values = values[0]
        if not values:
            raise BadInput(f'select: nothing at "{one_line(path, 80)}". The top level is {_shape(document)}.')
        return [printable(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) for value in values]
    except jsonpath.JSONPathError as error:
        cause = one_line(str(error).partition("\n")[0], 100)
        raise BadInput(
            f"select: {cause}. Write a JSON path such as $.items[0].name or $[?@.level=='error']."
        ) from error
    except RecursionError:
        raise BadInput("select: the JSON is nested too deeply. Use grep or lines.") from None


def _parse(text: str) -> Any:
    try:
        values = list(_values(text))
    except ValueError as error:
        raise BadInput(f"select needs JSON or JSON Lines, and this is neither: {error}. Use grep or lines.") from error
    return values[0] if len(values) == 1 else values


def _values(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    position = 0
    while True:
        while position < len(text) and text[position].isspace():
            position += 1
        if position == len(text):
            return
        value, position = decoder.raw_decode(text, position)
        yield value


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return f"an object with {one_line(', '.join(value), 200) or 'no keys'}"
    if isinstance(value, list):
        return f"a list of {len(value):,}" + (f", the first {_shape(value[0])}" if value else "")
    return "a single value"
