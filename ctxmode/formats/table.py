"""The table of formats."""

from functools import partial

from ctxmode.digest.choose import Reader
from ctxmode.digest.model import DigestRequest
from ctxmode.formats import data, diffs, listings, outlines
from ctxmode.formats.kinds import TextKind, text_kind_of


def choose_reader(sample: list[str], request: DigestRequest, is_log: bool) -> Reader | None:
    """The reader for a format with a structure of its own. A new format is one more case here."""
    if data.is_json_lines(sample):
        return None if is_log else data.read_json_lines
    if data.is_json(sample):
        return data.read_json
    if diffs.is_diff(sample):
        return diffs.read
    if outlines.is_commit_log(sample):
        return outlines.read_commit_log
    if layout := data.csv_layout(sample, request.name):
        return partial(data.read_csv, delimiter=layout[0], width=layout[1])
    if is_log:
        return None
    if listings.is_listing(sample):
        return listings.read_listing
    if request.failed:
        return None
    if listings.is_search(sample):
        return listings.read_search
    kind = text_kind_of(request.name)
    if kind is not TextKind.MARKDOWN and (outlines.is_source_name(request.name) or outlines.is_source(sample)):
        return outlines.read_source
    return outlines.read_prose if kind is TextKind.MARKDOWN or outlines.is_prose(sample) else None
