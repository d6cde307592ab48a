"""Linux, first choice: a view of the file system in which only what is granted can be written."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxmode_sandbox.command import StartFailed
from ctxmode_sandbox.policy import Launch, Policy, accelerators, is_under

assert sys.platform != "win32"

# In a container root often works on files that are another user's. No capability here can undo a mount.
ROOT_KEEPS = ("CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_CHOWN")


@contextmanager
def launch(policy: Policy, cwd: str) -> Iterator[Launch]:
    """Prepare the bwrap command that holds a command to the policy."""
    program = shutil.which("bwrap")
    if not program:
        raise StartFailed("bwrap is not installed")
    if is_under(Path(program).resolve(), policy.writable):
        raise StartFailed(f"{program} lies where confined code could replace it")
    options = ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    if not policy.network:
        options.append("--unshare-net")
    if os.geteuid() == 0:
        options += [word for capability in ROOT_KEEPS for word in ("--cap-add", capability)]
    yield Launch([program, *options, *map(str, _mounts(policy)), "--chdir", cwd, "--"], own_processes=1)


def _mounts(policy: Policy) -> Iterator[str | Path]:
    """Yield the mount options.

    A later mount covers an earlier one, so the order is: readable, writable, read-only, hidden.
    """
    for path in [Path("/")] if policy.readable is None else sorted(policy.readable):
        yield from ("--ro-bind-try", path, path)
    yield from ("--dev", "/dev", "--proc", "/proc")
    # Root may write the kernel's settings without any capability.
    yield from ("--ro-bind-try", "/proc/sys", "/proc/sys")
    for device in accelerators() if policy.readable is None else ():
        yield from ("--dev-bind-try", device, device)
    guarded = [path for path in policy.read_only if is_under(path, policy.writable) and path.exists()]
    hidden = [path for path in (*policy.hidden, *policy.hidden_if_free) if path.exists()]
    # A mount point cannot be renamed, so nobody can move a guarded file's folder aside and make a new one.
    pinned = {folder for path in (*guarded, *hidden) for folder in path.parents if is_under(folder, policy.writable)}
    for path in sorted({*policy.writable, *pinned}):
        yield from ("--bind-try", path, path)
    for path in guarded:
        yield from ("--ro-bind-try", path, path)
    for path in hidden:
        is_visible = policy.readable is None or is_under(path, [*policy.readable, *policy.writable])
        if is_visible and not is_under(path.parent, hidden):
            yield from ("--tmpfs", path, "--remount-ro", path) if path.is_dir() else ("--ro-bind", os.devnull, path)
    if policy.readable is not None:
        yield from ("--remount-ro", "/")
