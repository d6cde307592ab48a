"""A run's output in memory, so that there is a digest even if the store fails."""

from collections import deque
from collections.abc import Iterable, Iterator

from ctxmode.sources.codec import unpack
from ctxmode.sources.source import Block
from ctxmode.text.lines import Passage, passages

# Compressed, so about 100 MB of a usual log.
HELD_BYTES = 16 << 20


class Held:
    """Keeps the first and the last blocks of an output. The middle goes once they are too many."""

    def __init__(self, max_bytes: int) -> None:
        self.has_gap = False
        self._half = max_bytes // 2
        self._head: list[Block] = []
        self._tail: deque[Block] = deque()
        self._head_bytes = self._tail_bytes = 0

    @property
    def blocks(self) -> tuple[Block, ...]:
        """The blocks that are kept, in order."""
        return (*self._head, *self._tail)

    def add(self, blocks: Iterable[Block]) -> None:
        """Keep these blocks. One that starts where the last did replaces it, as in the store."""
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


def bytes_in(held: tuple[Block, ...], start: int, end: int) -> Iterator[bytes]:
    """Yield those of the bytes from start to end that are held."""
    for block, after in zip(held, [*held[1:], None], strict=False):
        if block.start < end and (not after or after.start > start):
            yield unpack(block.data)[max(start - block.start, 0) : end - block.start]


def passages_in(held: tuple[Block, ...]) -> Iterator[Passage]:
    """Yield the held text. A line that a gap cuts in two is left out, since its part would pass for the whole."""
    step = len(unpack(held[0].data)) if held else 0
    gap = next((place for place, block in enumerate(held) if block.start != place * step), len(held))
    for part in filter(None, (held[:gap], held[gap:])):
        is_start_cut, is_end_cut = part[0].start > 0, part[-1] is not held[-1]
        first_line = part[0].first_line + 1 if is_start_cut else 1
        yield from passages(_whole_lines(part, is_start_cut, is_end_cut), first_line)


def _whole_lines(blocks: tuple[Block, ...], is_start_cut: bool, is_end_cut: bool) -> Iterator[bytes]:
    for block in blocks:
        data = unpack(block.data)
        if is_start_cut:
            _, newline, data = data.partition(b"\n")
            is_start_cut = not newline
        yield data[: data.rfind(b"\n") + 1] if is_end_cut and block is blocks[-1] else data
