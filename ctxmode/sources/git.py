"""Ask git which files belong to a folder. Only git knows all of its rules, and which ignored files are tracked."""

import logging
import os
import subprocess
from pathlib import Path

log = logging.getLogger(__name__)

TIME_LIMIT_S = 60


def listed_by_git(folder: Path) -> list[str] | None:
    """Return the files below a folder that are tracked or not ignored, or None if git cannot tell.

    The names are relative, with forward slashes. A submodule or another repository inside is one name.
    """
    return _ls_files(folder, "--cached", "--others")


def ignored_by_git(folder: Path) -> list[str] | None:
    """Return the files and whole folders below a folder that git ignores, or None if git cannot tell."""
    names = _ls_files(folder, "--others", "--ignored", "--directory")
    return None if names is None or "./" in names else [name.removesuffix("/") for name in names]


def ask_git(folder: Path, *arguments: str, wait_s: float = TIME_LIMIT_S) -> list[str] | None:
    """Return what a git command that changes nothing prints, split at each NUL. None if it fails."""
    # A repository's configuration may name a program as its monitor, and this runs outside the sandbox.
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=wait_s
        )
    except (OSError, subprocess.SubprocessError) as error:
        log.debug("git cannot answer in %s: %s", folder, error)
        return None
    return [entry for entry in os.fsdecode(done.stdout).split("\0") if entry]


def _ls_files(folder: Path, *options: str) -> list[str] | None:
    return ask_git(folder, "ls-files", "-z", "--exclude-standard", *options)
