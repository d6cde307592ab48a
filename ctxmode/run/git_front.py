"""Put the sandbox's own `git` before the real one for a run, and answer what it asks."""

import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxmode.base.errors import Refused
from ctxmode.run.denials import Stamps, stamps
from ctxmode.run.git_settings import take_over
from ctxmode.sources.git import ask_git, with_git_settings
from ctxmode.text.decode import printable
from ctxmode.text.measure import one_line
from ctxmode_sandbox import Command, Policy, git, is_under

MAX_MESSAGE_BYTES = 1_000_000
# These change no file that the sandbox keeps from them, so they need not wait for Python.
_STRAIGHT_THROUGH = "status|diff|log|show|commit|grep|blame|rev-parse|rev-list|ls-files|cat-file|describe|--version"
_UNTRACKED = ("--others", "--exclude-standard")
_LISTINGS = (["--cached"], _UNTRACKED, [*_UNTRACKED, "--ignored", "--directory"])
_START = """import sys
sys.path.insert(0, sys.argv[1])
from git.front import main
sys.exit(main(sys.argv[2], sys.argv[3:]))"""


def install(folder: Path) -> None:
    """Copy the front's code into a folder that confined code can read. ctxmode itself may lie in a hidden one."""
    shutil.copytree(Path(git.__file__).parent, folder / "git", dirs_exist_ok=True)


class GitFront:
    """The front of one run."""

    def __init__(self, program: str, folder: Path) -> None:
        self._program, self._folder = program, folder
        self._policy = Policy([])
        self._at_start: Stamps = {}
        self.notices: list[str] = []
        """Why each command that it stopped was stopped."""
        self.saved: Stamps = {}
        """The configuration files as it has left them."""

    def set_up(self, command: Command, repository: Path, installed: Path) -> Command:
        """Return the command with the front on its PATH, and with hidden files looking unchanged to git."""
        assert command.policy
        policy, variables = command.policy, dict(command.env)
        # Landlock leaves alone what a host's rule denies inside the project.
        is_landlock = "Landlock" in (command.mechanism or "")
        hidden = [path for path in (*policy.hidden, *(() if is_landlock else policy.hidden_if_free)) if path.exists()]
        inside = [path for path in hidden if path.is_relative_to(repository)]
        tracked, untracked, ignored = (self._listed(repository, inside, *options) for options in _LISTINGS)
        if tracked:
            self._settle_index(repository, tracked)
            policy = replace(
                policy, mirrored=[path for path in inside if any(file.is_relative_to(path) for file in tracked)]
            )
        if tracked and command.mechanism == "bubblewrap":
            # A stand-in has a file's size and time, but not its inode.
            variables = with_git_settings(variables, {"core.checkStat": "minimal", "core.trustctime": "false"})
        terms = {
            "git": self._program,
            "hidden": hidden,
            "protected": [path for path in policy.read_only if path.exists()],
            "untracked": untracked,
            "ignored": ignored,
            "unreadable_when_new": [folder for path in inside for folder in path.parents] if is_landlock else [],
            **{name: getattr(policy, name) for name in ("writable", "temporary", "spared")},
        }
        self._folder.mkdir()
        (self._folder / "terms").write_text(json.dumps(terms, default=str))
        self._write_script(installed)
        variables["PATH"] = os.pathsep.join([str(self._folder / "bin"), variables["PATH"]])
        self._policy, self._at_start = policy, stamps(path for path in policy.read_only if path.name == "config")
        return replace(command, env=variables, policy=policy)

    def serve(self) -> None:
        """Take the messages that wait. Confined code can write anything there, so none is trusted."""
        for file in self._folder.glob("*.message"):
            outcome = ".refused"
            try:
                self._carry_out(_taken(file))
                outcome = ".done"
            except Refused as refusal:
                self.notices.append(f"sandbox: {one_line(printable(str(refusal)), 500)}")
            except (OSError, ValueError, KeyError, TypeError) as error:
                self.notices.append(
                    f"sandbox: git's configuration was not changed: {one_line(printable(str(error)), 200)}"
                )
            with suppress(OSError):  # The code has removed its own folder.
                file.with_suffix(outcome).mkdir()

    def _carry_out(self, message: dict[str, str]) -> None:
        if "refused" in message:
            raise Refused(message["refused"])
        file = Path(message["file"])
        if file.name != "config" or file not in self._policy.read_only or not is_under(file, self._policy.writable):
            raise Refused(f"{file} is not the configuration of this project's repository.")
        # Under Landlock code can change the file itself, and that must still be reported.
        is_as_it_was = stamps([file]).items() <= (self._at_start | self.saved).items()
        take_over(self._program, file, os.fsencode(message["before"]), os.fsencode(message["after"]), self._policy)
        self.saved |= stamps([file]) if is_as_it_was else {}

    def _write_script(self, installed: Path) -> None:
        start = [os.path.realpath(sys.executable), "-I", "-S", "-c", _START, str(installed), str(self._folder)]
        lines = ["#!/bin/sh", f'case $1 in {_STRAIGHT_THROUGH}) exec {shlex.quote(self._program)} "$@";; esac']
        script = self._folder / "bin" / "git"
        script.parent.mkdir()
        script.write_bytes(os.fsencode("\n".join([*lines, f'exec {shlex.join(start)} "$@"', ""])))
        script.chmod(0o700)

    @staticmethod
    def _listed(repository: Path, hidden: Sequence[Path], *options: str) -> list[Path]:
        if not hidden:
            return []
        return [
            repository / name for name in ask_git(repository, "ls-files", "-z", *options, "--", *map(str, hidden)) or ()
        ]

    @staticmethod
    def _settle_index(repository: Path, tracked: Sequence[Path]) -> None:
        """Bring the index's record of these files up to date, so that confined git need not read them to be sure."""
        index = repository / "".join(ask_git(repository, "rev-parse", "--git-path", "index") or []).rstrip("\n")
        latest_s = max((int(file.lstat().st_mtime) for file in tracked if os.path.lexists(file)), default=0)
        # Git distrusts the record of a file that changed in the same second as the index.
        is_doubted = index.is_file() and int(index.stat().st_mtime) <= latest_s < time.time() + 1
        if is_doubted:
            time.sleep(max(latest_s + 1.01 - time.time(), 0))
        differing = ask_git(repository, "diff-files", "-z", "--name-only", "--ignore-submodules") or ()
        if is_doubted or not {repository / name for name in differing}.isdisjoint(tracked):
            ask_git(
                repository,
                "update-index",
                "-q",
                "--ignore-submodules",
                "--refresh",
                *["--force-write-index"] * is_doubted,
            )


def _taken(file: Path) -> dict[str, str]:
    """Read a message and remove it. It must not be a link to a hidden file, or a pipe that never ends."""
    if sys.platform == "win32":  # Nothing is confined there, so there is no front.
        raise NotImplementedError
    try:
        with open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:  # noqa: PTH123
            return dict(json.loads(opened.read(MAX_MESSAGE_BYTES)))
    finally:
        file.rename(file.with_suffix(".taken"))
