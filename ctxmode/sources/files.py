"""Reading files into the store, and recognising those that it already has."""

import gzip
import hashlib
import os
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

from ctxmode.base.errors import BadInput
from ctxmode.formats.kinds import TextKind, text_kind_of
from ctxmode.privacy.mask import masked_stream
from ctxmode.sources.blocks import BATCH_BYTES, Packer
from ctxmode.sources.store import FILE, RUN, Source, Sources
from ctxmode.text.decode import Transcoder, looks_binary, printable
from ctxmode.text.measure import byte_count

READ_BYTES = 1 << 20
MAX_SOURCE_BYTES = 1 << 30
GZIP_MAGIC = b"\x1f\x8b\x08"


def read_stream(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """A file's content as the store keeps it: unzipped, in UTF-8 if it was UTF-16, and with lines that end in LF."""
    transcoder = Transcoder()
    total = 0
    only_cr = None
    for raw in chain(_unzipped(stream, name), [b""]):
        data = transcoder.feed(raw, final=not raw)
        if only_cr is None and data:
            only_cr = b"\r" in data and b"\n" not in data and not looks_binary(data)
        total += len(data)
        if total > MAX_SOURCE_BYTES:
            raise BadInput(f"{name} is over the limit of {byte_count(MAX_SOURCE_BYTES)}. Filter it with a command.")
        if data:
            yield data.replace(b"\r", b"\n") if only_cr else data


def _unzipped(stream: IO[bytes], name: str) -> Iterator[bytes]:
    first = stream.read(READ_BYTES)
    if not first.startswith(GZIP_MAGIC):
        if first:
            yield first
            yield from iter(lambda: stream.read(READ_BYTES), b"")
        return
    try:
        with gzip.GzipFile(fileobj=_Rejoined(first, stream)) as unzipped:  # type: ignore[call-overload]
            yield from iter(lambda: unzipped.read(READ_BYTES), b"")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"{name} is a damaged gzip file: {error}. Run `gzip -dc` on it for what is left.") from error


class _Rejoined:
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, first: bytes, rest: IO[bytes]) -> None:
        self._first = memoryview(first)
        self._rest = rest

    def read(self, size: int) -> bytes:
        taken, self._first = self._first[:size], self._first[size:]
        return bytes(taken) + self._rest.read(size - len(taken))


def read_file(path: Path) -> Iterator[bytes]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise BadInput(f"{path} is not a regular file. Give the path of one.")
        with path.open("rb") as stream:
            yield from read_stream(stream, str(path))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error


def store_stream(
    sources: Sources, content: Iterable[bytes], kind: str, origin: str, form: TextKind, session: str, **facts: object
) -> Source:
    """Store content of any size as a new source. If reading it fails, nothing is left."""
    packer = Packer()
    source = None
    try:
        for data in masked_stream(content, sources.secrets):
            packer.write(data)
            if packer.has_a_batch:
                with sources.write() as writer:
                    source = source or writer.create(kind, origin, form, session, facts)
                    writer.append(source, *packer.take(), complete=False)
    except BaseException:
        if source:
            with sources.write() as writer:
                writer.delete([source])
        raise
    with sources.write() as writer:
        source = source or writer.create(kind, origin, form, session, facts)
        writer.append(source, *packer.take(), complete=True)
        if origin and kind != RUN:
            writer.supersede(source)
    return sources.get(source.handle)


@dataclass
class Intake:
    """What became of a list of files."""

    added: list[Source] = field(default_factory=list)
    changed: list[Source] = field(default_factory=list)
    unchanged: list[Source] = field(default_factory=list)
    binary: list[Path] = field(default_factory=list)
    unreadable: list[tuple[Path, BadInput]] = field(default_factory=list)

    @property
    def fresh(self) -> list[Source]:
        return self.added + self.changed

    @property
    def stored(self) -> list[Source]:
        return self.fresh + self.unchanged


def store_files(
    sources: Sources,
    paths: Sequence[Path],
    session: str,
    on_progress: Callable[[int], None],
    *,
    keep_binary: bool = False,
) -> Intake:
    """Store the files that are new or changed. `on_progress` gets the number done, and may raise to stop."""
    intake = _FileStore(sources, paths, session, keep_binary)
    for done, path in enumerate(paths):
        try:
            intake.add(path, lambda done=done: on_progress(done))  # type: ignore[misc]
        except BadInput as error:
            intake.result.unreadable.append((path, error))
    intake.flush()
    return intake.result


def origin_of(path: Path) -> str:
    return printable(str(path))


class _FileStore:
    """Small files are gathered and saved together, since a transaction each would cost more than reading them."""

    def __init__(self, sources: Sources, paths: Sequence[Path], session: str, keep_binary: bool) -> None:
        self.result = Intake()
        self._sources = sources
        self._session = session
        self._keep_binary = keep_binary
        self._known = sources.current(FILE, [origin_of(path) for path in paths])
        self._waiting: list[tuple[Path, Packer, dict[str, Any]]] = []
        self._waiting_bytes = 0
        self._touched: list[tuple[Source, str]] = []

    def add(self, path: Path, tick: Callable[[], None]) -> None:
        def content() -> Iterator[bytes]:
            for data in read_file(path):
                tick()
                yield data

        old = self._known.get(origin_of(path))
        stamp = stamp_of(path)
        if old and old.is_binary and not self._keep_binary:
            old = None
        if old and stamp and old.facts.get("stamp") == stamp:
            self.result.unchanged.append(old)
            return
        checksum = hashlib.sha256()
        parts, first = 0, b""
        for parts, data in enumerate(content(), 1):
            if parts == 1:
                first = data
                if not self._keep_binary and looks_binary(first):
                    self.result.binary.append(path)
                    return
            checksum.update(data)
        facts = {"stamp": stamp, "sha256": checksum.hexdigest()}
        if old and old.facts.get("sha256") == facts["sha256"]:
            self._touched.append((old, stamp))
            self.result.unchanged.append(old)
        elif parts > 1:
            form = text_kind_of(path.name)
            self._count(store_stream(self._sources, content(), FILE, origin_of(path), form, self._session, **facts))
        else:
            packer = Packer()
            packer.write(b"".join(masked_stream([first], self._sources.secrets)))
            self._waiting.append((path, packer, facts))
            self._waiting_bytes += len(first)
            if self._waiting_bytes > BATCH_BYTES:
                self.flush()

    def flush(self) -> None:
        if not self._waiting and not self._touched:
            return
        packed = [(path, packer.take(), facts) for path, packer, facts in self._waiting]
        ids = []
        with self._sources.write() as writer:
            for path, content, facts in packed:
                source = writer.create(FILE, origin_of(path), text_kind_of(path.name), self._session, facts)
                writer.append(source, *content, complete=True)
                writer.supersede(source)
                ids.append(source.id)
            for source, stamp in self._touched:
                writer.note(source, stamp=stamp)
        for source in self._sources.by_id(ids).values():
            self._count(source)
        self._waiting, self._waiting_bytes, self._touched = [], 0, []

    def _count(self, source: Source) -> None:
        (self.result.changed if source.origin in self._known else self.result.added).append(source)


def stamp_of(path: Path) -> str:
    """Differs whenever the content may. Empty if that cannot be told, in which case the file is read."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a third faster than Path.stat, once per file)
    except OSError:
        return ""  # Reading it reports the cause.
    # Files under /proc have no size, and their times say nothing.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}" if status.st_size else ""
