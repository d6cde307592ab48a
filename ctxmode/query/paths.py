"""JSON paths in bounded time. A short one can visit a value billions of times, or hold a pattern that never ends."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import jsonpath
import regex
from jsonpath.function_extensions import Match


class TimedPaths(jsonpath.JSONPathEnvironment):
    """A JSON path evaluator with a deadline.

    The library has none, so each of its hooks raises TimeoutError when it is past.
    """

    def __init__(self, timeout_s: float) -> None:
        self._deadline = time.monotonic() + timeout_s
        super().__init__()
        self.function_extensions |= {"match": _Match(self), "search": _Search(self)}

    def left_s(self) -> float:
        """Return the seconds that are left, or raise TimeoutError."""
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def values(self, path: str, document: Any) -> list[Any]:
        """Return the values at a path."""
        return [match.obj for match in self._timed(self.compile(path).finditer(document))]

    def _timed(self, matches: Iterable[jsonpath.JSONPathMatch]) -> Iterator[jsonpath.JSONPathMatch]:
        for match in matches:
            self.left_s()
            yield match

    @property
    def max_recursion_depth(self) -> int:  # type: ignore[override]
        self.left_s()  # It is asked for at each value under `..`.
        return jsonpath.JSONPathEnvironment.max_recursion_depth

    def getitem(self, obj: Any, key: Any) -> Any:
        self.left_s()
        return super().getitem(obj, key)

    def is_truthy(self, obj: object) -> bool:
        self.left_s()
        return super().is_truthy(obj)

    def compare(self, left: object, operator: str, right: Any) -> bool:
        if operator == "=~" and hasattr(right, "fullmatch") and isinstance(left, str):
            # `re` cannot be interrupted. Of its flags, only ASCII has another value in `regex`.
            flags = right.flags & (regex.IGNORECASE | regex.MULTILINE | regex.DOTALL)
            if not right.flags & regex.UNICODE:
                flags |= regex.ASCII
            return bool(regex.fullmatch(right.pattern, left, flags, timeout=self.left_s()))
        return super().compare(left, operator, right)


class _Match(Match):
    method = "fullmatch"

    def __init__(self, paths: TimedPaths) -> None:
        super().__init__()
        self._paths = paths

    def __call__(self, value: object, pattern: object) -> bool:
        compiled = self.check_cache(pattern) if isinstance(value, str) and isinstance(pattern, str) else None
        return bool(compiled and getattr(compiled, self.method)(value, timeout=self._paths.left_s()))


class _Search(_Match):
    method = "search"
