"""Settings, and which project a process works in."""

import hashlib
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxmode.errors import BadInput

TOOLSETS = ("core",)
PROJECT_SETTINGS_NAME = ".ctxmode.toml"
# Hosts that do not offer MCP roots name their workspace in one of these.
WORKSPACE_VARIABLES = ("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR")


def home() -> Path:
    """The folder that holds the user's settings and all data."""
    return Path(os.environ.get("CTXMODE_HOME") or "~/.ctxmode").expanduser().absolute()


@dataclass(frozen=True, slots=True)
class Project:
    root: Path
    """Where commands run and relative paths start."""
    base: Path
    """What the store belongs to: the repository, even when the host opened only a subfolder of it."""

    @property
    def data_folder(self) -> Path:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", self.base.name)[:40] or "root"
        key = hashlib.sha256(os.fsencode(os.path.normcase(self.base))).hexdigest()[:12]
        return home() / "projects" / f"{name}-{key}"


def find_project(workspace: Path | None = None) -> Project:
    """CTXMODE_PROJECT, else the host's workspace, else the repository around the working directory."""
    if chosen := os.environ.get("CTXMODE_PROJECT"):
        root = Path(chosen).expanduser().resolve()
        if not root.is_dir():
            raise BadInput(f"CTXMODE_PROJECT is {chosen}, which is not a folder. Correct it or unset it.")
        return Project(root, root)
    offered = [workspace, *(Path(value) for name in WORKSPACE_VARIABLES if (value := os.environ.get(name)))]
    for folder in offered:
        if folder and folder.is_dir():
            root = folder.resolve()
            return Project(root, repository_around(root) or root)
    here = Path.cwd().resolve()
    root = repository_around(here) or here
    return Project(root, root)


def repository_around(folder: Path) -> Path | None:
    # A home folder kept in git holds dotfiles. It does not make one project of everything below it.
    user_home = Path.home().resolve()
    return next((top for top in (folder, *folder.parents) if top != user_home and (top / ".git").exists()), None)


@dataclass(frozen=True, slots=True)
class Setting:
    meaning: str
    expects: str
    accepts: Callable[[Any], bool]


@dataclass(frozen=True, slots=True)
class Rule:
    command: str = "*"
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and item for item in value)


def _is_rule(value: Any) -> bool:
    if not isinstance(value, dict) or not value.keys() <= {"command", "keep", "drop"}:
        return False
    return isinstance(value.get("command", ""), str) and all(_is_texts(value.get(key, [])) for key in ("keep", "drop"))


SETTINGS = {
    "toolsets": Setting(
        "The toolsets that `ctx serve` offers. Default: `core`.",
        f"a list of names from: {', '.join(TOOLSETS)}",
        lambda value: isinstance(value, list) and bool(value) and all(name in TOOLSETS for name in value),
    ),
    "digest.rules": Setting(
        "Lines that a digest always keeps or drops, for the commands or files that match. Both files' rules apply.",
        "a list of tables with command (text), keep and drop (lists of text)",
        lambda value: isinstance(value, list) and all(map(_is_rule, value)),
    ),
    "host_cap": Setting(
        "How much of one output the host would show without ctxmode, for `ctx stats`. Default: by host.",
        "a whole number of bytes above 0",
        lambda value: type(value) is int and value > 0,
    ),
}


@dataclass(frozen=True, slots=True)
class Settings:
    toolsets: tuple[str, ...] = TOOLSETS
    host_cap: int | None = None
    digest_rules: tuple[Rule, ...] = ()
    problems: tuple[str, ...] = ()
    """What was ignored, and why. A slip in one key must not take the tools away."""


def load_settings(project: Project) -> Settings:
    """The user's settings, overlaid by the project's."""
    values: dict[str, Any] = {}
    problems = []
    for path in (home() / "config.toml", project.base / PROJECT_SETTINGS_NAME):
        try:
            table = _read_toml(path)
        except (OSError, ValueError) as error:
            problems.append(f"{path} was ignored: {error}. Correct the file.")
            continue
        for key, value in _flatten(table).items():
            if key not in SETTINGS:
                problems.append(f"{path}: unknown setting {key}. Remove it, or use one of: {', '.join(SETTINGS)}.")
            elif not SETTINGS[key].accepts(value):
                problems.append(f"{path}: {key} is {value!r}. Make it {SETTINGS[key].expects}.")
            elif key == "digest.rules":
                values["digest_rules"] = (*values.get("digest_rules", ()), *(Rule(**rule) for rule in value))
            else:
                values[key] = tuple(value) if isinstance(value, list) else value
    return Settings(**values, problems=tuple(problems))


def _read_toml(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    data = path.read_bytes()
    # Windows editors and PowerShell write a BOM, or UTF-16.
    return tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))


def _flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
