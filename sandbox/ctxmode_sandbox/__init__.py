"""Runs one command and ends every process that it started. Internal to the ctxmode wheel, and knows nothing of it."""

import sys

from ctxmode_sandbox.command import STDERR, STDOUT, Command, Ending, StartFailed

if sys.platform == "win32":
    from ctxmode_sandbox.windows import Runner
else:
    from ctxmode_sandbox.posix import Runner

__all__ = ["STDERR", "STDOUT", "Command", "Ending", "Runner", "StartFailed"]
