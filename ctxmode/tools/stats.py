"""ctx_stats, and the recording of each call."""

import logging
from contextlib import closing
from typing import Any, Literal

from ctxmode.config import home
from ctxmode.errors import StoreError
from ctxmode.stats.ledger import FILE_NAME, Ledger, Usage, total
from ctxmode.text.measure import byte_count, count, one_line, size
from ctxmode.tools.tool import Arguments, Call, Reply, Tool, argument

log = logging.getLogger(__name__)

ROWS_SHOWN = 10
CALLS_IN_JSON = 1000


def record(call: Call, tool: str, reply: Reply, sent: str, *, calls: int = 1) -> None:
    """`sent` is the text as it left. `calls` is 0 for a background run's output, which comes after its call."""
    usage = Usage(
        calls,
        sum(reply.processed) + reply.passed_in,
        sum(min(amount, call.workspace.host_cap) for amount in reply.processed),
        reply.binary,
        size(sent),
    )
    try:
        call.workspace.ledger.record(call.session, tool, reply.handle, usage)
    except StoreError as error:
        log.warning("This call was not counted: %s", error)  # The reply matters more than its statistics.


class StatsArguments(Arguments):
    scope: Literal["session", "project", "all"] = argument(
        "This chat's calls (the default), the project's, or those of every project.", "session"
    )


def stats(call: Call, args: StatsArguments) -> Reply:
    workspace = call.workspace
    if args.scope == "all":
        projects, problems = _projects()
        tools: dict[str, list[Usage]] = {}
        for by_tool in projects.values():
            for tool, usage in by_tool.items():
                tools.setdefault(tool, []).append(usage)
        groups = {
            "tool": {tool: total(usages) for tool, usages in tools.items()},
            "project": {name: total(list(by_tool.values())) for name, by_tool in projects.items() if by_tool},
        }
        return _report("All projects", groups, [], problems)
    session = call.session if args.scope == "session" else None
    groups = {"tool": workspace.ledger.by("tool", session)}
    if not session:
        groups["session"] = workspace.ledger.by("session")
    title = f"Session {session}" if session else f"Project {workspace.project.base.name}"
    return _report(title, groups, workspace.ledger.latest(session, CALLS_IN_JSON), [])


def _projects() -> tuple[dict[str, dict[str, Usage]], list[str]]:
    projects, problems = {}, []
    for file in sorted((home() / "projects").glob(f"*/{FILE_NAME}")):
        ledger = Ledger(file.parent)
        try:
            with closing(ledger.db):
                projects[file.parent.name] = ledger.by("tool")
        except StoreError as error:
            problems.append(f"Not counted: {error}")
    return projects, problems


def _report(
    title: str, groups: dict[str, dict[str, Usage]], calls: list[tuple[str, str, Usage]], problems: list[str]
) -> Reply:
    whole = total(list(groups["tool"].values()))
    lines = [f"{title}: {count(whole.calls, 'call')}, processed {whole.processed:,} B, returned {whole.returned:,} B"]
    if whole.processed:
        lines += [
            f"Against all that was processed: {_saving(whole.processed, whole.returned)}",
            f"Against the {whole.within_cap:,} B that the host would have shown within its own cap: "
            + _saving(whole.within_cap, whole.returned),
        ]
    if whole.binary:
        lines.append(f"Binary output, not counted as saved: {byte_count(whole.binary)}")
    for name, group in groups.items():
        lines += _table(
            name, sorted(group.items(), key=lambda row: -row[1].returned) if name == "tool" else [*group.items()]
        )
    lines += _table("latest calls", [(f"{tool} {handle}", usage) for tool, handle, usage in calls[:ROWS_SHOWN]])
    data: dict[str, Any] = {
        **whole._asdict(),
        **{f"by_{name}": {key: usage._asdict() for key, usage in group.items()} for name, group in groups.items()},
        "latest_calls": [{"tool": tool, "handle": handle, **usage._asdict()} for tool, handle, usage in calls],
    }
    return Reply("\n".join(lines + problems), data)


def _saving(baseline: int, returned: int) -> str:
    if returned > baseline:
        return f"cost {returned - baseline:,} B more"
    # Rounded down, so that 99.96% does not read as everything.
    return f"saved {baseline - returned:,} B ({(baseline - returned) * 1000 // max(baseline, 1) / 10}%)"


def _table(title: str, rows: list[tuple[str, Usage]]) -> list[str]:
    if not rows:
        return []
    if len(rows) > ROWS_SHOWN + 1:
        rows = [*rows[:ROWS_SHOWN], (f"{len(rows) - ROWS_SHOWN} others", total([row[1] for row in rows[ROWS_SHOWN:]]))]
    cells = [(title, "calls", "processed", "returned")]
    cells += [(one_line(name, 60), f"{use.calls:,}", f"{use.processed:,}", f"{use.returned:,}") for name, use in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["", *("  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for name, *rest in cells)]


STATS = Tool("ctx_stats", "Bytes processed against bytes returned.", StatsArguments, stats, "reads")
