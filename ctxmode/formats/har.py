"""Read a browser's HAR file as its requests: counts by status, those that failed, and the slowest."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ctxmode.digest.model import BACKGROUND, FINDING, USEFUL, Draft, Sample, fading, note
from ctxmode.formats.json_document import load, opens_with
from ctxmode.formats.spec import Record, Records
from ctxmode.formats.structure import at, items_at
from ctxmode.text.lines import Passage
from ctxmode.text.measure import clip, count, one_line

COLUMNS = ("started", "method", "url", "status", "time_ms", "size", "type", "error")
SLOWEST_SHOWN = 3
MAX_URL_BYTES = 200
MAX_BODY_BYTES = 200


def matches(sample: Sample) -> bool:
    """Return True for a JSON object with a log that names its creator or has requests."""
    return opens_with(sample, "log") and (opens_with(sample, "creator") or opens_with(sample, "entries", "request"))


def records(source: Iterable[Passage], _: Sample) -> Records | None:
    """Read each request as a row."""
    entries = items_at(load(source), "log", "entries")
    return Records("HAR", COLUMNS, (Record(0, "", _request(entry)) for entry in entries)) if entries else None


def digest(source: Iterable[Passage], sample: Sample) -> Draft | None:
    """Count the requests by status, and give each address that failed with its status."""
    if not (table := records(source, sample)):
        return None
    requests = [record.fields for record in table.rows]
    statuses = Counter(request["status"] for request in requests)
    by_status = ", ".join(f"{status} ×{number:,}" for status, number in statuses.most_common())
    candidates = [note(f"HAR of {count(len(requests), 'request')}, by status: {by_status}")]
    failed = defaultdict(list)
    for request in requests:
        if _has_failed(request["status"]):
            failed[request["status"], request["method"], request["url"]].append(request)
    for place, (first, *others) in enumerate(failed.values()):
        again = f", and {count(len(others), 'more time')}" if others else ""
        said = f": {first['error']}" if first["error"] else ""
        worth = USEFUL if 400 <= first["status"] < 500 else FINDING
        candidates.append(note(f"failed: {_described(first)}{again}{said}", fading(worth, place), 2 * MAX_URL_BYTES))
    for request in sorted(requests, key=lambda request: -request["time_ms"])[:SLOWEST_SHOWN]:
        candidates.append(note(f"slow: {_described(request)}", BACKGROUND))
    return Draft(candidates, columns=COLUMNS)


def _has_failed(status: int) -> bool:
    """Return True for an error, and for 0, which a request without an answer has."""
    return status <= 0 or status >= 400


def _request(entry: Any) -> dict[str, Any]:
    response, content = at(entry, "response"), at(entry, "response", "content")
    status, time_ms = (
        value if isinstance(value, int | float) else 0 for value in (at(response, "status"), at(entry, "time"))
    )
    body = None if at(content, "encoding") else at(content, "text")
    said = at(response, "_error") or body or at(response, "statusText") or ""
    error = one_line(str(said), MAX_BODY_BYTES) if _has_failed(int(status)) else None
    method, url = (str(at(entry, "request", key)) for key in ("method", "url"))
    values = (at(entry, "startedDateTime"), method, url, status, time_ms, at(content, "size"), at(content, "mimeType"))
    return dict(zip(COLUMNS, (*values, error), strict=True))


def _described(request: dict[str, Any]) -> str:
    return (
        f"{request['status']} {request['method']} {clip(request['url'], MAX_URL_BYTES)} in {request['time_ms']:,.0f} ms"
    )
