"""A run beside the earlier runs of the same command."""

import logging
from collections.abc import Iterator, Sequence

from ctxmode.base.errors import SourceGone, StoreDamaged, StoreError
from ctxmode.digest.changes import compare
from ctxmode.digest.choose import habits
from ctxmode.digest.model import Failure
from ctxmode.pipeline.stores import Stores
from ctxmode.sources.status import State, Status
from ctxmode.sources.store import RUN, Source

log = logging.getLogger(__name__)

RUNS_SEARCHED = 50
MAX_FAILURES_KEPT = 500
# Reading the passing run must not double the time of a large reply.
MAX_PASSING_BYTES = 20_000_000
MIN_LINE_BYTES = 40
_SAME = ("language", "cwd", "file")


class EarlierRuns:
    """Only runs that exited by themselves are compared: one that was cut short proves no failure gone."""

    def __init__(self, workspace: Stores, source: Source) -> None:
        self._sources = workspace.sources
        self._source = source
        self._is_stored_run = source.kind == RUN and bool(source.handle)
        self._exited = self._is_stored_run and _exited(source)
        self.previous = next(self._earlier(), None) if self._exited else None

    def _earlier(self) -> Iterator[Source]:
        """The very last one is nearly always the one wanted, so the rest are read only if it is not."""
        for skipped, limit in ((0, 1), (1, RUNS_SEARCHED)) if self._is_stored_run else ():
            for run in self._sources.earlier_runs(self._source, limit)[skipped:]:
                if _exited(run) and all(run.facts.get(key) == self._source.facts.get(key) for key in _SAME):
                    yield run

    def usual(self) -> frozenset[str]:
        passing = next((run for run in self._earlier() if not Status.load(run.facts).failed), None)
        if not passing or passing.size > MAX_PASSING_BYTES or passing.is_binary:
            return frozenset()
        try:
            return habits(self._sources.passages(passing))
        except SourceGone:  # It has just expired, and this digest can do without it.
            return frozenset()

    def changes(self, failures: Sequence[Failure], max_bytes: int) -> str:
        """Remember this run's failures for the next, and say how they differ from the last."""
        failures = failures[:MAX_FAILURES_KEPT]
        if failures and self._exited:
            try:
                with self._sources.write() as writer:
                    writer.note(self._source, failures=[[failure.key, failure.label] for failure in failures])
            except StoreDamaged:
                raise  # This run went with the file.
            except StoreError as error:
                log.warning("The next run will not be compared with this one: %s", error)
        if not self.previous or max_bytes < MIN_LINE_BYTES:
            return ""
        then, now = Status.load(self.previous.facts), Status.load(self._source.facts)
        before = [Failure(*failure) for failure in self.previous.facts.get("failures", ())]
        # A failed run with no failure that we could name says nothing about which are new or gone.
        if (then.failed and not before) or (now.failed and not failures):
            return ""
        return compare(failures, before, f"{self.previous.handle} ({then.ending()})", max_bytes)


def _exited(run: Source) -> bool:
    return Status.load(run.facts).state == State.EXITED
