"""Linux, without namespaces: Landlock for files and signals, and seccomp for the network."""

import ctypes
import errno
import os
import platform
import stat
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxmode_sandbox.command import StartFailed
from ctxmode_sandbox.policy import Launch, Policy, accelerators, is_under

assert sys.platform == "linux"

# From linux/landlock.h. The system calls have the same numbers on every architecture.
CREATE_RULESET, ADD_RULE = 444, 445
ASK_VERSION = PATH_BENEATH = 1
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
MAKE_CHAR, MAKE_BLOCK, TRUNCATE = 1 << 6, 1 << 11, 1 << 14
HANDLED = (1 << 15) - 1
SCOPE_SIGNAL, SCOPES_SINCE = 2, 6
# Before version 2 no file can move between folders, and before 3 any file can be truncated.
OLDEST_VERSION = 3

READ = EXECUTE | READ_FILE | READ_DIR
WRITE = HANDLED & ~(READ | MAKE_CHAR | MAKE_BLOCK)
FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE
DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")

# AUDIT_ARCH and the number of socket(2), from linux/audit.h and each architecture's table.
ARCHITECTURES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198), "riscv64": (0xC00000F3, 198)}
IO_URING_SETUP = 425
X32_CALLS = 0x40000000

_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def launch(policy: Policy, cwd: str) -> Iterator[Launch]:
    """Prepare a ruleset and a filter that hold a command to the policy."""
    version = _syscall(CREATE_RULESET, None, 0, ASK_VERSION)
    if version < OLDEST_VERSION:
        raise StartFailed("it needs Linux 6.2 or later")
    attributes = (
        struct.pack("=QQQ", HANDLED, 0, SCOPE_SIGNAL) if version >= SCOPES_SINCE else struct.pack("=Q", HANDLED)
    )
    ruleset = _syscall(CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, access in _rules(policy):
            _allow(ruleset, path, access)
        yield Launch(ruleset=ruleset, seccomp=b"" if policy.network else _no_sockets())
    finally:
        os.close(ruleset)


def _rules(policy: Policy) -> Iterator[tuple[Path | str, int]]:
    hidden = [*policy.hidden, *(path for path in policy.hidden_if_free if not is_under(path, policy.writable))]
    hidden = [path for path in hidden if path.exists()]
    readable = [Path("/")] if policy.readable is None else [*policy.readable, *policy.writable, Path("/proc")]
    for top in readable:
        yield top, READ_DIR
        for path in _around(top, hidden):
            yield path, READ
    for top in (*policy.writable, *policy.temporary):  # Nothing in a folder that is granted can be spared.
        if not is_under(top, hidden):
            yield top, WRITE
    for device in (*(f"/dev/{name}" for name in DEVICES), *(accelerators() if policy.readable is None else ())):
        yield device, READ | WRITE


def _around(top: Path, hidden: Sequence[Path]) -> Iterator[Path | str]:
    """Yield what must be granted so that all but the hidden paths is. Landlock can only grant, never deny."""
    if is_under(top, hidden):
        return
    inside = [path for path in hidden if top in path.parents]
    if not inside:
        yield top
        return
    on_the_way = {path.relative_to(top).parts[0] for path in inside}
    with suppress(OSError), os.scandir(top) as entries:  # What we cannot list, we cannot grant.
        yield from (entry.path for entry in entries if entry.name not in on_the_way and not entry.is_symlink())
    for name in on_the_way:
        yield from _around(top / name, inside)


def _allow(ruleset: int, path: Path | str, access: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH | os.O_CLOEXEC)
    except OSError:
        return  # It is not there, or not ours to reach: nothing to grant.
    try:
        access &= HANDLED if stat.S_ISDIR(os.fstat(descriptor).st_mode) else FOR_FILES
        if access:
            _syscall(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
    finally:
        os.close(descriptor)


def _syscall(number: int, *arguments: int | bytes | None) -> int:
    result: int = _libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments)))
    if result < 0:
        raise StartFailed(f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def _no_sockets() -> bytes:
    """Return a BPF program that refuses socket(2) and io_uring, which can make sockets too, but not socketpair(2)."""
    if platform.machine() not in ARCHITECTURES:
        raise StartFailed(f"there is no seccomp filter for {platform.machine()}")
    architecture, socket_call = ARCHITECTURES[platform.machine()]
    load, jump_equal, jump_at_least, give = 0x20, 0x15, 0x35, 0x06
    program = [
        (load, 0, 0, 4),
        (jump_equal, 0, 5, architecture),
        (load, 0, 0, 0),
        (jump_at_least, 3, 0, X32_CALLS),
        (jump_equal, 2, 0, socket_call),
        (jump_equal, 1, 0, IO_URING_SETUP),
        (give, 0, 0, 0x7FFF0000),
        (give, 0, 0, 0x00050000 | errno.ENETUNREACH),
    ]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)
