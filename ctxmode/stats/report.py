"""The ledger's rows, added up into the net saving and its parts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ctxmode.stats.ledger import Digests, Entry, Ledger, Overhead, Usage, total
from ctxmode.stats.prices import CHARS_PER_TOKEN, TURN_BYTES

COMMAND_LINE = "cli"
# By the names in the ledger, which may be those of an earlier release.
_COST_OF_TOOL = {"briefs and hints": "briefs_and_hints", "ctx_get": "follow_up_reads", "ctx_search": "follow_up_reads"}
OVERHEAD = "tool list and instructions"
FOLLOW_UPS = "follow-ups"
_COSTS = ("replies", "follow_up_reads", "follow_up_turns", "read_back", "briefs_and_hints", *Overhead._fields)
LATEST_CALLS = 1000
PAGE_NAME = "stats.html"


@dataclass(slots=True)
class Tally:
    """The figures of one tool, day, chat or project."""

    usage: Usage = field(default_factory=Usage)
    saved: int = 0
    """The baseline, less replies and overhead. Unlike the net saving, it includes the command line."""


@dataclass
class Report:
    """The figures of a chat, a project, or all projects."""

    title: str
    groups: dict[str, dict[str, Tally]]
    """Rows by tool and by day, and by session or project where there are several."""
    whole: Usage = field(default_factory=Usage)
    baseline: int = 0
    costs: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COSTS, 0))
    chats: int = 0
    command_line: Usage = field(default_factory=Usage)
    old_calls: int = 0
    subjects: dict[str, Digests] = field(default_factory=dict)
    latest: list[tuple[str, str, Usage]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def net(self) -> int:
        """The bytes saved, after every cost."""
        return self.baseline - sum(self.costs.values())

    @property
    def digests(self) -> Digests:
        """The counts of all digests."""
        return _sum(self.subjects.values())

    @property
    def weakest(self) -> list[tuple[str, Digests]]:
        """The subjects, first those whose digests most often needed a follow-up."""
        return sorted(self.subjects.items(), key=lambda row: (-row[1].followed, -row[1].digests, row[0]))

    def add(self, ledger: Ledger, session: str | None = None, project: str = "") -> None:
        """Add the entries of one ledger, or of one chat in it."""
        # All is read first, so that a damaged ledger adds nothing.
        entries, overheads, digests = ledger.entries(session), ledger.overheads(session), ledger.digests(session)
        followed = ledger.followed(session)
        for chat, day, turns, saved in followed:
            if chat != COMMAND_LINE:
                self.costs["follow_up_turns"] += turns * TURN_BYTES
                self.costs["read_back"] += saved
                keys = {"tool": FOLLOW_UPS, "day": day, "session": chat, "project": project}
                self._add_to_rows(keys, Usage(), -turns * TURN_BYTES - saved)
        for entry in entries:
            self._add_calls(entry, project)
        for chat, day, overhead in overheads:
            self.chats += 1
            for name, amount in overhead._asdict().items():
                self.costs[name] += amount
            self._add_to_rows(
                {"tool": OVERHEAD, "day": day, "session": chat, "project": project}, Usage(), -sum(overhead)
            )
        for subject, counts in digests.items():
            self.subjects[subject] = _sum([self.subjects.get(subject, Digests()), counts])

    def data(self) -> dict[str, Any]:
        """Return the report as `--json` gives it."""
        groups = {
            f"by_{name}": {key: {**row.usage._asdict(), "saved": row.saved} for key, row in rows.items()}
            for name, rows in self.groups.items()
        }
        for name in (OVERHEAD, FOLLOW_UPS):  # Scripts take these keys for tools. Both are under `net`.
            groups["by_tool"].pop(name, None)
        return {
            **self.whole._asdict(),
            **groups,
            "net": {
                "baseline": self.baseline,
                **self.costs,
                "saved": self.net,
                "estimated_tokens": tokens(self.net),
                "bytes_per_token": CHARS_PER_TOKEN,
                "chats": self.chats,
            },
            "digests": {**self.digests._asdict(), "by_command": {name: row._asdict() for name, row in self.weakest}},
            "latest_calls": [{"tool": tool, "handle": handle, **use._asdict()} for tool, handle, use in self.latest],
        }

    def _add_calls(self, entry: Entry, project: str) -> None:
        usage = entry.usage
        self.whole = total([self.whole, usage])
        keys = {"tool": entry.tool, "day": entry.day, "session": entry.session, "project": project}
        self._add_to_rows(keys, usage, 0 if entry.is_old else usage.baseline - usage.returned)
        if entry.is_old:
            self.old_calls += usage.calls
        elif entry.session == COMMAND_LINE:
            self.command_line = total([self.command_line, usage])
        else:
            self.baseline += usage.baseline
            self.costs[_COST_OF_TOOL.get(entry.tool, "replies")] += usage.returned

    def _add_to_rows(self, keys: Mapping[str, str], usage: Usage, saved: int) -> None:
        for name, rows in self.groups.items():
            row = rows[keys[name]]
            row.usage, row.saved = total([row.usage, usage]), row.saved + saved


def empty(title: str, *groups: str) -> Report:
    """Return a report without entries, grouped by tool, by day and by these."""
    return Report(title, {name: defaultdict(Tally) for name in ("tool", "day", *groups)})


def tokens(amount: int) -> int:
    """Estimate the tokens in so many bytes."""
    return int(amount / CHARS_PER_TOKEN)


def _sum(counts: Iterable[Digests]) -> Digests:
    return Digests(*map(sum, zip(*counts, strict=True)))
