"""One git command as it was typed, and questions to the real git about its repository."""

import os
import shlex
import subprocess
from collections.abc import Collection

_GLOBAL_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")


class GitCommand:
    """A command line, split into git's own options, the subcommand and its arguments."""

    def __init__(self, program: str, words: list[str]) -> None:
        self.program = program
        at = 0
        while at < len(words) and words[at].startswith("-"):
            at += 2 if words[at] in _GLOBAL_WITH_VALUE else 1
        self.before, self.name, self.arguments = words[:at], "".join(words[at : at + 1]), words[at + 1 :]

    def ask(self, *words: str) -> list[str]:
        """Return what git prints, split at each NUL if -z is asked for and else at each line. Empty if it fails."""
        command = [self.program, *self.before, "-c", "core.quotePath=false", *words]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env={**os.environ, "LC_ALL": "C"})
        text = os.fsdecode(done.stdout) if done.returncode == 0 else ""
        return [entry for entry in text.split("\0" if "-z" in words else "\n") if entry]

    def expand_alias(self) -> None:
        """If the subcommand is an alias for another, take that one's place."""
        for text in self.ask("config", "--get", f"alias.{self.name}")[:1]:
            if not text.startswith("!") and self.name not in self.ask("--list-cmds=builtins"):
                inner = GitCommand(self.program, shlex.split(text))
                self.before += inner.before
                self.name, self.arguments = inner.name, inner.arguments + self.arguments

    def has(self, *options: str) -> bool:
        """Return True if one of these options is given, alone, with a value, or among other letters."""
        for word in self._split()[0]:
            is_letters = word[:1] == "-" and word[1:].isalpha()
            if word.partition("=")[0] in options or (
                is_letters and any(f"-{letter}" in options for letter in word[1:])
            ):
                return True
        return False

    def value(self, *options: str) -> str:
        """Return the value of one of these options, or an empty string."""
        for word, following in zip(self.arguments, [*self.arguments[1:], ""], strict=True):
            name, equals, value = word.partition("=")
            if name in options:
                return value if equals else following
        return ""

    def operands(self, with_value: Collection[str] = ()) -> list[str]:
        """Return the words before `--` that are neither options nor the values of these options."""
        found, words = [], iter(self._split()[0])
        for word in words:
            if word in with_value or (word[:1] == "-" and word[1:].isalpha() and f"-{word[-1]}" in with_value):
                next(words, None)
            elif word == "-" or not word.startswith("-"):
                found.append(word)
        return found

    @property
    def paths(self) -> list[str]:
        """The words after `--`."""
        return self._split()[1]

    def commit(self, name: str) -> str:
        """Return the id of the commit that a name stands for, or an empty string."""
        return "".join(self.ask("rev-parse", "--verify", "--quiet", ("@{-1}" if name == "-" else name) + "^{commit}"))

    def _split(self) -> tuple[list[str], list[str]]:
        at = self.arguments.index("--") if "--" in self.arguments else len(self.arguments)
        return self.arguments[:at], self.arguments[at + 1 :]
