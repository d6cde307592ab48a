"""A small process that runs commands one at a time, and leaves none of their descendants behind.

On Linux it is a subreaper, so a child that calls setsid or forks twice is still its descendant. Its standard input is
a socket to its owner. When that closes, even because the owner was killed, it ends the tree and exits.

It runs as a script under `python -I -S`, so it imports the standard library only.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

assert sys.platform != "win32"

HEADER_BYTES = 8
PR_SET_CHILD_SUBREAPER = 36
# Time for `cmd > >(tee log)` and the like to finish by themselves after the shell has gone.
LINGER_S = 0.2
TERM_WAIT_S = 1.0
KILL_WAIT_S = 3.0


class Tree:
    """A command's process and all that descend from it."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process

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
        deadline = time.monotonic() + seconds
        while self.reap():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True

    def end(self) -> int:
        """Ask every process to end, then make it. Returns how many there were."""
        members = self._members()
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

    def _members(self) -> list[int]:
        """Parents before children, so that no shell lives to run its next line."""
        table = _process_table()
        members = [os.getpid(), *(pid for pid, _, group in table if group == self.process.pid)]
        for member in members:
            members += [pid for pid, parent, _ in table if parent == member and pid not in members]
        return members[1:]


def _process_table() -> list[tuple[int, int, int]]:
    """Each process with its parent and its group."""
    rows = []
    if sys.platform == "linux":
        for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 (pathlib would slow the start)
            with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:  # noqa: PTH123
                fields = stat.read().rpartition(b")")[2].split()  # It may have just ended: then it needs no row.
                rows.append((int(name), int(fields[1]), int(fields[2])))
    else:
        with subprocess.Popen(["/bin/ps", "-axo", "pid=,ppid=,pgid="], stdout=subprocess.PIPE) as ps:
            listed = [[int(field) for field in line.split()] for line in ps.communicate()[0].splitlines()]
        rows = [(pid, parent, group) for pid, parent, group in listed if pid != ps.pid]
    return rows


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):  # Gone already, or setuid and beyond our reach.
            os.kill(pid, number)


def _receive(owner: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    header, outputs, _, _ = socket.recv_fds(owner, HEADER_BYTES, 2)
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
            )
    except (OSError, ValueError) as error:
        _send(owner, error=str(error))
        return True
    finally:
        for descriptor in outputs:
            os.close(descriptor)
    _send(owner, pid=process.pid)
    tree = Tree(process)
    dismissed = False
    while not dismissed and tree.reap() and process.returncode is None:
        ready = select.select([owner.fileno(), wakeup], [], [])[0]
        dismissed = owner.fileno() in ready or signal.SIGTERM in os.read(wakeup, 4096)
    ended = 0 if not dismissed and tree.gone_within(LINGER_S) else tree.end()
    fit = not dismissed and not tree.reap()
    status = -signal.SIGKILL if process.returncode is None else process.returncode
    _send(owner, status=status, strays=0 if dismissed else ended, fit=fit)
    return fit


def main() -> None:
    if sys.platform == "linux":
        import ctypes

        if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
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
