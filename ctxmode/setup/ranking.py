"""Choose a file of instructions that hides none of the user's. Some hosts read only the first that they find."""

import os
from collections.abc import Iterator
from pathlib import Path

from ctxmode.setup import files, instructions
from ctxmode.setup.table import Host, Scope

# Zed's order. Claude Code differs in one pair: it reads AGENTS.md only where there is no CLAUDE.md.
_ZED = (".github/copilot-instructions.md", "AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
_OUTRANKED = {name: _ZED[place + 1 :] for place, name in enumerate(_ZED)} | {"CLAUDE.md": ("AGENTS.md", "GEMINI.md")}


def instruction_file(host: Host, scope: Scope) -> Path | None:
    """Return the host's own file, or another that it reads, or None if any new file would hide one of the user's."""
    own = scope.path(host.instructions)
    if not own or scope.is_user or _has_block(own):
        return own
    others = [path for name in host.also_reads if (path := scope.root / name).is_file()]
    if in_use := next((path for path in others if _has_block(path) and _has_users_text(path)), None):
        return own if _has_users_text(own) else in_use
    if os.path.lexists(own) or not hidden_by(own, scope):
        return own
    return next(filter(_has_users_text, others), None)


def hidden_by(path: Path, scope: Scope) -> list[Path]:
    """Return the user's files that a host would stop reading because of this one."""
    lower = (scope.root / name for name in _OUTRANKED.get(path.relative_to(scope.root).as_posix(), ()))
    return [other for other in lower if _has_users_text(other) and files.real(other) != files.real(path)]


def hiding_files(scope: Scope) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each file that holds only ctxmode's block and hides some of the user's, with those."""
    for path in () if scope.is_user else (scope.root / name for name in _ZED):
        if _has_block(path) and not _has_users_text(path) and (hidden := hidden_by(path, scope)):
            yield path, hidden


def files_with_block(scope: Scope) -> list[Path]:
    """Return the project's files that hold the block."""
    return [] if scope.is_user else [scope.root / name for name in _ZED if _has_block(scope.root / name)]


def _has_block(path: Path) -> bool:
    try:
        return instructions.START in files.read(path).text
    except (OSError, ValueError):
        return False


def _has_users_text(path: Path) -> bool:
    try:
        return bool(instructions.remove(files.read(path).text).strip())
    except (OSError, ValueError):
        return os.path.isfile(path)  # Whatever it holds, it is not only ours.
