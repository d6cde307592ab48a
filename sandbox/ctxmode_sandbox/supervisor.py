"""A small process that runs commands one at a time, and leaves none of their descendants behind.

On Linux it is a subreaper, so a child that calls setsid or forks twice is still its descendant. Its standard input is
a socket to its owner. When that closes, even because the owner was killed, it ends the tree and exits.

It runs as a script under `python -I -S`, so it imports the standard library only.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

assert sys.platform != "win32"

HEADER_BYTES = 8
PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 22, 36, 38
SECCOMP_MODE_FILTER = 2
LANDLOCK_RESTRICT_SELF = 446
# Limits are watched, not set with setrlimit: the JVM, Go and Node reserve far more address space than they use.
WATCH_EVERY_S = 0.1 if sys.platform == "linux" else 1.0
# Time for `cmd > >(tee log)` and the like to finish by themselves after the shell has gone.
LINGER_S = 0.2
TERM_WAIT_S = 1.0
KILL_WAIT_S = 3.0


_libc = ctypes.CDLL(None, use_errno=True)


class Process(NamedTuple):
    """One row of the process table."""

    pid: int
    parent: int
    group: int
    resident_bytes: int


class Tree:
    """A command's process and all that descend from it."""

    def __init__(self, process: "subprocess.Popen[bytes]", wakeup: int) -> None:
        self.process = process
        self._wakeup = wakeup

    def reap(self) -> bool:
        """Collect the dead, and say whether anything lives on."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return sys.platform != "linux" and self._group_lives()
            if pid == 0:
                return True
            if pid == self.process.pid:
                self.process.returncode = os.waitstatus_to_exitcode(status)

    def gone_within(self, seconds: float) -> bool:
        """Return True if every process has ended within this time."""
        deadline = time.monotonic() + seconds
        while self.reap():
            if time.monotonic() > deadline:
                return False
            if select.select([self._wakeup], [], [], 0.005)[0]:
                os.read(self._wakeup, 4096)
        return True

    def exceeded(self, memory_bytes: int, processes: int) -> str:
        """Return the name of the limit that the tree is over, or an empty string."""
        members = self._members()
        if processes and len(members) > processes:
            return "processes"
        if memory_bytes and sum(member.resident_bytes for member in members) > memory_bytes:
            return "memory" if sum(map(_own_bytes, members)) > memory_bytes else ""
        return ""

    def end(self, *, gently: bool) -> int:
        """Ask every process to end, then make it. Returns how many there were."""
        members = self._members()
        if gently:
            _signal(members, signal.SIGTERM)
            self.gone_within(TERM_WAIT_S)
        deadline = time.monotonic() + KILL_WAIT_S
        while self.reap() and time.monotonic() < deadline:
            _signal(self._members(), signal.SIGKILL)
            self.gone_within(0.02)
        return len(members)

    def _group_lives(self) -> bool:
        try:
            os.killpg(self.process.pid, 0)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _members(self) -> list[Process]:
        """Return the tree's processes, parents first, so that no shell lives to run its next line."""
        children: dict[int, list[Process]] = {}
        table = _process_table()
        for process in table:
            children.setdefault(process.parent, []).append(process)
        members = children.pop(os.getpid(), []) + [p for p in table if p.group == self.process.pid and p.parent == 1]
        for member in members:
            members += children.pop(member.pid, ())
        return members


def _process_table() -> list[Process]:
    if sys.platform != "linux":
        with subprocess.Popen(["/bin/ps", "-axo", "pid=,ppid=,pgid=,rss="], stdout=subprocess.PIPE) as ps:
            listed = [[int(field) for field in line.split()] for line in ps.communicate()[0].splitlines()]
        return [
            Process(pid, parent, group, kilobytes * 1024) for pid, parent, group, kilobytes in listed if pid != ps.pid
        ]
    rows = []
    page_bytes = os.sysconf("SC_PAGE_SIZE")
    for name in _descendants() or filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (pathlib is slow to import)
        if fields := _proc(f"{name}/stat").rpartition(b")")[2].split():
            rows.append(Process(int(name), int(fields[1]), int(fields[2]), int(fields[21]) * page_bytes))
    return rows


def _descendants() -> list[str]:
    """Return the ids of this process's descendants.

    Where the kernel lists children, that is far cheaper than reading all.
    """
    pids = [str(os.getpid())]
    for pid in pids:
        with suppress(OSError):  # It has just ended.
            for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
                pids += _proc(f"{pid}/task/{thread}/children").decode().split()
    return pids[1:]


def _own_bytes(process: Process) -> int:
    """Return a process's memory without mapped files, and with memory that forks share counted once."""
    lines = _proc(f"{process.pid}/smaps_rollup").splitlines()
    own = [int(line.split()[1]) * 1024 for line in lines if line.startswith((b"Pss_Anon", b"Pss_Shmem"))]
    return sum(own) if own else process.resident_bytes


def _proc(name: str) -> bytes:
    with suppress(OSError), open(f"/proc/{name}", "rb") as file:  # noqa: PTH123
        return file.read()
    return b""  # The process has just ended.


def _signal(processes: list[Process], number: int) -> None:
    for process in processes:
        with suppress(ProcessLookupError, PermissionError):  # Gone already, or setuid and beyond our reach.
            os.kill(process.pid, number)


def _confine(ruleset: int, seccomp: bytes) -> None:
    """Confine the child between fork and exec, which is safe here because this process has one thread."""
    long = ctypes.c_long
    failed = _libc.prctl(PR_SET_NO_NEW_PRIVS, long(1), long(0), long(0), long(0))
    failed |= _libc.syscall(long(LANDLOCK_RESTRICT_SELF), long(ruleset), long(0))
    if seccomp:
        failed |= _libc.prctl(
            PR_SET_SECCOMP, long(SECCOMP_MODE_FILTER), ctypes.byref(_Filter(len(seccomp) // 8, seccomp))
        )
    if failed:
        raise OSError


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def _receive(owner: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    header, outputs, _, _ = socket.recv_fds(owner, HEADER_BYTES, 3)
    size = int.from_bytes(header, "big")
    body = b""
    while len(body) < size and (part := owner.recv(size - len(body))):
        body += part
    return (json.loads(body), outputs) if size and len(body) == size else None


def _send(owner: socket.socket, **message: object) -> None:
    with suppress(OSError):  # The owner has died. The next read sees that.
        owner.sendall(json.dumps(message).encode() + b"\n")


def _run(owner: socket.socket, wakeup: int, request: dict[str, Any], outputs: list[int]) -> bool:
    """Run one command. Returns whether this process is fit for another."""
    try:
        with open(request["stdin_path"], "rb") as stdin:  # noqa: PTH123
            process = subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=request["env"],
                stdin=stdin,
                stdout=outputs[0],
                stderr=outputs[1],
                start_new_session=True,
                preexec_fn=partial(_confine, outputs[2], bytes.fromhex(request["seccomp"])) if outputs[2:] else None,
            )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        _send(owner, error=str(error))
        return True
    finally:
        for descriptor in outputs:  # stdout, stderr and perhaps a Landlock ruleset
            os.close(descriptor)
    _send(owner, pid=process.pid)
    tree = Tree(process, wakeup)
    own = request["own_processes"]
    dismissed, exceeded = False, ""
    watch_at = time.monotonic() + WATCH_EVERY_S
    while not dismissed and not exceeded and tree.reap() and process.returncode is None:
        ready = select.select([owner.fileno(), wakeup], [], [], WATCH_EVERY_S)[0]
        dismissed = owner.fileno() in ready or (wakeup in ready and signal.SIGTERM in os.read(wakeup, 4096))
        if time.monotonic() >= watch_at:
            exceeded = tree.exceeded(request["memory_bytes"], request["processes"] and request["processes"] + 2 * own)
            watch_at = time.monotonic() + WATCH_EVERY_S
    strays = 0
    if dismissed or exceeded:
        tree.end(gently=not exceeded)
    elif not tree.gone_within(LINGER_S):
        strays = max(tree.end(gently=True) - own, 0)
    fit = not dismissed and not tree.reap()
    status = -signal.SIGKILL if process.returncode is None else process.returncode
    _send(owner, status=status, strays=strays, exceeded=exceeded, fit=fit)
    return fit


def main() -> None:
    """Run the owner's commands until it goes away."""
    if sys.platform == "linux" and _libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("ctxmode: this kernel refused PR_SET_CHILD_SUBREAPER, so child processes cannot be tracked")
    wakeup, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    with socket.socket(fileno=0) as owner:
        while True:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            received = _receive(owner)
            signal.signal(signal.SIGTERM, lambda *_: None)  # Seen through `wakeup`, so that the tree is ended first.
            if not received or not _run(owner, wakeup, *received):
                return


if __name__ == "__main__":
    main()
