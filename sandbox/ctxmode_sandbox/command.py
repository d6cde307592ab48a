"""What every operating system's runner takes and gives."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ctxmode_sandbox.policy import Policy

STDOUT = 1
STDERR = 2
READ_BYTES = 1 << 16
TICK_S = 0.05
MEMORY, PROCESSES = "memory", "processes"

OnOutput = Callable[[int, bytes], None]
"""Receives STDOUT or STDERR, and the bytes that arrived there."""
KeepGoing = Callable[[], bool]
"""Asked after each read and at least every TICK_S. False ends the process tree."""


@dataclass(frozen=True, slots=True)
class Limits:
    """The limits of a whole process tree. Memory is what is in use, not what is reserved. 0 is no limit."""

    memory_bytes: int = 0
    processes: int = 0


@dataclass(frozen=True, slots=True)
class Command:
    """One program to run, and how to confine it."""

    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    stdin_path: str = os.devnull
    limits: Limits = Limits()
    policy: Policy | None = None
    mechanism: str | None = None
    """One that a probe has shown to work. Without one, the policy is not enforced."""


@dataclass(frozen=True, slots=True)
class Ending:
    """How a command ended."""

    status: int
    """The exit code, or minus the number of the signal that ended the process."""
    strays: int = 0
    """Processes that outlived the command and were ended."""
    exceeded: str = ""
    """MEMORY or PROCESSES, if that limit ended the tree."""


class StartFailed(Exception):
    """The command never ran."""
