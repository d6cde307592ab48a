"""ctx_execute and ctx_execute_file."""

import time
from dataclasses import replace
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from ctxmode.base.errors import BadInput, Cancelled
from ctxmode.pipeline.present import facts_of, summarise
from ctxmode.privacy.exclusions import Exclusions
from ctxmode.run.languages import LANGUAGES
from ctxmode.session.call import Call, Progress
from ctxmode.session.counting import record
from ctxmode.session.reply import Reply, about
from ctxmode.session.running import DEFAULT_TIMEOUT_MS, Order, Run, reply_to
from ctxmode.sources.files import read_file, store_files
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import RUN
from ctxmode.text.decode import looks_binary
from ctxmode.text.measure import byte_count
from ctxmode.tools.tool import DEFAULT_BUDGET, WIDE_BUDGET, Arguments, Budget, Text, Tool, argument, budget_argument

STOP_WAIT_S = 10.0
_OTHER_NAMES = {"bash": "shell", "sh": "shell", "js": "javascript", "ts": "typescript", "c#": "csharp"}


def _known_language(name: str) -> str:
    name = _OTHER_NAMES.get(name.lower(), name.lower())
    if name not in LANGUAGES:
        raise ValueError(f"it should be one of {', '.join(LANGUAGES)}")
    return name


Language = Annotated[str, AfterValidator(_known_language)]
Timeout = Annotated[int | None, Field(ge=1, le=2**40)]
_BUDGET_DOC = f"{DEFAULT_BUDGET:,} for a shell command or a file, {WIDE_BUDGET:,} for other code"


class ExecuteArguments(Arguments):
    language: Language | None = argument("The code's language.", json_schema_extra={"enum": list(LANGUAGES)})
    code: str | None = argument("What to run. Standard input is closed.")
    intent: str = argument("Words that steer the digest towards matching lines.", "", hint="What to look for")
    timeout: Timeout = argument(
        f"Milliseconds until the process tree is ended. Default: {DEFAULT_TIMEOUT_MS:,}, and none in the background.",
        hint=f"ms, default {DEFAULT_TIMEOUT_MS}",
    )
    cwd: str | None = argument("The working directory. Default: the project root.")
    background: bool = argument(
        "Return the handle at once. The run lasts until it exits, is stopped, or the server ends.",
        False,
        hint="Return a handle at once",
    )
    stop: str | None = argument("The handle of a run to end, in place of `code`.", hint="Handle of a run to end")
    budget: Budget = budget_argument(_BUDGET_DOC)

    @model_validator(mode="after")
    def _code_or_stop(self) -> Self:
        if self.stop and self.code:
            raise ValueError("give code or stop, not both.")
        if not self.stop and not (self.language and self.code):
            raise ValueError("give language and code, or stop with the handle of a background run.")
        return self


def execute(call: Call, args: ExecuteArguments) -> Reply:
    if args.stop:
        return _stop(call, args.stop, args.budget or DEFAULT_BUDGET, args.intent)
    assert args.language and args.code
    timeout_ms = args.timeout or (None if args.background else DEFAULT_TIMEOUT_MS)
    cwd = call.workspace.resolve_folder(args.cwd)
    run = Run(call, Order(args.language, args.code, cwd, timeout_ms, is_background=args.background))
    if args.background:
        return _detach(call, run)
    return _reply(call, await_run(call, run), args.budget or _default_budget(args.language), args.intent)


def _reply(call: Call, run: Run, budget: int, intent: str) -> Reply:
    return reply_to([run], lambda sources: about(summarise(call, sources[0], budget, intent), *sources))


def await_run(call: Call, run: Run) -> Run:
    def is_cancelled() -> bool:
        call.progress = Progress(f"{run.source.handle} running, {byte_count(run.size)} of output".lstrip())
        return call.is_over

    handle = run.finish(is_cancelled).handle
    if call.is_over:
        kept = f"{handle} was cancelled. Its output so far: ctx_get {handle}"
        raise Cancelled(kept if handle else "The run was cancelled, and its output could not be kept.")
    return run


def _default_budget(language: str) -> int:
    return DEFAULT_BUDGET if language == "shell" else WIDE_BUDGET


def _detach(call: Call, run: Run) -> Reply:
    def finish() -> None:
        record(call, EXECUTE.name, about("", run.finish(lambda: False)), "", calls=0)

    call.workspace.in_background(finish)
    handle = run.source.handle
    text = f"{handle} running in the background\nOutput and state: ctx_get {handle}. End it: ctx_execute stop {handle}"
    return Reply("\n".join([text, *run.notices]), facts_of(run.source), handle=handle)


def _stop(call: Call, handle: str, budget: int, intent: str) -> Reply:
    sources = call.workspace.sources
    source = sources.get(handle)
    if source.kind != RUN:
        raise BadInput(f"{source.handle} is not a run. Give a handle that starts with r.")
    with sources.write() as writer:
        writer.note(source, stop=True)
    deadline = time.monotonic() + STOP_WAIT_S
    while Status.load(source.facts).state == State.RUNNING and time.monotonic() < deadline:
        call.report(f"stopping {source.handle}")
        time.sleep(0.02)
        source = sources.get(handle)
    return Reply(summarise(call, source, budget, intent), facts_of(source), handle=source.handle)


class FileArguments(Arguments):
    path: Text = argument("The file. Gzip is unpacked, and UTF-16 is decoded.", ...)
    language: Language | None = argument("The code's language.", hint="As ctx_execute")
    code: str | None = argument("Gets `FILE_PATH` and `FILE_CONTENT` (in Elixir, `file_path` and `file_content`).")
    intent: str = argument("Words that steer the digest towards matching lines.", "")
    timeout: Timeout = argument(f"Milliseconds until the process tree is ended. Default: {DEFAULT_TIMEOUT_MS:,}.")
    budget: Budget = budget_argument(_BUDGET_DOC)

    @model_validator(mode="after")
    def _language_with_code(self) -> Self:
        if self.code and not self.language:
            raise ValueError("give the language of the code.")
        return self


def execute_file(call: Call, args: FileArguments) -> Reply:
    workspace = call.workspace
    path = workspace.resolve(args.path)
    if path.is_dir():
        raise BadInput(f"{workspace.display(path)} is a folder. Give a file, or use ctx_index on the folder.")
    if args.code and args.language:
        is_binary = looks_binary(next(read_file(path), b""))
        order = Order(args.language, args.code, workspace.cwd, args.timeout or DEFAULT_TIMEOUT_MS, file=path)
        file_size = sum(map(len, read_file(path))) if path.suffix == ".gz" else path.stat().st_size
        run = await_run(call, Run(call, order))
        reply = _reply(call, run, args.budget or _default_budget(args.language), args.intent)
        # The call stands in for reading the file. Output that merely repeats it must not count twice.
        return reply if is_binary else replace(reply, processed=[max(file_size, *reply.processed)])
    reading = f"reading {workspace.display(path)}"
    intake = store_files(workspace.sources, [path], call.session, lambda _: call.report(reading), keep_binary=True)
    if intake.unreadable:
        raise intake.unreadable[0][1]
    with workspace.sources.write() as writer:
        if Exclusions(workspace.project.base).reason(path):
            writer.retire([intake.stored[0].id])
        else:
            writer.label(workspace.display(path), intake.stored)
    return about(summarise(call, intake.stored[0], args.budget or DEFAULT_BUDGET, args.intent), *intake.stored)


EXECUTE = Tool(
    "ctx_execute",
    "Run a command or code in the project. Small output returns whole; large output is stored, and you get its "
    "errors, ending and a handle. Use for tests, builds, logs and anything long. No need for head, tail or grep.",
    ExecuteArguments,
    execute,
    "destroys",
    open_world=True,
)
EXECUTE_FILE = Tool(
    "ctx_execute_file",
    "Digest a large log or data file without reading it, or run code that gets FILE_PATH and FILE_CONTENT and "
    "prints the answer.",
    FileArguments,
    execute_file,
    "destroys",
    open_world=True,
)
