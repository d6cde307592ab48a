"""How a host starts ctx: which program, and how a shell is told."""

import filecmp
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from ctxmode.base.errors import MissingRuntime
from ctxmode.base.programs import find_program

BARE = "ctx"
IS_WINDOWS = sys.platform == "win32"

_NAME = re.compile(r"(?:.*[/\\])?ctx(?:mode)?(?:\.exe)?", re.I | re.S)
_MENTION = re.compile(r"""(?<![\w.-])ctx(?:mode)?(?:\.exe)?['"]? hook ([a-z-]+) \w+""", re.I)
_FORM = re.compile(r"(& )?(.+) hook ([a-z-]+) ([A-Za-z]+); exit 0", re.S)
_PLAIN = re.compile(r"[\w/][\w/.:-]*", re.A)
# PowerShell takes typographic quotes for plain ones.
_POWERSHELL_QUOTE = "['\u2018-\u201b]"


class HookCommand(NamedTuple):
    """The command that a host runs for one event."""

    program: str
    host: str
    event: str
    is_powershell: bool = False

    def __str__(self) -> str:
        """Write the command. It exits with 0 even once ctx is gone, as some hosts deny the tool otherwise."""
        program = self.program
        if not _PLAIN.fullmatch(program):
            doubled = re.sub(_POWERSHELL_QUOTE, r"\g<0>\g<0>", program)
            program = f"& '{doubled}'" if self.is_powershell else shlex.quote(program)
        return f"{program} hook {self.host} {self.event}; exit 0"


def parse_hook(command: str) -> HookCommand | None:
    """Read a command that is exactly as `ctx init` writes it. Return None for any other."""
    if not (found := _FORM.fullmatch(command)):
        return None
    if found[1]:
        program = re.sub(rf"({_POWERSHELL_QUOTE})\1", r"\1", found[2][1:-1])
    else:
        program = found[2].removeprefix("'").removesuffix("'").replace("'\"'\"'", "'")
    parsed = HookCommand(program, found[3], found[4], bool(found[1]))
    return parsed if is_named_ctx(program) and str(parsed) == command else None


def hook_host(command: object) -> str | None:
    """Return the host that a hook of ours names, even if the user has wrapped the command."""
    found = _MENTION.search(command) if isinstance(command, str) else None
    return found[1] if found else None


def is_named_ctx(program: str) -> bool:
    """Return True if the program is called ctx or ctxmode."""
    return bool(_NAME.fullmatch(program))


def own_program() -> Path:
    """Return the path of this install's `ctx`."""
    started = Path(sys.argv[0]).absolute()
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [started.parent] if is_named_ctx(started.name) else []
    folders += [Path(sysconfig.get_path("scripts", scheme)) for scheme in schemes]
    for folder in folders:
        if (program := folder / (f"{BARE}.exe" if IS_WINDOWS else BARE)).is_file():
            return program
    raise MissingRuntime(f"This Python has no ctx command in {folders[0]}. Install ctxmode with pip, pipx or uv.")


def is_own(program: Path) -> bool:
    """Return True if the program is this install's `ctx` or a copy, which installers make where they cannot link."""
    return program.is_file() and filecmp.cmp(program, own_program(), shallow=False)


def spelling(*, has_path: bool = True) -> str:
    """Return how a host should name ctx.

    Bare if PATH leads to this install, and else by its path, with forward slashes.
    """
    found = find_program(BARE)
    return BARE if has_path and found and is_own(Path(found)) else own_program().as_posix()
