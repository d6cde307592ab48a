"""Runs one command under a policy, and ends every process that it started. Internal, and knows nothing of ctxmode."""

import sys

from ctxmode_sandbox.command import MEMORY, PROCESSES, STDERR, STDOUT, Command, Ending, Limits, StartFailed
from ctxmode_sandbox.policy import Policy, is_under
from ctxmode_sandbox.probe import Verdict, probe

if sys.platform == "win32":
    from ctxmode_sandbox.windows import Runner
else:
    from ctxmode_sandbox.posix import Runner

__all__ = [
    "MEMORY",
    "PROCESSES",
    "STDERR",
    "STDOUT",
    "Command",
    "Ending",
    "Limits",
    "Policy",
    "Runner",
    "StartFailed",
    "Verdict",
    "is_under",
    "probe",
]
