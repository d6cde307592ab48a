"""The ways to confine a command on this system, best first."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager

from ctxmode_sandbox.policy import Launch, Policy

MECHANISMS: dict[str, Callable[[Policy, str], AbstractContextManager[Launch]]] = {}

if sys.platform == "linux":
    from ctxmode_sandbox import bubblewrap, landlock

    MECHANISMS = {"bubblewrap": bubblewrap.launch, "Landlock with seccomp": landlock.launch}
elif sys.platform == "darwin":
    from ctxmode_sandbox import seatbelt

    MECHANISMS = {"Seatbelt": seatbelt.launch}
