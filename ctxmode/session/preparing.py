"""Turn an order to run code into confined commands."""

import logging
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from ctxmode.base.errors import BadInput
from ctxmode.formats.spec import Document
from ctxmode.formats.table import BINARY_DOCUMENTS, convert
from ctxmode.pipeline.ingest import document_or_stream
from ctxmode.run.environment import environment
from ctxmode.run.job import CONTENT_VARIABLE, Job
from ctxmode.run.languages import steps
from ctxmode.session.guard import Guard
from ctxmode.sources.files import read_file
from ctxmode.sources.held import HELD_BYTES
from ctxmode.text.decode import char_boundary, decode, printable
from ctxmode_sandbox import Command

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Order:
    """What to run, where, and for how long."""

    language: str
    code: str
    cwd: Path
    timeout_ms: int | None
    label: str = ""
    file: Path | None = None
    """The file that the code gets as FILE_PATH and FILE_CONTENT."""
    is_background: bool = False
    held_bytes: int = HELD_BYTES
    """How much of the output memory may hold, in case the store fails."""
    is_the_hosts: bool = False
    """True if the host's shell was to run it, so that it gets that shell's variables and is not confined."""


def prepare(guard: Guard, order: Order, stack: ExitStack) -> list[Command]:
    """Return the processes to run in turn. Their scratch folder lasts as long as the stack."""
    try:
        return _prepare_in(None, guard, order, stack)
    except OSError as error:
        # These are in memory, so they have room when the disk has none.
        for parent in filter(None, (os.environ.get("XDG_RUNTIME_DIR"), "/dev/shm")):
            try:
                return _prepare_in(parent, guard, order, stack)
            except OSError as problem:
                log.debug("no scratch folder in %s: %s", parent, problem)
        raise BadInput(f"Cannot prepare the script: {error}. Check the space and permissions of TMPDIR.") from error


def _prepare_in(parent: str | None, guard: Guard, order: Order, stack: ExitStack) -> list[Command]:
    place = environment(order.cwd, guard.project.base)
    place.variables.pop(CONTENT_VARIABLE, None)
    folder = tempfile.TemporaryDirectory(prefix="ctx-", dir=parent, ignore_cleanup_errors=True)
    scratch = Path(stack.enter_context(folder)).resolve()
    if order.file:
        content = scratch / "content"
        content.touch()
        if "file_content" in order.code.lower():  # Other code may be streaming a file too large to load.
            _write_as_text(order.file, content)
        place.variables.update({"FILE_PATH": str(order.file), CONTENT_VARIABLE: str(content)})
    planned = steps(order.language, Job(order.code, scratch, place, bool(order.file)))
    if order.is_the_hosts:
        confined = Command([], str(order.cwd), dict(os.environ))
    else:
        confined = guard.confine(Command([], str(order.cwd), place.variables), scratch, order.file)
    return [
        replace(confined, argv=list(map(str, step.argv)), stdin_path=str(step.stdin or os.devnull)) for step in planned
    ]


def _write_as_text(file: Path, target: Path) -> None:
    """Copy the file as valid UTF-8 with LF and no BOM, so that every language reads the same text.

    A PDF or an Office file is converted.
    """
    held = b""
    content = read_file(file)
    if next(read_file(file), b"").startswith(BINARY_DOCUMENTS):
        document = document_or_stream(content, file.name)
        content = iter([printable(convert(document).text).encode()] if isinstance(document, Document) else document)
    with target.open("wb") as out:
        for place, data in enumerate(content):
            if place == 0:
                data = data.removeprefix(b"\xef\xbb\xbf")
            data = (held + data).replace(b"\r\n", b"\n")
            end = char_boundary(data, max(len(data) - 1, 0))
            out.write(decode(data[:end]).encode())
            held = data[end:]
        out.write(decode(held).encode())
