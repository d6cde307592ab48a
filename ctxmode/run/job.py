"""What a language is given, and what it gives back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctxmode.base.programs import find_program
from ctxmode.run.environment import Environment

CONTENT_VARIABLE = "CTXMODE_CONTENT_FILE"


@dataclass(frozen=True, slots=True)
class Step:
    """One process. A compiled language has two, and the second runs only if the first succeeds."""

    argv: Sequence[str | Path]
    stdin: Path | None = None


@dataclass(frozen=True, slots=True)
class Job:
    """Code that is to be run, with a place for its files."""

    code: str
    scratch: Path
    """An empty folder outside the project, removed after the run."""
    environment: Environment
    has_file: bool
    """If so, FILE_PATH is in the environment, and CONTENT_VARIABLE names a file with its text in UTF-8."""

    def if_has_file(self, code: str) -> str:
        """Return this code, which loads the job's file, or nothing if the job has none."""
        return code if self.has_file else ""

    def write(self, name: str, text: str) -> Path:
        """Write a file in the scratch folder, and return its path."""
        path = self.scratch / name
        path.write_bytes(os.fsencode(text) if os.name != "nt" else text.encode())
        return path

    def which(self, program: str) -> str | None:
        """Find a program on the code's own PATH."""
        return find_program(program, path=self.environment.variables["PATH"])
