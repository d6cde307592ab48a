"""Say which failures are new since an earlier run of the same command, which remain, and which are gone."""

from collections.abc import Sequence

from ctxmode.digest.model import Failure
from ctxmode.text.measure import clip, size

NAMES_SHOWN = 3


def compare(now: Sequence[Failure], before: Sequence[Failure], since: str, max_bytes: int) -> str:
    """Write one line that names failures in words, as the earlier reply may be out of the model's context."""
    earlier, current = ({failure.key for failure in failures} for failures in (before, now))
    groups = {
        "new": [failure for failure in now if failure.key not in earlier],
        "still failing": [failure for failure in now if failure.key in earlier],
        "gone": [failure for failure in before if failure.key not in current],
    }
    line = ""
    for shown in range(NAMES_SHOWN, -1, -1):
        parts = [_part(name, failures, shown if before else 0) for name, failures in groups.items() if failures]
        line = f"since {since}: {' · '.join(parts)}" if parts else ""
        if size(line) <= max_bytes:
            break
    return clip(line, max_bytes)


def _part(name: str, failures: list[Failure], shown: int) -> str:
    labels = [failure.label for failure in failures[:shown]]
    if not labels:
        return f"{len(failures)} {name}"
    if shown < len(failures):
        labels.append("…")
    return f"{len(failures)} {name} ({'; '.join(labels)})"
