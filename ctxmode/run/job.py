"""What a language is given, and what it gives back."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctxmode.run.environment import Environment

CONTENT_VARIABLE = "CTXMODE_CONTENT_FILE"


@dataclass(frozen=True, slots=True)
class Step:
    """One process. A compiled language has two, and the second runs only if the first succeeds."""

    argv: Sequence[str | Path]
    stdin: Path | None = None


@dataclass(frozen=True, slots=True)
class Job:
    code: str
    scratch: Path
    """An empty folder outside the project, removed after the run."""
    environment: Environment
    has_file: bool
    """If so, FILE_PATH is in the environment, and CONTENT_VARIABLE names a file with its text in UTF-8."""

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_bytes(os.fsencode(text) if os.name != "nt" else text.encode())
        return path

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.environment.variables["PATH"])
