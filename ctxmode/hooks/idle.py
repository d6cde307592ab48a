"""Most events need nothing: a read of source, a search, the start of an edit. This tells so without any other import.

A small file for each chat says where its project's stamp is, and whether the chat is owed something.
"""
# Importing pathlib would take longer than all of this.
# ruff: noqa: PTH103, PTH111, PTH118, PTH120, PTH123

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Chats share the files, so that there are never many. One whose file was taken just goes the long way once.
SLOTS = 251
_READS = ("read", "view", "read_file")
_LOOKS = ("grep", "glob", "ls", "rg", "list_dir", "list_directory", "file_search", "grep_search", "semantic_search")
_EDITS = ("edit", "multiedit", "write", "create", "replace", "write_file", "apply_patch", "create_file", "todowrite")
_SHELLS = ("bash", "shell", "run_in_terminal", "run_shell_command")
_BRIEF_COMMANDS = ("echo", "pwd", "grep", "rg", "sed", "head", "tail", "wc", "mkdir", "rm", "mv", "cp", "which")
_MAYBE_BULK = ("log", ".out", ".err", ".trace", "json", ".csv", ".tsv", ".har", ".txt")


def is_idle(payload: "Any") -> bool:
    """If so, the event has been noted as fired. In any doubt it is not."""
    if not isinstance(payload, dict) or not isinstance(given := payload.get("tool_input"), dict):
        return False
    event, tool = str(payload.get("hook_event_name")).lower(), str(payload.get("tool_name")).lower()
    is_before = event in ("pretooluse", "beforetool")
    is_plain_read = tool in _READS and not any(map(str(list(given.values())).lower().__contains__, _MAYBE_BULK))
    program, _, rest = str(given.get("command")).partition(" ")
    is_brief = program in _BRIEF_COMMANDS or (
        program in ("git", "ls") and not rest.startswith("log") and "R" not in rest
    )
    has_no_advice = tool in _EDITS or tool.endswith("string_in_file") or (tool in _SHELLS and is_brief)
    if not (is_plain_read or tool in _LOOKS or (is_before and has_no_advice)):
        return False
    session = str(payload.get("conversation_id") or payload.get("session_id"))
    try:
        chat, stamp, state = _read(session)
        if chat != session or not (is_before or (event == "posttooluse" and state == "settled")):
            return False
        os.utime(stamp)
    except (OSError, ValueError):
        return False
    return True


def knows(session: str) -> bool:
    return os.path.isfile(_path(session)) and _read(session)[0] == session


def note(session: str, stamp: str, *, is_settled: bool) -> None:
    """`is_settled` says that the chat is owed nothing."""
    lines = [session, stamp, "settled" if is_settled else "owed"]
    try:
        if _read(session) == lines:
            return
    except FileNotFoundError:
        os.makedirs(os.path.dirname(_path(session)), 0o700, exist_ok=True)
    with open(_path(session), "wb") as file:
        file.write("\n".join(lines).encode(errors="replace"))


def _read(session: str) -> list[str]:
    with open(_path(session), "rb") as file:
        return file.read().decode(errors="replace").split("\n")


def _path(session: str) -> str:
    home = os.path.expanduser(os.environ.get("CTXMODE_HOME") or "~/.ctxmode")
    return os.path.join(home, "chats", str(int.from_bytes(session.encode(errors="replace"), "big") % SLOTS))
