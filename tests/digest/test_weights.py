"""Each weight puts one line before another, and without the weight it does not."""

from dataclasses import fields

import pytest

from ctxmode.digest import failures
from ctxmode.digest.clean import lines_of
from ctxmode.digest.model import FILLER, DigestRequest
from ctxmode.digest.sheet import Sheet
from ctxmode.digest.weights import WEIGHTS, Weights
from ctxmode.text.lines import Passage
from digesting import digested

FIRST = "error: the first one, which is never lost\n" + "\n" * 9
APART = "\n" * 9
ROUTINE = "".join(f"Compiling part {n}\n" for n in range(200))
WORDS = [first + second for first in ("ba", "de", "fi", "go", "lu", "my") for second in "klmnprstvz"]
VARIED = "".join(f"{word} went by\n" for word in WORDS)
STEP = "##[group]Run make\n##[endgroup]\n{}##[error]Process completed with exit code 2.\n"
TEST = "____ test_{0} ____\n{1}E   assert {0}\n"
NOTHING = None

# By weight: the value that turns it off, a log, and a line that must be worth more than another, or than filler.
CASES = {
    "suspect": (1, f"{FIRST}error: no disk{APART}a cache is missing{APART}{ROUTINE}", "no disk", "missing"),
    "verdict": (1, f"{FIRST}a cache is missing{APART}Build failed{APART}{ROUTINE}", "missing", "Build failed"),
    "warning": (1, f"{FIRST}warning: old{APART}{ROUTINE}", NOTHING, "warning: old"),
    "lone_warning": (0.09, f"warning: old{APART}{ROUTINE}", "warning: old", NOTHING),
    "remark": (1, f"{FIRST}error: no disk\n+ echo traced\nand why{APART}{ROUTINE}", "and why", "traced"),
    "library_frame": (1, f"{FIRST}error: no\n  at java.Lib(L.java:1)\n  at shop.Own(O.java:2){APART}{ROUTINE}", "Own", "Lib"),
    "job_name": (0, f"Complete job name: windows{APART}{ROUTINE}" + STEP.format("error: no\n"), "windows", NOTHING),
    "far": (1, f"{FIRST}error: early{APART}{ROUTINE}fatal: late{APART}the end\n", "late", "early"),
    "outside_step": (1, f"error: optional{APART}" + STEP.format("error: no\n"), NOTHING, "optional"),
    "before_step": (0, f"error: the cause{APART}" + STEP.format("it stopped\n"), "the cause", NOTHING),
    "crowding": (1, f"{FIRST}fatal: rare{APART}" + "".join(f"error: lint {word}{APART}" for word in WORDS[:9]) + ROUTINE, "rare", WORDS[8]),
    "with_trace": (1, f"{FIRST}error: raised\n  at shop.Own(O.java:2){APART}go on\ngo on\ngo on\nfatal: printed{APART}{ROUTINE}", "error: raised", "fatal: printed"),
    "test_distance": (1, f"{FIRST}FAILED test_a{APART}fatal: printed{APART}{ROUTINE}", "test_a", "printed"),
    "logged_by_tests": (1, f"{FIRST}FAILED test_a{APART}fatal: beside{APART}{ROUTINE}panic: logged{APART}{ROUTINE}", "beside", "logged"),
    "in_report": (0, TEST.format("a", VARIED) + f"==== done ====\n{ROUTINE}", WORDS[35], NOTHING),
    "captured": (0, TEST.format("a", "") + f"--- Captured log ---\n{ROUTINE}ERROR no database\n{ROUTINE}==== done ====\n{ROUTINE}", "no database", NOTHING),
    "below": (1, f"{FIRST}error: no\n{VARIED}{APART}{ROUTINE}", NOTHING, WORDS[40]),
    "above": (1, f"{FIRST}earlier\nerror: no\nlater{APART}{ROUTINE}", "later", "earlier"),
    "into_routine": (1, f"{FIRST}error: no\n{ROUTINE}{APART}{VARIED}", NOTHING, "part 20"),
    "ending": (0, f"{ROUTINE}the reason\nthe end\n", "the reason", NOTHING),
    "ending_decay": (1, f"{ROUTINE}{VARIED}", NOTHING, WORDS[0]),
    "ending_noise": (1, f"{ROUTINE}long ago\n" + "-----\n" * 900 + "the end\n", NOTHING, "long ago"),
    "short_step": (0, STEP.format(VARIED), WORDS[0], NOTHING),
}  # fmt: skip


def comes_first(log, wanted, other):
    sheet = Sheet(list(lines_of(Passage(1, log))))
    candidates = failures.read(sheet, DigestRequest(4000, failed=True)).candidates

    def worth(text):
        return 2 * FILLER if text is NOTHING else next(one.worth for one in candidates if text in one.text)

    return worth(wanted) > worth(other)


@pytest.mark.parametrize("name", CASES)
def test_a_weight_puts_one_line_before_another(name, monkeypatch):
    off, *case = CASES[name]
    assert comes_first(*case)
    monkeypatch.setattr(WEIGHTS, name, off)
    assert not comes_first(*case)


def test_of_two_errors_that_are_worth_about_the_same_the_shorter_is_shown(monkeypatch):
    log = f"{FIRST}panic: short{APART}fatal: {'long ' * 30}{APART}{ROUTINE}"
    assert "panic: short" in digested(log, 1, budget=235)
    monkeypatch.setattr(WEIGHTS, "length", 0)
    assert "panic: short" not in digested(log, 1, budget=235)


def test_every_weight_has_a_test():
    assert {field.name for field in fields(Weights)} == {*CASES, "length"}
