"""Decode a download as a browser would."""

import codecs
import re

from ctxmode.base.errors import Unreadable
from ctxmode.formats.spec import Converted, Document, TextKind
from ctxmode.text.decode import decode, legacy_encoding, looks_binary, wide_encoding

_META_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
# Browsers read these labels as their supersets, and pages rely on that.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


def as_plain_text(document: Document) -> Converted:
    """Return the document's text as it came."""
    is_code = document.media_type.endswith(("json", "xml", "javascript", "css"))
    return Converted(decoded(document), TextKind.CODE if is_code else TextKind.MARKDOWN)


def decoded(page: Document) -> str:
    """Return the text in the encoding that its BOM, its header or its markup names, or else in the likeliest."""
    if wide := wide_encoding(page.body):
        return page.body.decode(wide, "replace")
    if looks_binary(page.body):
        raise Unreadable(f"{page.media_type or 'binary'} content is not text. Download it with a command instead.")
    if page.body.startswith(codecs.BOM_UTF8):
        return decode(page.body.removeprefix(codecs.BOM_UTF8))
    declared = _META_CHARSET.search(page.body[:4096])
    for label in (page.charset, declared and declared[1].decode()):
        if (codec := _codec(label)) and not codec.startswith("utf"):
            return page.body.decode(_SUPERSETS.get(codec, codec), "replace")
        if codec:
            return decode(page.body)
    legacy = legacy_encoding(page.body)
    return page.body.decode(legacy, "replace") if legacy else decode(page.body)


def _codec(label: str | None) -> str | None:
    try:
        b"a".decode(label or "", "ignore")
    except (LookupError, ValueError):
        return None  # As in a browser, an unknown label counts as none.
    return codecs.lookup(label or "").name
