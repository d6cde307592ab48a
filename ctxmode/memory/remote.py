"""The remote that a repository is known by, on any machine."""

import subprocess
from pathlib import Path

from ctxmode.memory.remotes import normalised

TIMEOUT_S = 10.0


def remote_of(repository: Path) -> str:
    """Return the normalised address of the remote `origin`, or else of the first. Empty if there is none."""
    try:
        listed = subprocess.run(
            ["git", "remote", "-v"], cwd=repository, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""  # No git, so no remote.
    rows = [line.rpartition(" (fetch)")[0].split("\t") for line in listed.stdout.decode(errors="replace").split("\n")]
    urls = {row[0]: row[1] for row in rows if len(row) == 2}
    return normalised(urls.get("origin") or next(iter(urls.values()), ""))
