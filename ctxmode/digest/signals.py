"""What one line says about trouble, judged by words that most tools share."""

import re

ERROR = 1.0
WARNING = 0.3

# Every line that `severity` rates holds one of these in lower case, so a large input is searched for them first.
TROUBLE_STEMS = (
    "err", "fail", "fatal", "exception", "panic", "traceback", "assert", "warn", "critical", "not found",
    "no such", "denied", "refused", "cannot", "could not", "unable", "fault", "abort", "killed", "timed out",
    "caused by", "not ok",
)  # fmt: skip

_HARMLESS = re.compile(
    r"""\b(?:0|no|zero|without)\ (?:errors?|fail\w*|warnings?)\b
    | \b(?:errors?|fail\w*|warnings?|exception)["']?\s*[:=]\s*(?:0\b|null|none|nil|false|""|\[\])""",
    re.I | re.X,
)
_PASSING = re.compile(r"\bPASS(?:ED)?\b|^\s*(?:ok\b|[✓✔√])|\.\.\. ?ok\s*$")
_ERROR = re.compile(
    r"""(?<![\w/.=-])(?i:errors?|fail(?:ed|ures?|ing|s)?|fatal|panic(?:ked)?|critical|exception|traceback|abort(?:ed|ing)
        |killed|assertion)(?![\w/-]|\.\w)
    | =(?i:error|fatal)\b | \w(?:Error|Exception)\b(?![./(]) | \bERR!? | ^E\ {2,} | ^\s*not\ ok\b | Caused\ by
    | (?i:not\ found|no\ such\ file|permission\ denied|connection\ refused|segmentation\ fault|timed\ out
        |\bcannot\ |could\ not\ |unable\ to\ )""",
    re.X,
)
_WARNING = re.compile(r"(?i:\bwarn(?:ing)?\b)|\wWarning\b")
_SUMMARY = re.compile(
    r"\b\d+ (?:tests? )?(?:passed|failed|passing|failing|errors?|failures?|problems?|examples)\b"
    r"|\bRan \d+ tests?|\bTests(?: run)?:|\bBUILD (?:SUCCESS|FAIL)|^test result:",
)
_EXIT = re.compile(r"(?i)\bexit(?:ed)?(?: with)?(?: code| status)?:? [1-9]\d*\b")
_VARIABLE = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


def severity(line: str) -> float:
    lowered = line.lower()
    if not line.startswith("E  ") and not any(stem in lowered for stem in TROUBLE_STEMS):
        return 0.0
    line = _HARMLESS.sub("", line)
    error, warning = _ERROR.search(line), _WARNING.search(line)
    if warning and (not error or warning.start() < error.start()):
        return WARNING
    return ERROR if error and not _PASSING.search(line) else 0.0


def is_summary(line: str) -> bool:
    """A tool's own count of results."""
    return bool(_SUMMARY.search(line))


def reports_exit(line: str) -> bool:
    """A CI system or a wrapper saying that a step failed."""
    return "xit" in line and bool(_EXIT.search(line))


def template(line: str) -> str:
    """The same for lines that differ only in numbers and hashes."""
    return _VARIABLE.sub("0", line)
