"""The environment that code runs in: the user's own, with the project's tools first."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ctxmode.privacy.secrets import has_password, is_secret_name, secret_values
from ctxmode.text.decode import file_text
from ctxmode.text.patterns import lazy

VENV_NAMES = (".venv", "venv", "env")
VENV_BIN = "Scripts" if os.name == "nt" else "bin"
# Nobody is there to page or to type, and what is printed before a timeout must not die in a buffer.
UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "PYTHONUNBUFFERED": "1"}
MAX_FOLDERS_SEARCHED, MAX_ENTRIES_READ = 100, 200
_DOTENV_NAMES = (".env", ".env.local", ".env.development", ".env.production", ".env.staging")
# What the tests and examples have in theirs is no secret, and would be masked in their code too.
_NOT_SEARCHED = frozenset(
    "node_modules venv vendor dist build target test tests testdata fixtures examples docs".split()
)
_DOTENV = lazy(r"""^[ \t]*(?:export )?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S(?:(?! #).)*))""", re.M)


class Environment(NamedTuple):
    """Where code runs, and with which variables."""

    cwd: Path
    variables: dict[str, str]
    venv: Path | None
    node_modules: Path | None


def environment(cwd: Path, top: Path) -> Environment:
    """Return the environment for a folder, with the nearest virtual environment and every node_modules up to `top`."""
    folders = [cwd, *(folder for folder in cwd.parents if folder.is_relative_to(top))]
    if top not in folders:
        folders.append(top)
    venvs = (
        folder / name for folder in folders for name in VENV_NAMES if os.path.isfile(f"{folder}/{name}/pyvenv.cfg")
    )
    venv = next(venvs, None)
    modules = [folder / "node_modules" for folder in folders if os.path.isdir(f"{folder}/node_modules")]
    variables = {"PYTHONIOENCODING": "utf-8"} if os.name == "nt" else {}
    variables |= {**os.environ, **UNATTENDED, "PWD": str(cwd)}
    first = [folder / ".bin" for folder in modules]
    if venv:
        variables["VIRTUAL_ENV"] = str(venv)
        first.insert(0, venv / VENV_BIN)
    variables["PATH"] = os.pathsep.join([*map(str, first), variables.get("PATH") or os.defpath])
    return Environment(cwd, variables, venv, modules[0] if modules else None)


def without_secrets(variables: dict[str, str]) -> dict[str, str]:
    """Return the variables less those that hold or lead to a secret."""
    kept = {name: value for name, value in variables.items() if not is_secret_name(name) and not has_password(value)}
    kept.pop("SSH_AUTH_SOCK", None)
    return kept


def known_secrets(project: Path) -> dict[bytes, str]:
    """Return the secret values of our own variables, and of the project's .env files, which its programs load."""
    secrets = secret_values(os.environ)
    for file in _environment_files(project):
        with suppress(OSError):  # What we cannot read, code cannot print either.
            found = _DOTENV.findall(file_text(Path(file).read_bytes()))
            secrets |= secret_values({key: "".join(value) for key, *value in found})
    return secrets


def _environment_files(project: Path) -> list[str]:
    """Return the .env files of the project's nearest folders. Every hook asks, so the search is short."""
    files, folders = [], [str(project)]
    for folder in islice(folders, MAX_FOLDERS_SEARCHED):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, MAX_ENTRIES_READ):
                if entry.name in _DOTENV_NAMES and entry.is_file():
                    files.append(entry.path)
                elif (
                    entry.name[0] not in "._"
                    and entry.name not in _NOT_SEARCHED
                    and entry.is_dir(follow_symlinks=False)
                ):
                    folders.append(entry.path)
    top = [path for name in _DOTENV_NAMES if os.path.isfile(path := f"{project}{os.sep}{name}")]
    return list(dict.fromkeys(top + files))
