"""Relay between the host and a server that is started as a command."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from ctxmode.base.errors import BadInput
from ctxmode.base.programs import find_program
from ctxmode.server.proxy.reducer import Reducer

# How long a server has to end by itself once the host has gone, and again once it has been asked to.
END_WAIT_S = 3.0


def relay_to_command(command: Sequence[str]) -> NoReturn:
    """Run the server, and end when it does, with its status. Its stderr is ours."""
    program = find_program(command[0]) or command[0]  # On Windows, that finds npx.cmd.
    try:
        server = subprocess.Popen([program, *command[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise BadInput(f"Cannot start {command[0]}: {error.strerror}. Check the command after --.") from error
    assert server.stdout
    reducer = Reducer()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=_end, args=(server, 0), daemon=True).start())
    threading.Thread(target=_send_requests, args=(server, reducer), daemon=True).start()
    try:
        for line in server.stdout:
            sys.stdout.buffer.write(reducer.to_host(line))
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        _end(server, 0)  # The host has gone.
    _end(server, END_WAIT_S)
    status = server.wait()
    os._exit(128 - status if status < 0 else status)  # The other thread may be waiting for the host.


def _send_requests(server: "subprocess.Popen[bytes]", reducer: Reducer) -> None:
    assert server.stdin
    with suppress(BrokenPipeError), server.stdin:  # If the server has ended, the main thread tells how.
        for line in sys.stdin.buffer:
            reducer.from_host(line)
            server.stdin.write(line)
            server.stdin.flush()
    _end(server, END_WAIT_S)


def _end(server: "subprocess.Popen[bytes]", wait_s: float) -> None:
    """Give the server some time to end, then ask it to, and then kill it."""
    for seconds, step in ((wait_s, server.terminate), (END_WAIT_S, server.kill)):
        try:
            server.wait(seconds)
        except subprocess.TimeoutExpired:
            step()
