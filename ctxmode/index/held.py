"""A run's output in memory, so that there is a digest even if the store fails."""

from collections import deque
from collections.abc import Iterable

from ctxmode.index.sources import Block

# Compressed, so about 100 MB of a usual log.
HELD_BYTES = 16 << 20


class Held:
    """The first and the last blocks. The middle goes once they are too many."""

    def __init__(self, max_bytes: int) -> None:
        self.has_gap = False
        self._half = max_bytes // 2
        self._head: list[Block] = []
        self._tail: deque[Block] = deque()
        self._head_bytes = self._tail_bytes = 0

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (*self._head, *self._tail)

    def add(self, blocks: Iterable[Block]) -> None:
        """One that starts where the last did replaces it, as in the store."""
        for block in blocks:
            if self._tail and self._tail[-1].start == block.start:
                self._tail_bytes -= len(self._tail.pop().data)
            self._tail.append(block)
            self._tail_bytes += len(block.data)
            # The last block may be nearly empty, so the one before it stays too.
            while self._tail_bytes > self._half and len(self._tail) > 2:
                oldest = self._tail.popleft()
                self._tail_bytes -= len(oldest.data)
                if self._head_bytes < self._half:
                    self._head.append(oldest)
                    self._head_bytes += len(oldest.data)
                else:
                    self.has_gap = True
