"""After one of the host's tools: record what it did, and put a digest in place of a large result."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ctxmode.base.settings import REWRITE
from ctxmode.chats.chat import UNKNOWN
from ctxmode.hosts.adapter import HostAdapter
from ctxmode.hosts.event import Event
from ctxmode.hosts.tooluse import ASK, EDIT, MCP, PLAN, SHELL, ToolUse
from ctxmode.pipeline.stores import Stores
from ctxmode.pipeline.worth_reducing import may_shrink
from ctxmode.stats.baseline import baseline_of
from ctxmode.text.patterns import lazy

if TYPE_CHECKING:
    from ctxmode.hosts.shell import Simple
    from ctxmode.pipeline.shown import Shown

FIX_BYTES = 500
MAX_WORDS_CHECKED = 60
MAX_PATH_CHARS = 1000
_LOADS_ENVIRONMENT = lazy(r"(?:(?<![^\s;&(])(?:source|\.)|--env-file)[ =]\S*\.env\S*")
_ONLY_QUOTES = frozenset("cat bat batcat sed head tail nl awk less more type get-content gc rg grep".split())


class AfterTool(NamedTuple):
    """What the model is given after a tool."""

    digest: "Shown | None" = None
    """Takes the place of the result."""
    fixes: str = ""
    """Lines about the saved fixes for its error."""


def after_tool(stores: Stores, host: HostAdapter, event: Event, tool: ToolUse) -> AfterTool:
    """Record a call that has ended, and digest its result if that is large."""
    if tool.kind == SHELL:
        return _after_command(stores, host, event, host.finished_command(event, tool)) if tool.command else AfterTool()
    if tool.failed:
        return AfterTool()
    if tool.kind == EDIT:
        _record_edits(stores, event, host.edited_paths(event, tool))
    elif tool.kind in (PLAN, ASK):
        _record_plan_or_choice(stores, event, tool)
    elif tool.kind == MCP and _is_own_tool(stores, tool.name):
        if tool.name.endswith("save_memory"):
            with stores.chats.open(event.chat_id) as chat:
                chat.state.has_saved_a_note = True
    else:
        return AfterTool(_reduced(stores, host, event, tool))
    return AfterTool()


def _is_own_tool(stores: Stores, host_tool_name: str) -> bool:
    is_named_so = "ctxmode" in host_tool_name or re.search(r"(?<![a-zA-Z])ctx_[a-z]", host_tool_name)
    return bool(is_named_so) or stores.chats.claims.is_own_tool(host_tool_name)


def _record_plan_or_choice(stores: Stores, event: Event, tool: ToolUse) -> None:
    from ctxmode.hosts.plans import choice, revised

    with stores.chats.open(event.chat_id) as chat:
        if tool.kind == PLAN and (plan := revised(chat.state.plan, tool)) != chat.state.plan:
            chat.state.plan = stores.history.clean(plan)
            chat.planned(list(plan.values()))
        elif tool.kind == ASK and (chosen := choice(tool)):
            chat.decided(chosen)


def _after_command(stores: Stores, host: HostAdapter, event: Event, tool: ToolUse) -> AfterTool:
    from ctxmode.hosts.shell import as_written

    if stores.settings.routing == REWRITE:
        from ctxmode.hooks.rewriting import was_rewritten

        if was_rewritten(tool):
            return AfterTool()  # `ctx run` has recorded it.
    parts = as_written(tool.command)
    if _names_an_excluded_file(stores, event, tool.command, parts):
        return AfterTool()
    digest = _reduced(stores, host, event, tool)
    if not tool.failed:
        _record_edits(stores, event, _files_written(parts), by_shell=True)
    error, fixes = _error_and_fixes(stores, tool, digest)
    with stores.chats.open(event.chat_id) as chat:
        handle, checkout = (digest.source.handle, stores.checkout) if digest else ("", "")
        chat.ran(tool.command, _status_in_words(tool), tool.failed, error, handle=handle, checkout=checkout)
    return AfterTool(digest, fixes)


def _names_an_excluded_file(stores: Stores, event: Event, command: str, parts: "list[Simple]") -> bool:
    from ctxmode.hosts.shell import as_written
    from ctxmode.privacy.exclusions import Exclusions

    if ".env" in command:  # Loading an environment file does not print it, and its values are masked anyway.
        parts = as_written(_LOADS_ENVIRONMENT.sub("true", command))
    words = [word for part in parts for word in (*part.words[1:], *part.reads)]
    return Exclusions(stores.project.base).names_any(words[:MAX_WORDS_CHECKED], event.cwd or stores.project.root)


def _files_written(parts: "list[Simple]") -> list[str]:
    redirected = [name for part in parts for name in part.writes]
    in_place = [part.words[-1] for part in parts if part.words[:1] == ["tee"] or part.words[:2] == ["sed", "-i"]]
    return redirected + in_place


def _status_in_words(tool: ToolUse) -> str:
    if tool.exit_code is not None:
        return f"exit {tool.exit_code}"
    if tool.failed:
        return "failed"
    return "started" if tool.is_background else UNKNOWN


def _error_and_fixes(stores: Stores, tool: ToolUse, digest: "Shown | None") -> tuple[str, str]:
    """Return the error to record for a command, and the saved fixes to tell the model."""
    if digest:  # It has the fixes already.
        from ctxmode.memory.signature import first_error

        return first_error(digest.text).lstrip("0123456789 ") if tool.failed else "", ""
    if tool.failed is not False:
        return _diagnosis(stores, tool)
    if "|" in tool.command:  # A pipeline has the status of its last part.
        return "", _diagnosis(stores, tool)[1]
    return "", ""


def _diagnosis(stores: Stores, tool: ToolUse) -> tuple[str, str]:
    """Return the output's error and any saved fix. Unless the command is known to have failed, it must name one."""
    from ctxmode.memory.notes import fix_line
    from ctxmode.memory.signature import SAMPLED_BYTES, first_error, names_an_error
    from ctxmode.text.decode import plain

    data = tool.output.encode(errors="replace")
    if tool.spill:
        with Path(tool.spill).open("rb") as file:
            data = file.read(SAMPLED_BYTES)
    output = stores.history.clean(plain(data[:SAMPLED_BYTES]))
    only_quotes = tool.command.lstrip().partition(" ")[0] in _ONLY_QUOTES
    if not tool.failed and (only_quotes or not names_an_error(output)):
        return "", ""
    known = stores.saved_notes.describing(output) if stores.saved_notes else []
    return first_error(output), "\n".join(f"[ctxmode] {fix_line(item, FIX_BYTES)}" for item in known)


def _record_edits(stores: Stores, event: Event, names: list[str], *, by_shell: bool = False) -> None:
    from ctxmode.privacy.exclusions import Exclusions, located

    base = stores.project.base
    paths = [located(name, event.cwd or stores.project.root) for name in names if len(name) < MAX_PATH_CHARS]
    if by_shell:  # A redirection also writes logs and devices.
        paths = [path for path in paths if path.is_relative_to(base) and path.suffix not in (".log", ".out", "")]
        paths = [path for path in paths if os.path.isfile(path)]
    exclusions = Exclusions(base)
    if paths := [path for path in paths if not exclusions.reason(path)]:
        with stores.chats.open(event.chat_id) as chat:
            for path in paths:
                chat.edited((path.relative_to(base) if path.is_relative_to(base) else path).as_posix())


def _reduced(stores: Stores, host: HostAdapter, event: Event, tool: ToolUse) -> "Shown | None":
    """Return what takes the place of a result, or None if it stays as it is."""
    if not (stores.settings.is_routing and host.can_replace(event)):
        return None
    if not may_shrink(tool, baseline_of(event.host, stores.settings.host_cap).cap):
        return None
    from ctxmode.pipeline.host_results import reduce_result
    from ctxmode.text.hints import COMMAND_HINTS, TOOL_HINTS

    if not event.is_subagent or event.agent_type in host.abilities.agents_with_all_tools:
        return reduce_result(stores, event, tool, TOOL_HINTS)
    import shutil

    # Any other subagent may lack ctxmode's tools. One that has a shell can reach the rest through that.
    return reduce_result(stores, event, tool, COMMAND_HINTS) if tool.kind == SHELL and shutil.which("ctx") else None
