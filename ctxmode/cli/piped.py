"""What only the command line can do: read a pipe, and write a source's bytes."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from ctxmode.base.errors import CtxError
from ctxmode.cli.terminal import fail, workspace
from ctxmode.formats.kinds import TextKind
from ctxmode.pipeline.present import summarise
from ctxmode.session.call import Call, Progress
from ctxmode.session.reply import Reply, about
from ctxmode.sources.files import read_stream, store_stream
from ctxmode.sources.store import FILE
from ctxmode.stats.ledger import Usage
from ctxmode.text.decode import decode
from ctxmode.text.measure import byte_count
from ctxmode.tools.execute import EXECUTE_FILE, FileArguments
from ctxmode.tools.get import GET
from ctxmode.tools.tool import DEFAULT_BUDGET

NAME = "stdin"


def _digest_pipe(call: Call, args: FileArguments) -> Reply:
    opened = call.workspace

    def content() -> Iterator[bytes]:
        done = 0
        with nullcontext(sys.stdin.buffer) if args.path == "-" else Path(args.path).open("rb") as stream:
            for data in read_stream(stream, NAME):
                done += len(data)
                call.progress = Progress(f"reading, {byte_count(done)}")
                yield data
                if call.is_over:
                    return

    source = store_stream(opened.sources, content(), FILE, "", TextKind.LOG, opened.session)
    with opened.sources.write() as writer:
        writer.label(NAME, [source])
    return about(summarise(call, source, args.budget or DEFAULT_BUDGET, args.intent), source)


DIGEST_PIPE = replace(EXECUTE_FILE, function=_digest_pipe)


def read_text(as_json: bool) -> str:
    try:
        text = decode(b"".join(read_stream(sys.stdin.buffer, NAME)))
    except CtxError as error:
        fail(str(error), as_json)
    return text or fail("Standard input was empty. Pipe text into it, or give a path.", as_json)


def write_source(handle: str) -> None:
    with workspace() as opened:
        source = opened.sources.get(handle)
        sys.stdout.buffer.writelines(opened.sources.blocks(source))
        sys.stdout.buffer.flush()
        usage = Usage(calls=1, returned=source.size, baseline=source.size)  # As `cat` would: no gain and no loss.
        opened.ledger.record(opened.session, GET.name, source.handle, usage)
