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


def _ls_files(folder: Path, *options: str) -> list[str] | None:
    # A repository's configuration may name a program as its monitor, and this runs outside the sandbox.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--exclude-standard", *options]
    try:
        done = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=TIME_LIMIT_S
        )
    except (OSError, subprocess.SubprocessError) as error:
        log.debug("git lists no files in %s: %s", folder, error)
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]
