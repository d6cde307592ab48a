"""One run from start to end: its handle, its processes, and its output on the way to the store."""

import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ctxmode.base.errors import BadInput, CtxError, SourceGone, StoreDamaged, StoreError, StoreTooNew
from ctxmode.formats.kinds import TextKind
from ctxmode.memory.signature import first_error
from ctxmode.pipeline.present import ends_of, note_fixes
from ctxmode.run.denials import changes, explain, stamps
from ctxmode.run.environment import environment
from ctxmode.run.job import CONTENT_VARIABLE, Job
from ctxmode.run.languages import steps
from ctxmode.run.merge import Merger
from ctxmode.session.call import Call
from ctxmode.session.reply import Reply
from ctxmode.session.session import Workspace
from ctxmode.sources.blocks import Packer
from ctxmode.sources.files import read_file
from ctxmode.sources.held import HELD_BYTES, Held
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import RUN, Source, Totals
from ctxmode.text.decode import char_boundary, decode, plain, printable
from ctxmode_sandbox import MEMORY, PROCESSES, STDERR, Command, Ending, StartFailed

log = logging.getLogger(__name__)

DEFAULT_TIMEOUT_MS = 120_000
# How soon others see new output, and how soon a request to stop is noticed.
SAVE_EVERY_S = 0.25
HEARTBEAT_S = 3.0
# How much of the end of the output is searched for something that the sandbox refused.
EXPLAINED_BYTES = 1 << 15
# A large output is given up while the disk has this much left, since deleting its start needs room too.
SPARE_DISK_BYTES = 16_000_000
_GONE = "It was purged, expired or set aside before this reply."
_BY_LIMIT = {MEMORY: State.MEMORY_LIMIT, PROCESSES: State.PROCESS_LIMIT}


@dataclass(frozen=True, slots=True)
class Order:
    language: str
    code: str
    cwd: Path
    timeout_ms: int | None
    label: str = ""
    file: Path | None = None
    is_background: bool = False
    held_bytes: int = HELD_BYTES


class Run:
    """Has its handle once made. `finish` must then be called, in any thread.

    If the store fails, it goes on without a handle. A background run ends, as it could be neither read nor stopped.
    """

    def __init__(self, call: Call, order: Order) -> None:
        self._workspace = workspace = call.workspace
        self._session = call.session
        self._order = order
        self._packer = Packer()
        self._merger = Merger(self._write, workspace.sources.secrets)
        self._ending_text = b""
        self._state = State.RUNNING
        self._started = self._saved_at = self._polled_at = time.monotonic()
        self._saved_size = 0
        self._held = Held(order.held_bytes)
        self._totals = Totals(0, 0, 0)
        self._failure: CtxError | None = None
        workspace.guard.check_code(order.language, order.code, order.cwd)
        with ExitStack() as stack:
            self._commands = prepare(workspace, order, stack)
            self.notices = workspace.guard.take_notices()
            facts = {"language": order.language, "cwd": printable(str(order.cwd)), **asdict(self._status())}
            if order.is_background:
                facts["background"] = True
            if order.file:
                facts["file"] = printable(str(order.file))
            code = workspace.sources.masked(order.code)
            self.source = Source(0, RUN, 0, code, TextKind.LOG, call.session, time.time(), facts=facts, held=())
            try:
                self._register()
            except StoreTooNew:
                raise  # Every run would go unkept until the user upgrades, so that is the thing to say.
            except StoreError as error:
                self._give_up_storing(error)
            self._scratch = stack.pop_all()

    def _register(self, *, may_retry: bool = True) -> None:
        sources = self._workspace.sources
        try:
            with sources.write() as writer:
                source = writer.create(RUN, self.source.origin, TextKind.LOG, self._session, self.source.facts)
                writer.label(sources.masked(self._order.label), [source])
            self.source = source
        except StoreDamaged:
            if not may_retry:
                raise
            self._register(may_retry=False)

    @property
    def size(self) -> int:
        return self._packer.size

    def finish(self, is_cancelled: Callable[[], bool]) -> Source:
        """Run to the end, or until cancelled. Either way the output so far is stored."""
        ending = None
        policy = self._commands[0].policy
        watched = stamps(self._workspace.guard.watched(policy)) if policy else {}
        self._started = time.monotonic()
        try:
            with self._scratch:
                for command in self._commands:
                    ending = self._workspace.runner.run(command, self._merger.feed, lambda: self._tick(is_cancelled))
                    if ending.status or self._state is not State.RUNNING:
                        break
            if self._state is State.RUNNING and ending:
                self._state = _BY_LIMIT.get(ending.exceeded, State.EXITED)
        except StartFailed as error:
            self._state = State.NOT_STARTED
            self._merger.feed(STDERR, f"{printable(str(error))}\n".encode())
        finally:
            if self._state is State.RUNNING:
                self._state = State.CANCELLED
            self._merger.finish()
            if policy and self._commands[0].mechanism and (self._merger.stderr_lines or (ending and ending.status)):
                self.notices += explain(plain(self._ending_text), policy, self._order.cwd, self._commands[0].mechanism)
            self.notices += changes(watched, self._workspace.project.base)
            self._save(ending)
        self._remember(self.look_up())
        return self.source

    def look_up(self) -> Source:
        """The finished run as the store has it now, or else as memory does."""
        if not self._failure:
            try:
                self.source = self._workspace.sources.get(self.source.handle)
            except (StoreError, BadInput) as error:
                self._give_up_storing(error)
        return self.from_memory(self._failure) if self._failure else self.source

    def confirm(self) -> None:
        """Turn to memory if the store has lost the run. Otherwise keep the notices that only this reply has."""
        known = self.source
        if self.look_up().handle:
            self.source = known

    def from_memory(self, cause: CtxError) -> Source:
        gap = " The digest is of its start and end only." * self._held.has_gap
        why = printable(str(cause)) if isinstance(cause, StoreError) else _GONE  # The other would name the handle.
        notices = [f"The output could not be kept.{gap} {why}", *self.notices]
        facts = {**self.source.facts, **asdict(self._last_status), "notices": notices}
        size, lines, binary_size = self._totals
        self._failure = cause
        self.source = replace(
            self.source, size=size, lines=lines, binary_size=binary_size, facts=facts, held=self._held.blocks
        )
        return self.source

    def _give_up_storing(self, cause: CtxError) -> None:
        if self._order.is_background:
            raise cause
        self._failure = cause
        if self.source.held is None and type(cause) is StoreError:  # The part that was stored has filled the disk.
            try:
                self._workspace.sources.discard(self.source)
                self._workspace.index.drop([self.source.id])
            except StoreError as error:
                log.warning("The start of an output is left in the store: %s", error)

    def _remember(self, source: Source) -> None:
        """The reply matters more than the history, so a fault there only makes a notice."""
        workspace, status = self._workspace, Status.load(source.facts)
        failed = status.failed if status.failed or status.state == State.EXITED else None
        try:
            error = first_error(ends_of(workspace, source, EXPLAINED_BYTES)) if status.failed else ""
            output = {"output": source.handle} if source.handle else {}
            with workspace.chats.open(self._session) as chat:
                chat.ran(source.origin, status.ending(), failed, error, **output, checkout=workspace.checkout)
            self.source = note_fixes(workspace, source)
        except (StoreError, SourceGone) as problem:
            if self.look_up().handle:  # Otherwise the cause is the same, and has its notice.
                notice = str(problem) if isinstance(problem, StoreDamaged) else f"memory is not working: {problem}"
                self.source = replace(source, facts={**source.facts, "notices": [*self.notices, notice]})

    def _write(self, data: bytes) -> None:
        self._packer.write(data)
        self._ending_text = (self._ending_text + data[-EXPLAINED_BYTES:])[-EXPLAINED_BYTES:]

    def _tick(self, is_cancelled: Callable[[], bool]) -> bool:
        now = time.monotonic()
        timeout_ms, settings = self._order.timeout_ms, self._workspace.settings
        if timeout_ms is not None and now - self._started > timeout_ms / 1000:
            self._state = State.TIMED_OUT
        elif 0 < settings.sandbox_max_time_ms < (now - self._started) * 1000:
            self._state = State.TIME_LIMIT
        elif self._workspace.closing.is_set():
            self._state = State.LOST
        elif is_cancelled():
            self._state = State.CANCELLED
        elif self.size > settings.sandbox_max_output_bytes:
            self._state = State.OUTPUT_LIMIT
        elif self._packer.has_a_batch or now - self._polled_at > SAVE_EVERY_S:
            self._polled_at = now
            self._merger.release_stale()
            if self.size > self._saved_size or now - self._saved_at > HEARTBEAT_S:
                self._save()
            if self._is_asked_to_stop():
                self._state = State.STOPPED
        return self._state is State.RUNNING

    def _is_asked_to_stop(self) -> bool:
        """Through the store, so that any server or command in the project can stop any run."""
        try:
            return not self._failure and bool(self._workspace.sources.get(self.source.handle).facts.get("stop"))
        except (StoreError, BadInput) as error:
            self._give_up_storing(error)
            return False

    def _save(self, ending: Ending | None = None) -> None:
        is_large = self._packer.has_a_batch
        blocks, self._totals = self._packer.take()
        self._last_status = self._status(ending)
        if not self._order.is_background:
            self._held.add(blocks)
        try:
            if not self._failure:
                if is_large:
                    _check_room(self._workspace.project.data_folder)
                with self._workspace.sources.write() as writer:
                    writer.append(self.source, blocks, self._totals, complete=self._state is not State.RUNNING)
                    writer.note(self.source, notices=self.notices or None, **asdict(self._last_status))
        except (StoreError, SourceGone) as error:
            self._give_up_storing(error)
        self._saved_at, self._saved_size = time.monotonic(), self.size

    def _status(self, ending: Ending | None = None) -> Status:
        return Status(
            self._state,
            ending.status if ending and self._state is State.EXITED else None,
            round(time.monotonic() - self._started, 3),
            self._merger.stderr_lines,
            tuple((first, last) for first, last in self._merger.stderr_spans),
            ending.strays if ending else 0,
            os.getpid(),
            time.time(),
        )


def _check_room(folder: Path) -> None:
    try:
        is_full = shutil.disk_usage(folder).free < SPARE_DISK_BYTES
    except OSError as error:
        raise StoreError(f"Cannot use {folder}: {error.strerror}. Check it, or set CTXMODE_HOME.") from error
    if is_full:
        raise StoreError(f"The disk of {folder} is nearly full. Free some space, or set CTXMODE_HOME to another one.")


def reply_to(runs: Sequence[Run], render: Callable[[list[Source]], Reply]) -> Reply:
    """The commands have had their effects, so the caller must learn how they ended, whatever the store does now."""
    try:
        return render([run.source for run in runs])
    except (StoreError, SourceGone) as error:
        cause = error
    try:
        return render([run.look_up() for run in runs])
    except (StoreError, SourceGone):
        return render([run.from_memory(cause) for run in runs])


def prepare(workspace: Workspace, order: Order, stack: ExitStack) -> list[Command]:
    """The processes to run in turn. Their scratch folder lasts as long as the stack."""
    try:
        return _prepare_in(None, workspace, order, stack)
    except OSError as error:
        # These are in memory, so they have room when the disk has none.
        for parent in filter(None, (os.environ.get("XDG_RUNTIME_DIR"), "/dev/shm")):
            try:
                return _prepare_in(parent, workspace, order, stack)
            except OSError as problem:
                log.debug("no scratch folder in %s: %s", parent, problem)
        raise BadInput(f"Cannot prepare the script: {error}. Check the space and permissions of TMPDIR.") from error


def _prepare_in(parent: str | None, workspace: Workspace, order: Order, stack: ExitStack) -> list[Command]:
    place = environment(order.cwd, workspace.project.base)
    place.variables.pop(CONTENT_VARIABLE, None)
    folder = tempfile.TemporaryDirectory(prefix="ctx-", dir=parent, ignore_cleanup_errors=True)
    scratch = Path(stack.enter_context(folder)).resolve()
    if order.file:
        content = scratch / "content"
        # Code that never names the content may be streaming a file too large to load.
        _write_text(order.file if "file_content" in order.code.lower() else None, content)
        place.variables.update({"FILE_PATH": str(order.file), CONTENT_VARIABLE: str(content)})
    planned = steps(order.language, Job(order.code, scratch, place, bool(order.file)))
    confined = workspace.guard.confine(Command([], str(order.cwd), place.variables), scratch, order.file)
    return [
        replace(confined, argv=list(map(str, step.argv)), stdin_path=str(step.stdin or os.devnull)) for step in planned
    ]


def _write_text(file: Path | None, target: Path) -> None:
    """The file as valid UTF-8 with LF and no BOM, so that every language reads the same text."""
    held = b""
    with target.open("wb") as out:
        for place, data in enumerate(read_file(file) if file else ()):
            data = (held + (data if place else data.removeprefix(b"\xef\xbb\xbf"))).replace(b"\r\n", b"\n")
            end = char_boundary(data, max(len(data) - 1, 0))
            out.write(decode(data[:end]).encode())
            held = data[end:]
        out.write(decode(held).encode())
