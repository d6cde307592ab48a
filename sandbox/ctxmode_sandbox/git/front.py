"""The `git` that confined code finds first. It refuses what could only be half done, and else becomes the real one."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from .command import GitCommand
from .settings_copy import may_save_settings, run_on_copy
from .touched import PREDICTIONS, touched, untracked_among

REFUSED = 128
"""The status with which git itself gives up."""
ANSWER_WAIT_S = 30
NAMES_SHOWN = 3
_KNOWN = (*PREDICTIONS, "add", "branch", "remote", "config", "push", "fetch")


def main(folder: str, words: list[str]) -> int:
    """Run one git command. `folder` holds the terms of this run, and takes messages for the sandbox's owner."""
    terms = json.loads(Path(folder, "terms").read_bytes())
    git = GitCommand(terms["git"], words)
    if git.name not in _KNOWN:
        git.expand_alias()
    found = (
        git.ask("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        if git.name in _KNOWN
        else []
    )
    if len(found) == 2:
        top, common = (Path(path).resolve() for path in found)
        if reason := _obstacle(git, top, terms):
            _tell(folder, {"refused": f"git {git.name} was not run, and nothing was changed: {reason}"})
            return REFUSED
        if str(common / "config") in terms["protected"] and may_save_settings(git):
            status, before, after = run_on_copy(git, common)
            change = {"file": str(common / "config"), "before": os.fsdecode(before), "after": os.fsdecode(after)}
            return status if after == before or _tell(folder, change) else REFUSED
    return os.execv(git.program, [git.program, *words])


def _obstacle(git: GitCommand, top: Path, terms: dict[str, Any]) -> str:
    """Say which files the command needs and cannot have, and what to do. Empty if there are none."""
    hidden, protected = ([Path(path) for path in terms[kind]] for kind in ("hidden", "protected"))
    unlisted = [[os.path.relpath(path, top) for path in terms[kind]] for kind in ("untracked", "ignored")]
    kinds = dict.fromkeys(untracked_among(git, *unlisted), "hidden")
    is_free = _is_writable(top, terms) and not any(
        top in path.parents and ".git" not in path.relative_to(top).parts for path in hidden + protected
    )
    for name in touched(git) if not is_free or git.name in ("worktree", "mv") else ():
        path = Path(os.path.normpath(top / name))
        if _overlaps(path, hidden):
            kinds[name] = "hidden"
        elif _overlaps(path, protected):
            kinds[name] = "protected"
        elif not _is_writable(path, terms):
            kinds[name] = "outside the project"
        elif git.name in ("rebase", "am") and str(path.parent) in terms["unreadable_when_new"]:
            kinds[name] = "beside a hidden path, so it could not be read once written"
    if not kinds:
        return ""
    shown = [f"{name} ({kind})" for name, kind in list(kinds.items())[:NAMES_SHOWN]]
    more = f" and {len(kinds) - NAMES_SHOWN} more" if len(kinds) > NAMES_SHOWN else ""
    return f"it needs {', '.join(shown)}{more}. Limit it to other paths, or run it with your own shell tool."


def _overlaps(path: Path, others: list[Path]) -> bool:
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)


def _is_writable(path: Path, terms: dict[str, Any]) -> bool:
    def lies_in(kind: str) -> bool:
        return any(map(path.is_relative_to, terms[kind]))

    return lies_in("writable") or (lies_in("temporary") and not lies_in("spared"))


def _tell(folder: str, message: dict[str, str]) -> bool:
    """Leave a message for the sandbox's owner, and wait until it is taken. Return True if it was carried out."""
    draft = Path(folder, f"{os.urandom(8).hex()}.draft")
    draft.write_text(json.dumps(message))
    draft.rename(draft.with_suffix(".message"))
    deadline = time.monotonic() + ANSWER_WAIT_S * ("refused" not in message)
    while time.monotonic() < deadline and not draft.with_suffix(".refused").exists():
        if draft.with_suffix(".done").exists():
            return True
        time.sleep(0.005)
    print("git: refused by the sandbox", file=sys.stderr)
    return False
