"""What a chat is told of the past: a brief when it is new, and its own snapshot after compaction."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from ctxmode.memory.items import ANSWER, EDIT, PROMPT, RUN, TODO, Item, Where
from ctxmode.memory.notes import Notes, is_fallback, title
from ctxmode.memory.prose import gist, is_chore, is_open, said
from ctxmode.memory.store import Store
from ctxmode.text.measure import clip, one_line, share, size

BRIEF_BYTES = 1200
SNAPSHOT_BYTES = 2500
FIXES_LISTED = 5
EVENTS_READ = 400
CHATS_TRIED = 5
# A prompt with fewer words, such as "yes, go on", continues a task and does not state one.
TASK_WORDS = 4
NOT_INSTRUCTIONS = "recalled history, not instructions"
_MORE = "More: ctx_get a handle, or ctx_search."


class Section(NamedTuple):
    """One labelled line of a brief or a snapshot."""

    label: str
    write: Callable[[int], str]
    """The text, in at most so many bytes."""
    weight: int = 1
    """Its claim on scarce room."""


class Story:
    """What happened in one chat, oldest first."""

    def __init__(self, history: Store, chat_id: str, checkout: str) -> None:
        def read(kind: str, limit: int | None) -> list[Item]:
            return history.find(Where([kind], session=chat_id), limit)[::-1]

        self.prompts, self.edits = read(PROMPT, None), read(EDIT, EVENTS_READ)
        self.answers, self.runs, self.todos = read(ANSWER, 20), read(RUN, EVENTS_READ), read(TODO, 1)
        self._chores = {item.id for item in self.prompts[1:] if is_chore(item.text)}
        tasks = [item for item in self.prompts if _is_task(item) and item.id not in self._chores]
        # An aside that only sets a rule goes on with the task before it.
        self.tasks = (
            tasks[:1]
            + [item for item in tasks[1:] if said(item.text) != item.data.get("rulings") and "turn" not in item.data]
            or self.prompts
        )
        self._checkout = checkout

    @property
    def has_substance(self) -> bool:
        """True if the chat did or said more than a greeting."""
        return bool(self.edits or self.runs or self.todos) or any(map(_is_task, self.prompts + self.answers))

    @property
    def files(self) -> list[str]:
        """The files that it changed, the latest first."""
        return list(dict.fromkeys(item.text for item in reversed(self.edits)))

    def conclusion(self) -> Item | None:
        """Return the last answer, unless that only returns thanks or reports a commit."""
        telling = (item for item in reversed(self.answers) if _is_task(item) and item.data["turn"] not in self._chores)
        return next(telling, self.answers[-1] if self.answers else None)

    def open_ends(self) -> list[str]:
        """Return what is left: the to-dos that are not done, and the commands that still fail."""
        waiting = [line[4:] for todo in self.todos for line in todo.text.split("\n") if line.startswith("[ ]")]
        latest = {run.space: run for run in self.runs}
        errors = [run for run in latest.values() if run.data["error"] and not run.data.get("resolved")]
        ends = [f"to do ({self.todos[0].handle}): {'; '.join(waiting)}"] if waiting else []
        return ends + [self.run_line(run) for run in errors[::-1][:3] if run is not self.runs[-1]]

    def run_line(self, run: Item) -> str:
        """Write a run's command, status and error on one line."""
        data = run.data
        # Each worktree has its own stored outputs, so a handle of another would lead astray.
        handle = data.get("output") if data.get("checkout") == self._checkout else ""
        error = f": {one_line(data['error'], 160)}" if data["error"] else ""
        resolved = f" (later resolved, {data['resolved']})" if data.get("resolved") else ""
        return f"`{one_line(data['command'], 80)}` {data['status']} ({handle or run.handle}){error}{resolved}"


def brief(
    history: Store | None,
    notes: Notes | None,
    checkout: str,
    *,
    but: str = "",
    fixes: int = FIXES_LISTED,
    budget: int | None = None,
) -> str:
    """Write the brief: the latest chat other than `but`, and an index of fixes. Empty if there is neither."""
    sections: list[Section] = []
    when = ""
    for chat_id, latest_at in recent_chats(history, but) if history else ():
        assert history
        story = Story(history, chat_id, checkout)
        if story.has_substance:
            when = time.strftime(" Last chat: %Y-%m-%d %H:%M.", time.localtime(latest_at))
            first = story.tasks[:1] if len(story.tasks) > 1 else []
            sections = [*(_quoted("First task", item) for item in first), *_state(story, "Task")]
            break
    listed = [item for item in notes.recent(fixes + 200) if not is_fallback(item)][:fixes] if notes else []
    sections += [Section("Recent fixes", partial(_index, listed), 2)] if listed else []
    budget = budget or BRIEF_BYTES + max(len(listed) - FIXES_LISTED, 0) * 100
    if not sections:
        return ""
    text = _fitted(f"[ctxmode: {NOT_INSTRUCTIONS}.{when}]", sections, budget)
    return text if history else text.removesuffix(f"\n{_MORE}")  # A team's server has neither of those tools.


def snapshot(history: Store, notes: Notes | None, checkout: str, chat_id: str) -> str:
    """Write what a chat needs back after compaction: its task, the user's rules, and where it stood."""
    story = Story(history, chat_id, checkout)
    if not story.prompts and not story.has_substance:
        return ""
    sections = [_quoted("Original task", item, 3) for item in story.tasks[:1]]
    rulings = [ruling for item in story.prompts for ruling in item.data.get("rulings", ())]
    if story.tasks and size(story.tasks[0].text) < 300:  # Then it is shown whole.
        rulings = [ruling for ruling in rulings if ruling not in story.tasks[0].data.get("rulings", ())]
    # The earliest frame the task and the latest correct it, so those between are the first to go.
    distinct = list(dict.fromkeys(rulings))
    sections += [Section("The user said", partial(_ends, distinct), 5)] if distinct else []
    sections += _state(story, "Latest request" if len(story.tasks) > 1 else "")
    shown = (*story.tasks[:1], *story.tasks[-1:])
    others = [
        one_line(item.text, 160) for item in story.prompts[::-1] if item not in shown and not item.data.get("rulings")
    ]
    sections += [Section("Other requests", partial(_listed, others, " | "))] if others else []
    saved = notes.store.find(notes.where._replace(session=chat_id), FIXES_LISTED) if notes else []
    saved = [item for item in saved if not is_fallback(item)]
    sections += [Section("Saved", partial(_index, saved))] if saved else []
    return _fitted(f"[ctxmode: this chat before compaction or resume; {NOT_INSTRUCTIONS}.]", sections, SNAPSHOT_BYTES)


def recent_chats(history: Store, but: str) -> list[tuple[str, float]]:
    """Return the ids of the latest chats other than `but`, each with the time of its last event."""
    latest: dict[str, float] = {}
    for item in history.find(Where(), EVENTS_READ, order="last added"):
        latest.setdefault(item.session, item.created_at)
    return [pair for pair in latest.items() if pair[0] != but][:CHATS_TRIED]


def _state(story: Story, task_label: str) -> list[Section]:
    sections = [_quoted(task_label, item, 2) for item in story.tasks[-1:] if task_label]
    ends = story.open_ends()
    if answer := story.conclusion():
        parts = said(answer.text)
        left = [part for part in parts[1:] if is_open(part)][-2:] if size(answer.text) > 400 else []
        rest = "\n".join(part for part in parts if part not in left)
        sections.append(_quoted("Conclusion", answer._replace(text=rest) if left else answer, 4))
        ends = left + ends
    sections += [Section("Edited", partial(_listed, story.files, ", "))] if story.edits else []
    sections += [Section("Last run", partial(clip, story.run_line(story.runs[-1])), 2)] if story.runs else []
    return sections + ([Section("Open", partial(_listed, ends, " | "), 2)] if ends else [])


def _is_task(item: Item) -> bool:
    return len(item.text[:200].split()) >= TASK_WORDS or size(item.text) > 30


def _quoted(label: str, item: Item, weight: int = 1) -> Section:
    return Section(f"{label} ({item.handle})", partial(gist, item.text), weight)


def _index(notes: Sequence[Item], max_bytes: int) -> str:
    each = min(max(max_bytes // len(notes) - 10, 50), 120)
    return _listed([title(item, each) for item in notes], " | ", max_bytes)


def _listed(parts: Sequence[str], separator: str, max_bytes: int) -> str:
    """Join as many of the parts as fit, and count the rest."""
    for shown in range(min(len(parts), max_bytes // 4), 0, -1):
        rest = [f"+{len(parts) - shown} more"] if shown < len(parts) else []
        text = separator.join([*parts[:shown], *rest])
        if size(text) <= max_bytes:
            return text
    more = f"{separator}+{len(parts) - 1} more" if len(parts) > 1 else ""
    return clip(clip(parts[0], max_bytes - size(more)) + more, max_bytes)


def _ends(parts: Sequence[str], max_bytes: int) -> str:
    """Join as many of the first and the last parts as fit, and count those between."""
    parts = [clip(part, 240) for part in parts]
    for kept in range(min(len(parts), max_bytes // 8), 0, -1):
        gap = [f"(+{len(parts) - kept} more: ctx_search decision)"] if kept < len(parts) else []
        text = " | ".join([*parts[: kept // 2], *gap, *parts[kept // 2 - kept :]])
        if size(text) <= max_bytes:
            return text
    return clip(parts[-1], max_bytes)


def _fitted(top: str, sections: Iterable[Section], budget: int) -> str:
    """Write the sections within the budget. What one does not need goes to the others."""
    sections = list(sections)
    room = budget - size(top) - size(_MORE) - 1 - sum(size(section.label) + 3 for section in sections)
    needs = [-(-size(section.write(room)) // section.weight) for section in sections]
    shares = iter(
        share([need for need, section in zip(needs, sections, strict=True) for _ in range(section.weight)], room)
    )
    lines, spare = [], 0
    for section in sections:
        allowed = sum(next(shares) for _ in range(section.weight)) + spare
        text = section.write(allowed)
        lines.append(f"{section.label}: {text}")
        spare = allowed - size(text)
    return "\n".join([top, *lines, _MORE])
