"""Windows: pipes cannot be polled, so a thread reads each one, and taskkill ends the tree."""

import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO

from ctxmode_sandbox.command import (
    READ_BYTES,
    STDERR,
    STDOUT,
    TICK_S,
    Command,
    Ending,
    KeepGoing,
    OnOutput,
    StartFailed,
)

assert sys.platform == "win32"

QUEUED_READS = 16
# A child that outlives the command keeps the pipes open. Its output is awaited this long.
LINGER_S = 1.0

Arrivals = queue.Queue[tuple[int, bytes]]


class Runner:
    """Runs commands, from any number of threads."""

    def run(self, command: Command, on_output: OnOutput, keep_going: KeepGoing) -> Ending:
        try:
            with Path(command.stdin_path).open("rb") as stdin:
                process = subprocess.Popen(
                    command.argv,
                    cwd=command.cwd,
                    env=command.env,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    creationflags=subprocess.CREATE_NO_WINDOW,
                )
        except (OSError, ValueError) as error:
            raise StartFailed(str(error)) from error
        arrivals: Arrivals = queue.Queue(QUEUED_READS)
        for stream, pipe in ((STDOUT, process.stdout), (STDERR, process.stderr)):
            threading.Thread(target=_read, args=(stream, pipe, arrivals), daemon=True).start()
        try:
            _pump(process, arrivals, on_output, keep_going)
        finally:
            _end(process)
        return Ending(process.wait())

    def close(self) -> None:
        """Nothing is kept between runs."""


def _read(stream: int, pipe: IO[bytes], arrivals: Arrivals) -> None:
    with pipe:
        while data := os.read(pipe.fileno(), READ_BYTES):
            arrivals.put((stream, data))
    arrivals.put((stream, b""))


def _pump(process: "subprocess.Popen[bytes]", arrivals: Arrivals, on_output: OnOutput, keep_going: KeepGoing) -> None:
    open_pipes = 2
    last_alive = time.monotonic()
    while process.poll() is None or (open_pipes and time.monotonic() < last_alive + LINGER_S):
        if process.poll() is None:
            last_alive = time.monotonic()
            if not keep_going():
                _end(process)
        try:
            stream, data = arrivals.get(timeout=TICK_S)
        except queue.Empty:
            continue
        if data:
            on_output(stream, data)
        else:
            open_pipes -= 1


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        process.kill()
