"""`ctx hook HOST EVENT`. Whatever goes wrong, the host carries on: the status is 0, and the fault goes to a log."""

import json
import sys

from ctxmode.hooks.idle import is_idle

# The host waits for its hook, so a hook waits only this long for another process.
LOCK_WAIT_S = 2.0


def run(arguments: list[str]) -> None:
    host, event = [*arguments, "", ""][:2]
    try:
        data = sys.stdin.buffer.read()
        if not _is_idle(data):
            _run(host, event, data)
    except Exception as error:  # noqa: BLE001
        _report(f"{host} {event}", error)


def _is_idle(data: bytes) -> bool:
    try:
        return is_idle(json.loads(data))
    except (ValueError, RecursionError):
        return False  # The long way names the fault.


def _run(host: str, name: str, data: bytes) -> None:
    from pathlib import Path

    from ctxmode.base.project import find_project
    from ctxmode.hooks.events import count, respond
    from ctxmode.hosts.payloads import parse
    from ctxmode.hosts.replies import render
    from ctxmode.hosts.trace import note_fired
    from ctxmode.pipeline.stores import Stores

    event = parse(host, name, data)
    project = find_project(Path(event.workspace) if event.workspace else None)
    note_fired(project, event.host)
    with Stores(project, LOCK_WAIT_S) as stores:
        response = respond(stores, event)
        if reply := render(event, response):
            print(json.dumps(reply), flush=True)
            count(stores, event, response)


def _report(where: str, error: Exception) -> None:
    from ctxmode.base.errors import CtxError
    from ctxmode.hosts.trace import note_fault
    from ctxmode.privacy.mask import masked

    cause = str(error) if isinstance(error, CtxError) else f"{type(error).__name__}: {error}"
    fault = masked(f"{where}: {cause}", {})[:600]
    try:
        note_fault(fault)
    except OSError as problem:
        print(f"ctxmode: {fault} (not logged: {problem})", file=sys.stderr)
