"""Calling a tool from the terminal: its progress bar, its output and its exit status."""

import json
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import typer

from ctxmode.base.errors import CtxError
from ctxmode.base.project import chat_from_environment, find_project
from ctxmode.session.call import Call
from ctxmode.session.counting import record
from ctxmode.session.reply import Reply
from ctxmode.session.session import Workspace
from ctxmode.text.decode import printable
from ctxmode.tools.catalog import invoke
from ctxmode.tools.purge import PURGE
from ctxmode.tools.tool import Tool

SESSION = "cli"
BAR_AFTER_S = 0.4
INTERRUPTED_EXIT_CODE = 130

# Stored text is not ours, and must not be able to drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES = (
    (re.compile(r"^[rpfme]\d+\b", re.M), "1;36"),
    (re.compile(r"^ok(?=   )", re.M), "32"),
    (re.compile(r"^FAIL(?= )", re.M), "1;31"),
    (re.compile(r"^note(?= )", re.M), "33"),
)


@contextmanager
def workspace(as_json: bool = False) -> Iterator[Workspace]:
    try:
        with Workspace(find_project(), SESSION, terminal_cwd=Path.cwd()) as opened:
            yield opened
    except CtxError as error:
        fail(str(error), as_json)


def fail(message: str, as_json: bool = False) -> NoReturn:
    _show(Reply(printable(message), is_error=True), as_json)
    raise typer.Exit(1)


def say(text: str, data: Mapping[str, Any], as_json: bool) -> None:
    _show(Reply(printable(text), data), as_json)


def perform(tool: Tool[Any], arguments: Mapping[str, Any], as_json: bool) -> Reply:
    """Call the tool and print its reply. Exits with 1 if the call could not be carried out."""
    with workspace(as_json) as opened:
        if tool.name != "ctx_doctor":
            for problem in opened.settings.problems:
                print(problem, file=sys.stderr)
        call = Call(opened, chat=chat_from_environment() if tool.name == "ctx_stats" else None)
        reply = _attend(call, tool, arguments)
        call.chat = None
        record(call, tool.name, reply, _show(reply, as_json), arguments=arguments)
        opened.tidy(sum(reply.processed))
    if reply.is_error:
        raise typer.Exit(INTERRUPTED_EXIT_CODE if call.cancelled.is_set() else 1)
    return reply


def ask_before_purge(arguments: Mapping[str, Any]) -> bool:
    with workspace() as opened:
        preview = invoke(Call(opened), PURGE, arguments)
    if "would_remove" not in preview.data:
        fail(preview.text)
    return typer.confirm(f"Delete {preview.data['would_remove']}, for good?", abort=True)


def _attend(call: Call, tool: Tool[Any], arguments: Mapping[str, Any]) -> Reply:
    """The tool works in a thread, so that this one can draw progress and turn Ctrl-C into a cancellation."""

    def cancel(number: int, _: object) -> None:
        if call.cancelled.is_set():
            os._exit(128 + number)  # Asked twice: it is stuck in a read.
        call.cancelled.set()

    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, cancel) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(invoke, call, tool, arguments)
            while not wait([result], BAR_AFTER_S).done:
                if sys.stderr.isatty():
                    _draw_progress(call, result)
            return result.result()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _draw_progress(call: Call, result: Future[Reply]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(call.progress.message, total=None)
        while not wait([result], 0.1).done:
            progress = call.progress
            bar.update(task, description=progress.message, completed=progress.done, total=progress.total)


def _show(reply: Reply, as_json: bool) -> str:
    """Print the reply. Returns the text that was printed, less colour and the last newline."""
    stream = sys.stderr if reply.is_error and not as_json else sys.stdout
    text = shown = reply.text
    if as_json:
        text = shown = json.dumps({**reply.data, "error" if reply.is_error else "text": reply.text})
    elif stream.isatty():
        shown = _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
        if not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            for pattern, style in _STYLES:
                shown = pattern.sub(f"\x1b[{style}m\\g<0>\x1b[0m", shown)
    stream.flush()
    stream.buffer.write(shown.encode() + b"\n")  # Always UTF-8, whatever the locale.
    stream.buffer.flush()
    return text
