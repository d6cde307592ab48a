"""Run a git command that may save configuration against a copy of it.

Git takes its configuration from the repository's common folder, so it is given one of links to all but that file.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from .command import GitCommand

# Git would make these if they are missing, and must make them in the real folder.
_MAY_BE_MISSING = ("packed-refs", "shallow")
_READING = ("--get", "--get-all", "--get-regexp", "--list", "-l")


def may_save_settings(git: GitCommand) -> bool:
    """Return True if the command can write to the repository's configuration."""
    if git.name == "config":
        return not git.has(*_READING, "--global", "--system", "--file", "-f", "--worktree")
    if git.name in ("push", "pull", "fetch"):
        sets_up = git.name == "push" and git.ask("config", "--bool", "push.autoSetupRemote") == ["true"]
        return sets_up or git.has("--set-upstream") or (git.name == "push" and git.has("-u"))
    if git.name in ("checkout", "switch"):
        names = git.operands(("-b", "-B", "-c", "-C"))[:1]
        is_remote = any(git.ask("for-each-ref", f"refs/remotes/{name}", f"refs/remotes/*/{name}") for name in names)
        is_local = any(git.ask("for-each-ref", f"refs/heads/{name}") for name in names)
        return (
            git.has("-t", "--track") or (is_remote and not is_local) or bool(git.ask("config", "branch.autoSetupMerge"))
        )
    return git.name in ("branch", "remote") and bool(
        git.operands() or git.has("--unset-upstream", "-u", "--set-upstream-to")
    )


def run_on_copy(git: GitCommand, common: Path) -> tuple[int, bytes, bytes]:
    """Run the command. Return its status, and the configuration before and after it."""
    before = (common / "config").read_bytes()
    with tempfile.TemporaryDirectory() as name:
        view = Path(name)
        (common / "logs").mkdir(exist_ok=True)
        for entry in {*os.listdir(common), *_MAY_BE_MISSING} - {"config", "config.lock"}:  # noqa: PTH208
            (view / entry).symlink_to(common / entry)
        (view / "config").write_bytes(before)
        hooks = ["-c", f"core.hooksPath={_hooks_without_the_copy(git, view)}"] if git.name != "config" else []
        command = [git.program, *git.before, *hooks, git.name, *git.arguments]
        status = subprocess.run(command, env={**os.environ, "GIT_COMMON_DIR": name}).returncode
        after = (view / "config").read_bytes()
        for made in view.iterdir():
            if not made.is_symlink() and made.name not in ("config", "wrapped-hooks"):
                shutil.move(made, common / made.name)
    return status, before, after


def _hooks_without_the_copy(git: GitCommand, view: Path) -> Path:
    """Return a folder of hooks that run the real ones. A hook may use git elsewhere, so it must not get the copy."""
    folder = view / "wrapped-hooks"
    folder.mkdir()
    real = Path(*git.ask("rev-parse", "--path-format=absolute", "--git-path", "hooks"))
    given = shlex.quote(os.environ.get("GIT_CONFIG_PARAMETERS", ""))
    for hook in real.glob("*"):
        if os.access(hook, os.X_OK) and not hook.suffix:
            lines = [
                "#!/bin/sh",
                "unset GIT_COMMON_DIR",
                f"GIT_CONFIG_PARAMETERS={given}",
                f'exec {shlex.quote(str(hook))} "$@"',
            ]
            (folder / hook.name).write_text("\n".join(lines) + "\n")
            (folder / hook.name).chmod(0o700)
    return folder
