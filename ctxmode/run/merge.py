"""Joining stdout and stderr into one text, in order of arrival, without mixing them inside a line."""

import time
from collections.abc import Callable

from ctxmode.text.decode import Transcoder
from ctxmode_sandbox import STDERR, STDOUT

# Half a line waits this long for its end, since buffered output is written in blocks that end anywhere.
HOLD_S = 1.0
MAX_HELD_BYTES = 1 << 16
# Where stderr lies is kept for its first and its last stretches.
MAX_STDERR_SPANS = 40


class Merger:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self.stderr_lines = 0
        self.stderr_spans: list[list[int]] = []
        self._write = write
        self._transcoders = {STDOUT: Transcoder(), STDERR: Transcoder()}
        self._held: dict[int, tuple[bytes, float]] = {}
        self._line = 1
        self._mid_line: int | None = None

    def feed(self, stream: int, data: bytes, *, final: bool = False) -> None:
        held, since = self._held.pop(stream, (b"", time.monotonic()))
        data = held + self._transcoders[stream].feed(data, final=final)
        end = data.rfind(b"\n") + 1
        if final or len(data) - end > MAX_HELD_BYTES:
            end = len(data)
        self._emit(stream, data[:end])
        if end < len(data):
            self._held[stream] = (data[end:], time.monotonic() if end else since)

    def release_stale(self) -> None:
        """Let through half a line that has waited long enough, such as a prompt or a row of dots."""
        for stream, (data, since) in list(self._held.items()):
            if time.monotonic() - since > HOLD_S:
                del self._held[stream]
                self._emit(stream, data)

    def finish(self) -> None:
        for stream in dict.fromkeys([*self._held, STDOUT, STDERR]):
            self.feed(stream, b"", final=True)

    def _emit(self, stream: int, data: bytes) -> None:
        if not data:
            return
        if self._mid_line not in (None, stream):
            self._write(b"\n")
            self._line += 1
            self._mid_line = None
        self._write(data)
        first, continued = self._line, self._mid_line is not None
        self._line += data.count(b"\n")
        self._mid_line = None if data.endswith(b"\n") else stream
        if stream == STDERR:
            last = self._line - (self._mid_line is None)
            self.stderr_lines += last - first + 1 - continued
            self._note_stderr(first, last)

    def _note_stderr(self, first: int, last: int) -> None:
        spans = self.stderr_spans
        if spans and spans[-1][1] >= first - 1:
            spans[-1][1] = last
            return
        spans.append([first, last])
        if len(spans) > MAX_STDERR_SPANS:
            del spans[MAX_STDERR_SPANS // 2]
