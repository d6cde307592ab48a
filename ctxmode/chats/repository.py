"""Check what a chat did against its repository as that is now."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ctxmode.base.project import linked_git_folder
from ctxmode.memory.items import Item

PENDING, COMMITTED, STASHED, UNDONE, UNKNOWN = "not committed", "committed", "stashed", "undone", ""
"""What can have become of an edit."""
# The host is waiting. A brief that is not checked is better than none.
GIT_WAIT_S = 2.0
MAX_FILES_CHECKED = 100


def branch_of(top: Path) -> str:
    """Return the branch that is checked out, or an empty string. It is asked often, so it starts no process."""
    with suppress(OSError, ValueError):  # No repository.
        folder = top / ".git" if (top / ".git").is_dir() else linked_git_folder(top)
        name = (folder / "HEAD").read_text("utf-8").strip().partition("ref: refs/heads/")[2]
        return "" if name == ".invalid" else name  # A repository in the reftable format keeps it elsewhere.
    return ""


def head_of(top: Path) -> str:
    """Return the commit that is checked out, or an empty string."""
    return "".join(_git(top, "rev-parse", "--verify", "--quiet", "HEAD") or []).strip()


def fates(top: Path, checkout: str, edits: Sequence[Item]) -> dict[str, str]:
    """Return what has become of each edited file, the latest first. `edits` come oldest first."""
    found = dict.fromkeys((edit.text for edit in reversed(edits)), UNKNOWN)
    names = [name for name in found if not Path(name).is_absolute()][:MAX_FILES_CHECKED]
    start = next((edit for edit in edits if edit.data.get("head")), None)
    if not names or (start and start.data.get("checkout") != checkout):  # Another worktree has its own files.
        return found
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--ignore-submodules")
    status = _git(top, "status", *options, "--", *names)
    if status is None:
        return found
    differing = {entry[3:]: UNKNOWN if entry.startswith("!!") else PENDING for entry in status}
    found |= {name: differing[name] for name in names if name in differing}
    if start:
        earlier = {edit.text for edit in edits if edit.id < start.id}
        # What lies in a submodule or in another repository is not this one's to judge.
        settled = [name for name in names if name not in {*differing, *earlier} and not _is_nested(top, name)]
        found |= _fates_of_settled(top, settled, start.data["head"], edits[-1].data.get("branch", ""))
    return found


def _fates_of_settled(top: Path, names: list[str], start: str, branch: str) -> dict[str, str]:
    """Judge files that have no pending change, by whether they differ from the commit at which the edits began."""
    if not names:
        return {}
    compare = ("diff-tree", "-r", "-z", "--name-only", "--end-of-options", start)
    changed = _git(top, *compare, f"refs/heads/{branch}", "--", *names) if branch else None
    if changed is None:  # The branch is gone, most likely merged.
        changed = _git(top, *compare, "HEAD", "--", *names)
    if changed is None:
        return {}
    found = {name: COMMITTED if name in changed else UNDONE for name in names}
    if UNDONE in found.values():
        stashed = _git(top, "stash", "show", "-z", "--name-only", "--include-untracked") or []
        found |= {name: STASHED for name in stashed if found.get(name) == UNDONE}
    return found


def _is_nested(top: Path, name: str) -> bool:
    return any((top / folder / ".git").exists() for folder in Path(name).parents[:-1])


def _git(top: Path, *arguments: str) -> list[str] | None:
    if not (top / ".git").exists():
        return None
    from ctxmode.sources.git import ask_git

    return ask_git(top, *arguments, wait_s=GIT_WAIT_S)
