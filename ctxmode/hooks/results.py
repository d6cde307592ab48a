"""After one of the host's tools: record what it did, and put a digest in place of a large result."""

import os
import re
from itertools import dropwhile
from pathlib import Path

from ctxmode.chats.chat import UNKNOWN
from ctxmode.hosts.payloads import CODEX, GEMINI, Event
from ctxmode.hosts.replies import Response, can_replace
from ctxmode.hosts.tooluse import ASK, EDIT, OURS, PLAN, SHELL, ToolUse
from ctxmode.pipeline.stores import Stores
from ctxmode.text.patterns import lazy

LARGE_BYTES = 10_000
FIX_BYTES = 500
MAX_WORDS_CHECKED = 60
# More would outlast the hook's timeout. The host's own preview and file then stand.
MAX_SPILL_BYTES = 100_000_000
_READS_A_FILE = lazy(r"(?:read|get|view|open)_?(?:\w+_)?(?:files?(?:_contents?|_text\w*)?|diff)$|diff", re.I)
_SHOWS_FILES = frozenset("cat bat batcat sed head tail nl awk less more type get-content gc".split())
_SHOWS_DIFFS = frozenset("diff colordiff delta difft".split())


def after(stores: Stores, event: Event) -> Response:
    tool = event.tool
    assert tool
    if tool.kind == SHELL:
        return _after_command(stores, event, tool)
    if tool.kind not in (EDIT, PLAN, ASK, OURS):
        return _replacement(stores, event, tool)[0] if _is_replaced(stores, event, tool) else Response()
    if tool.failed:
        return Response()
    if tool.kind == EDIT:
        _record_edits(stores, event, tool.paths)
        return Response()
    from ctxmode.hosts.plans import choice, revised

    with stores.chats.open(event.session) as chat:
        if tool.name == "save_memory":
            chat.state["saved"] = True
        elif tool.kind == PLAN and (plan := revised(chat.state.get("plan", {}), tool)) != chat.state.get("plan", {}):
            chat.state["plan"] = stores.history.clean(plan)
            chat.planned(list(plan.values()))
        elif tool.kind == ASK and (chosen := choice(tool)):
            chat.decided(chosen)
    return Response()


def _after_command(stores: Stores, event: Event, tool: ToolUse) -> Response:
    from ctxmode.hosts.shell import as_written
    from ctxmode.privacy.exclusions import Exclusions

    if not tool.command:
        return Response()
    if event.host == CODEX:
        from ctxmode.hosts.transcripts import exit_code

        code = exit_code(event.transcript, event.id)
        tool = tool._replace(exit_code=code, failed=None if code is None else bool(code))
    parts = as_written(tool.command)
    # Loading an environment file does not print it, and its values are masked anyway.
    loading = re.sub(r"(?:(?<![^\s;&(])(?:source|\.)|--env-file)[ =]\S*\.env\S*", "true", tool.command)
    read = parts if loading == tool.command else as_written(loading)
    words = [word for part in read for word in (*part.words[1:], *part.reads)][:MAX_WORDS_CHECKED]
    if Exclusions(stores.project.base).names_any(words, event.cwd or stores.project.root):
        return Response()
    response, handle = Response(), ""
    if _is_replaced(stores, event, tool) and not _is_to_edit_from(tool):
        response, handle = _replacement(stores, event, tool)
    if not tool.failed:
        in_place = [part.words for part in parts if part.words[:1] == ["tee"] or part.words[:2] == ["sed", "-i"]]
        written = [name for part in parts for name in part.writes] + [words[-1] for words in in_place]
        _record_edits(stores, event, written, by_shell=True)
    error, fixes = "", ""
    if tool.failed is not False and not handle:
        error, fixes = _diagnosis(stores, tool)
    elif not handle and "|" in tool.command:  # A pipeline has the status of its last part.
        fixes = _diagnosis(stores, tool)[1]
    elif tool.failed:
        from ctxmode.memory.signature import first_error

        error = first_error(response.replacement).lstrip("0123456789 ")  # The digest has the fix already.
    unknown = "failed" if tool.failed else "started" if tool.is_background else UNKNOWN
    status = unknown if tool.exit_code is None else f"exit {tool.exit_code}"
    more = {"output": handle, "checkout": stores.checkout} if handle else {}
    with stores.chats.open(event.session) as chat:
        chat.ran(tool.command, status, tool.failed, error, **more)
    return response._replace(context=fixes)


def _diagnosis(stores: Stores, tool: ToolUse) -> tuple[str, str]:
    """The error, and any saved fix for it. Where the status is unknown, only output that names an error has one."""
    from ctxmode.memory.notes import fix_line
    from ctxmode.memory.signature import SAMPLED_BYTES, first_error, names_an_error
    from ctxmode.text.decode import plain

    data = tool.output.encode(errors="replace")
    if tool.spill:
        with Path(tool.spill).open("rb") as file:
            data = file.read(SAMPLED_BYTES)
    output = stores.history.clean(plain(data[:SAMPLED_BYTES]))
    if not tool.failed and (
        tool.command.lstrip().partition(" ")[0] in (*_SHOWS_FILES, "rg", "grep") or not names_an_error(output)
    ):
        return "", ""
    known = stores.saved_notes.describing(output) if stores.saved_notes else []
    return first_error(output), "\n".join(f"[ctxmode] {fix_line(item, FIX_BYTES)}" for item in known)


def _record_edits(stores: Stores, event: Event, names: list[str], *, by_shell: bool = False) -> None:
    from ctxmode.privacy.exclusions import Exclusions, located

    base = stores.project.base
    paths = [located(name, event.cwd or stores.project.root) for name in names if len(name) < 1000]
    if by_shell:  # A redirection also writes logs and devices.
        paths = [path for path in paths if path.is_relative_to(base) and path.suffix not in (".log", ".out", "")]
        paths = [path for path in paths if os.path.isfile(path)]
    if paths := [path for path in paths if not Exclusions(base).reason(path)]:
        with stores.chats.open(event.session) as chat:
            for path in paths:
                chat.edited((path.relative_to(base) if path.is_relative_to(base) else path).as_posix())


def _is_replaced(stores: Stores, event: Event, tool: ToolUse) -> bool:
    is_large = bool(tool.spill) or len(tool.output.encode(errors="replace")) > LARGE_BYTES
    return is_large and stores.settings.is_routing and not event.is_subagent and can_replace(event)


def _replacement(stores: Stores, event: Event, tool: ToolUse) -> tuple[Response, str]:
    from ctxmode.pipeline.host_results import reduce_result

    is_exact = tool.kind != SHELL and (_READS_A_FILE.search(tool.name) or tool.output.startswith("diff --git "))
    if is_exact or (tool.spill and Path(tool.spill).stat().st_size > MAX_SPILL_BYTES):
        return Response(), ""
    text, handle, account = reduce_result(stores, event, tool)
    account()
    return Response(replacement=text, replacement_file=_for_gemini(event, handle, text)), handle


def _for_gemini(event: Event, handle: str, text: str) -> str:
    """Gemini shows a hook's own text as an error, but can read a file of its temporary folder in a tool's place."""
    chats = Path(event.transcript).parent
    if event.host != GEMINI or chats.name != "chats" or not chats.is_dir():
        return ""
    file = chats.parent / f"ctxmode-{handle}.txt"
    file.write_text(text, encoding="utf-8")
    return str(file)


def _is_to_edit_from(tool: ToolUse) -> bool:
    """Source files and diffs, which the agent needs exactly as they are."""
    from ctxmode.hooks.steering import LARGE_FILE_BYTES, is_bulk
    from ctxmode.hosts.shell import commands

    is_huge = (Path(tool.spill).stat().st_size if tool.spill else len(tool.output)) > LARGE_FILE_BYTES
    for program, *arguments in (command.words for command in commands(tool.command) if command.words):
        program = program.lower()
        if program in ("docker", "podman", "kubectl", "ssh"):
            program, *arguments = [*dropwhile(lambda word: word not in _SHOWS_FILES, " ".join(arguments).split()), ""]
        files = [word for word in arguments if not word.startswith("-") and any(map(str.isalpha, word))]
        files = files[1:] if program in ("sed", "awk") else files
        # JSON and text of a moderate size are as likely to be settings or prompts.
        are_bulk = (is_bulk(name) and (is_huge or not name.endswith((".json", ".txt"))) for name in files)
        is_fed_names = program == "xargs" or "-exec" in arguments
        if (program in _SHOWS_FILES and not all(are_bulk)) or (is_fed_names and _SHOWS_FILES & set(arguments)):
            return True
        asks_for_diff = {"diff", "show", "blame", "-p", "--patch"} & set(arguments)
        if program in _SHOWS_DIFFS or (program in ("git", "hg", "svn", "jj", "gh") and asks_for_diff):
            return True
    return tool.output.startswith(("diff --git ", "--- ")) and "\n@@ " in tool.output[:5000]
