"""How much each sign counts when a digest chooses its lines.

A line's worth is roughly the chance that the model needs it, and a plain error is worth 1. A weight is here only
because the labelled logs lose answers without it, or outgrow their size. Each has a test that fails without it.
"""

from dataclasses import dataclass


@dataclass(slots=True)
class Weights:
    """The worth of a kind of line, or the factor that a circumstance puts on it."""

    suspect: float = 0.55
    """A line with a word that errors use. Harmless lines use such words too."""
    verdict: float = 0.4
    """A line that says that something failed. The exit status has said that, and it does not say why."""
    warning: float = 0.09
    """A warning beside errors. It is just too little to be shown."""
    lone_warning: float = 0.4
    """A warning where no error explains the failure, since many tools fail on warnings."""
    remark: float = 0.3
    """The factor for a line that only belongs to a warning, or repeats a script."""
    library_frame: float = 0.25
    """The factor for a library's stack frame, so that a long trace leaves room for the project's own frames."""
    job_name: float = 0.3
    """The name of a CI job, which tells which part of a matrix failed."""

    far: float = 0.6
    """The factor that an error tends to, the more lines follow it. A tool seldom goes on for long after a fatal one."""
    outside_step: float = 0.09
    """The factor for a line outside the failing step of a CI log. The other steps passed, whatever they printed."""
    before_step: float = 0.5
    """The factor for a line just before a failing step that names no error. The cause may be an earlier step's."""
    crowding: float = 0.93
    """The factor for each earlier failure that starts with the same words, so that one kind does not fill the reply."""
    with_trace: float = 1.8
    """The factor for an error with a stack trace, which was raised and not just printed."""

    test_distance: float = 0.3
    """The power to which a failed test's nearness is raised. All failed tests count, wherever they stand."""
    logged_by_tests: float = 0.4
    """The factor for an error far from every failed test. A test that passed has most likely logged it."""
    in_report: float = 0.5
    """The factor for the other lines of a failed test's report, such as its code and its values."""
    captured: float = 0.5
    """The factor for an error that a failed test printed, which is often the cause behind its assertion."""

    below: float = 0.86
    """The factor from one line to the next below an error, where its explanation usually follows."""
    above: float = 0.7
    """The factor from one line to the next above an error. What came before says less."""
    into_routine: float = 0.6
    """The factor for stepping from an error into the tool's routine output, where its account has ended."""

    ending: float = 0.8
    """The last line of a failing step. It explains the failure when nothing else does."""
    ending_decay: float = 0.94
    """The factor from one line of that ending to the one before it."""
    ending_noise: float = 0.98
    """The factor for each line of progress or the like that the ending passes over, so that it ends somewhere."""
    short_step: float = 0.5
    """The share of the ending's worth that every line of a short failing step gets, so that it is shown whole."""

    length: float = 0.25
    """The power of a line's length by which its worth is divided. It breaks ties, and does not beat relevance."""


WEIGHTS = Weights()
