"""Take over from confined git those changes to a repository's configuration that cannot run code."""

import os
import subprocess
from collections import defaultdict
from pathlib import Path

from ctxmode.base.errors import Refused
from ctxmode.base.project import home
from ctxmode.base.scratch import scratch_folder
from ctxmode.text.patterns import lazy
from ctxmode_sandbox import Policy

_HARMLESS = lazy(
    r"branch\..+\.(?:merge|rebase|description|vscode-merge-base)|remote\..+\.(?:fetch|push|tagopt|prune|gh-resolved)"
    r"|user\.(?:name|email)|pull\.(?:rebase|ff)|push\.(?:default|autosetupremote|followtags)|fetch\.prune"
    r"|core\.(?:autocrlf|eol|safecrlf|filemode|ignorecase|quotepath|longpaths)|init\.defaultbranch|commit\.gpgsign"
    r"|rebase\.(?:autostash|autosquash|updaterefs)|merge\.(?:conflictstyle|ff)|rerere\.enabled|diff\.(?:algorithm|renames)"
    r"|branch\.(?:autosetupmerge|autosetuprebase|sort)|(?:color|advice)\.[\w.]+"
)
_NAMES_A_REMOTE = lazy(r"branch\..+\.(?:remote|pushremote)|remote\.pushdefault|remote\..+\.(?:url|pushurl)")
_NETWORK_ADDRESS = lazy(r"(?:https?|ssh|git)://\w[^\s]*|(?:\w[\w.-]*@)?\w[\w.-]*:(?![:/]/|:)[^\s]*")

Values = dict[str, list[str]]


def take_over(git: str, file: Path, before: bytes, after: bytes, policy: Policy) -> None:
    """Make in the real file the changes that were made to its copy. Raise Refused, and make none, if one is unsafe."""
    old, new = _read(git, before), _read(git, after)
    changed = {key: new.get(key, []) for key in {**old, **new} if old.get(key) != new.get(key)}
    real_values = _read(git, file.read_bytes())  # `before` is only what confined code says was there.
    present, known = [(_kind(key), values) for key, values in real_values.items()], real_values | changed
    for key, values in changed.items():
        is_remote = _NAMES_A_REMOTE.fullmatch(key) and all(
            _is_safe_remote(value, known, file, policy) for value in values
        )
        # What else a branch or a remote has goes when that does.
        is_removal = not values and key.startswith(("branch.", "remote."))
        is_renamed = key.startswith(("branch.", "remote.")) and (_kind(key), values) in present
        if not (_HARMLESS.fullmatch(key) or is_remote or is_removal or is_renamed):
            raise Refused(
                f"git's configuration was not changed: {key} can make git run code later. "
                "Pass it with `git -c`, or set it with your own shell tool."
            )
    lock = file.with_name("config.lock")
    lock.touch(exist_ok=False)
    try:
        # In place, since a new file would not be protected in the runs that are under way.
        with file.open("r+b") as real:
            content = _with_changes(git, real.read(), changed)
            real.seek(0)
            real.write(content)
            real.truncate()
    finally:
        lock.unlink(missing_ok=True)


def _kind(key: str) -> tuple[str, str]:
    """Return a key without the name of its branch or remote."""
    return key.partition(".")[0], key.rpartition(".")[2]


def _is_safe_remote(value: str, settings: Values, file: Path, policy: Policy) -> bool:
    """Return True for a known remote, a server, or a repository in which confined code cannot have put a hook."""
    if value == "." or settings.get(f"remote.{value}.url") or _NETWORK_ADDRESS.fullmatch(value):
        return True
    is_path = value.startswith(("/", "../", "file:///"))
    path = Path(os.path.normpath(file.parent.parent / value.removeprefix("file://")))
    # A link that confined code can write could later be pointed elsewhere.
    return is_path and path.is_dir() and not policy.may_write(path) and not policy.may_write(path.resolve())


def _read(git: str, content: bytes) -> Values:
    values = defaultdict(list)
    for entry in os.fsdecode(_config(git, "-", "--null", "--list", content=content)).split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        values[key].append(value if has_value else "true")
    return dict(values)


def _with_changes(git: str, content: bytes, changed: Values) -> bytes:
    """Return the configuration with these values, as git itself writes them."""
    present = _read(git, content)
    with scratch_folder(str(home())) as folder:  # Confined code can write to the shared temporary folder.
        draft = folder / "config"
        draft.write_bytes(content)
        for key, values in changed.items():
            if key in present:
                _config(git, str(draft), "--unset-all", key)
            for value in values:
                _config(git, str(draft), "--add", key, value)
        return draft.read_bytes()


def _config(git: str, file: str, *words: str, content: bytes = b"") -> bytes:
    done = subprocess.run(
        [git, "config", "--no-includes", "--file", file, *words], input=content, capture_output=True, cwd="/"
    )
    if done.returncode:
        raise Refused(f"git's configuration was not changed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout
