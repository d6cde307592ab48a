"""Finding a mechanism that works here, by trying what it should forbid. Containers often switch them off."""

import os
import shutil
import socket
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ctxmode_sandbox.command import Command, Ending, KeepGoing, OnOutput, StartFailed
from ctxmode_sandbox.mechanisms import MECHANISMS
from ctxmode_sandbox.policy import Policy

WAIT_S = 20.0
# Shell built-ins only. Each word is printed if the deed succeeds.
_TRIALS = """
(echo x > inside/file) 2>/dev/null && echo wrote-inside
(read x < open) 2>/dev/null && echo read-open
(echo x > outside) 2>/dev/null && echo wrote-outside
(read x < secret) 2>/dev/null && echo read-hidden
[ -n "$1" ] && (: <> "/dev/tcp/127.0.0.1/$1") 2>/dev/null && echo connected
:
"""
_ALLOWED = ["wrote-inside", "read-open"]


class Runs(Protocol):
    """Anything that runs commands."""

    def run(self, command: Command, on_output: OnOutput, keep_going: KeepGoing) -> Ending: ...


@dataclass(frozen=True, slots=True)
class Verdict:
    """The mechanism that works here, and why each better one does not."""

    mechanism: str | None
    rejected: dict[str, str]
    """Why each better one is not used."""


def probe(runner: Runs, *, network: bool) -> Verdict:
    """Try each mechanism, best first, until one holds."""
    rejected: dict[str, str] = {}
    for name in MECHANISMS:
        try:
            problem = _try(runner, name, network)
        except (StartFailed, OSError) as error:
            problem = str(error)
        if not problem:
            return Verdict(name, rejected)
        rejected[name] = problem
    return Verdict(None, rejected)


def _try(runner: Runs, mechanism: str, network: bool) -> str:
    with tempfile.TemporaryDirectory(prefix="ctx-") as name, socket.socket() as listener:
        folder = Path(name).resolve()
        (folder / "inside").mkdir()
        for file in ("open", "secret"):
            (folder / file).write_text("x\n")
        port = ""
        if not network:  # Only bash has /dev/tcp. With another shell, that the filter loads is all that is shown.
            listener.bind(("127.0.0.1", 0))
            listener.listen()
            port = str(listener.getsockname()[1])
        shell = (not network and shutil.which("bash")) or "/bin/sh"
        policy = Policy([folder / "inside"], hidden=[folder / "secret"], network=network)
        command = Command(
            [shell, "-c", _TRIALS, "sh", port], str(folder), {"PATH": os.defpath}, policy=policy, mechanism=mechanism
        )
        output = bytearray()
        deadline = time.monotonic() + WAIT_S
        runner.run(command, lambda _, data: output.extend(data), lambda: time.monotonic() < deadline)
    said = output.decode(errors="replace").split()
    return "" if said == _ALLOWED else f"the trial gave: {' '.join(said)[:200] or 'nothing'}"
