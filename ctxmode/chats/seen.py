"""The lines of files that each agent of a chat has in its context, as checksums in plain files.

Every read passes here, so this imports next to nothing. Whatever is lost or in doubt only makes a read whole.
"""
# Importing pathlib would take longer than all of this.
# ruff: noqa: PTH103, PTH105, PTH108, PTH111, PTH118, PTH123, PTH202, PTH204, PTH208

import json
import os
from zlib import adler32, crc32

from ctxmode.hosts.reads import Read

# Hosts drop old results from a chat that has been idle for an hour.
IDLE_S = 30 * 60
# A shorter run saves less than its note and the break cost.
MIN_RUN_LINES, MIN_RUN_CHARS = 10, 400
SURROUNDING_LINES = 3
# Matching a longer file could take seconds.
MAX_LINES = 10_000
FOLDED_FROM_CHARS = 16_000
UNKNOWN = 0
_ABOUT = "about"
_ENDING_BYTES = 200


class SeenChat:
    """One chat's folder. It exists while the chat's reads are followed."""

    def __init__(self, chat_id: str) -> None:
        self.folder = os.path.join(_top(), _name(chat_id))
        try:
            with open(os.path.join(self.folder, _ABOUT), "rb") as file:
                known_id, self.folds, self.transcript = json.load(file)
        except (OSError, ValueError):
            known_id, self.folds, self.transcript = None, False, ""
        self.is_followed = known_id == chat_id
        self._chat_id = chat_id

    def follow(self, now: float, transcript: str, *, folds: bool) -> None:
        """Start or go on following the chat's reads."""
        if self.is_followed:
            self.touch(now)
        else:
            self.forget()
        if not self.is_followed or (self.folds, self.transcript) != (folds, transcript):
            self.is_followed, self.folds, self.transcript = True, folds, transcript
            os.makedirs(self.folder, 0o700, exist_ok=True)
            _save(os.path.join(self.folder, _ABOUT), [self._chat_id, folds, transcript])
            os.utime(os.path.join(self.folder, _ABOUT), (now, now))

    def touch(self, now: float) -> None:
        """Note that the chat is at work. After a long pause, it is taken to have nothing."""
        about = os.path.join(self.folder, _ABOUT)
        if abs(now - os.path.getmtime(about)) > IDLE_S:
            self.forget()
        os.utime(about, (now, now))

    def forget(self) -> None:
        """Take it that no agent of the chat has any line."""
        for name in os.listdir(self.folder) if os.path.isdir(self.folder) else ():
            if name.endswith(".json"):
                try:  # noqa: SIM105 (importing contextlib takes longer)
                    os.unlink(os.path.join(self.folder, name))
                except FileNotFoundError:
                    pass  # Another hook was quicker.


class SeenFile:
    """What one agent has of one file."""

    def __init__(self, chat: SeenChat, agent_id: str, path: str) -> None:
        self._chat = chat
        self._key = adler32(f"{agent_id} {path}".encode(errors="replace"))
        """Tells apart two files that share a place. No path is kept, since the user may have excluded it."""
        self._place = os.path.join(chat.folder, f"{_name(agent_id + path)}.json")
        self.lines: list[int] = []
        """The checksum of each line, or UNKNOWN."""
        self.ending = transcript_ending(chat.transcript)
        """How the chat's transcript ended when the agent last got lines."""
        self.since = self.ending[0]
        """Its size when the agent first did."""
        self.call_id = ""
        self.shortened: list[list[object]] = []
        """The ranges of the reads that were shortened, and have not been repeated."""
        self.was_folded = False
        try:
            with open(self._place, "rb") as file:
                key, *state = json.load(file)
        except (OSError, ValueError):
            return  # Never read, or forgotten.
        if key == self._key:
            self.lines, self.since, self.ending, self.call_id, self.shortened, self.was_folded = state

    def reset(self) -> None:
        """Take it that the agent has nothing of the file."""
        self.lines, self.since = [], transcript_ending(self._chat.transcript)[0]

    def runs_in(self, read: Read) -> list[range]:
        """Return the long runs of a read that the agent has, as positions in it, less the surroundings of changes."""
        if read.range in self.shortened or len(self.lines) < MIN_RUN_LINES:
            return []
        runs = []
        for _, start, length in _matches(self.lines, checksums(read.lines)):
            stop = start + length
            run = range(
                start and start + SURROUNDING_LINES, stop if stop == len(read.lines) else stop - SURROUNDING_LINES
            )
            if len(run) >= MIN_RUN_LINES and sum(len(read.lines[place]) for place in run) >= MIN_RUN_CHARS:
                runs.append(run)
        return runs

    def may_fold(self, read: Read) -> bool:
        """Return True if the read is of a kind that is folded, and the agent has not asked for it again."""
        is_large = read.is_whole and len(read.text) > FOLDED_FROM_CHARS
        return self._chat.folds and is_large and not self.was_folded and read.range not in self.shortened

    def note_read(self, read: Read, call_id: str, withheld: "list[range] | None" = None) -> None:
        """Record that the agent has the lines of a read, but for those at the `withheld` positions."""
        got = checksums(read.lines)
        for run in withheld or ():
            got[run.start : run.stop] = [UNKNOWN] * len(run)
        before = read.first_line - 1
        if read.is_whole or before > MAX_LINES:
            self.lines = got if read.is_whole else []
        else:
            self.lines += [UNKNOWN] * (before - len(self.lines))
            self.lines[before : before + len(got)] = got
        self.call_id = call_id
        self._save()

    def note_written(self, text: str) -> None:
        """Record that the agent wrote the whole file."""
        self.lines, self.shortened = checksums(text.split("\n")), []
        self._save()

    def note_edit(self, original: str, old: str, new: str) -> None:
        """Record that the agent put `new` for `old`. The lines at each end of that count as changed."""
        current = checksums(original.split("\n"))
        lines = [UNKNOWN] * len(current)
        if old and original.count(old) == 1:
            for _, start, length in _matches(self.lines, current):
                lines[start : start + length] = current[start : start + length]
            written = checksums(new.split("\n"))
            written[0] = written[-1] = UNKNOWN
            first = original.count("\n", 0, original.index(old))
            lines[first : first + old.count("\n") + 1] = written
        self.lines, self.shortened = lines, []
        self._save()

    def _save(self) -> None:
        self.ending = transcript_ending(self._chat.transcript)
        state = [self.lines[:MAX_LINES], self.since, self.ending, self.call_id, self.shortened, self.was_folded]
        _save(self._place, [self._key, *state])


def checksums(lines: list[str]) -> list[int]:
    """Return a checksum for each line. None is UNKNOWN."""
    return [crc32(line.encode(errors="replace")) + 1 for line in lines]


def transcript_ending(path: str, size: int | None = None) -> list[int]:
    """Return a transcript's size and a checksum of its last bytes, now or when it had this size."""
    if not os.path.isfile(path):
        return [0, 0]
    size = os.path.getsize(path) if size is None else size
    with open(path, "rb") as file:
        start = file.seek(max(size - _ENDING_BYTES, 0))
        return [size, crc32(file.read(size - start))]


def remove_chats(chat_id: str | None = None, silent_since: float = float("inf")) -> None:
    """Stop following one chat, or all that have been silent since a time."""
    from shutil import rmtree

    names = os.listdir(_top()) if os.path.isdir(_top()) else []
    for name in [_name(chat_id)] if chat_id else names:
        folder = os.path.join(_top(), name)
        about = os.path.join(folder, _ABOUT)
        if not os.path.isfile(about) or os.path.getmtime(about) < silent_since:
            rmtree(folder, ignore_errors=True)


def _matches(known: list[int], lines: list[int]) -> list[tuple[int, int, int]]:
    """Return where each stretch that both have starts in each, and its length."""
    if len(lines) > MAX_LINES or len(set(known).intersection(lines)) < MIN_RUN_LINES // 2:
        return []
    from difflib import SequenceMatcher

    return [(block.a, block.b, block.size) for block in SequenceMatcher(None, known, lines).get_matching_blocks()]


def _save(path: str, value: object) -> None:
    draft = f"{path}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(json.dumps(value).encode())
    os.replace(draft, path)


def _name(text: str) -> str:
    return f"{crc32(text.encode(errors='replace')):08x}"


def _top() -> str:
    return os.path.join(os.path.expanduser(os.environ.get("CTXMODE_HOME") or "~/.ctxmode"), "seen")
