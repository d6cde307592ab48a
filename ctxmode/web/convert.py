"""From a download to the text that is stored: Markdown for HTML, and other text as it came."""

import codecs
import io
import logging
import re
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

from ctxmode.base.errors import FetchFailed
from ctxmode.formats.kinds import TextKind
from ctxmode.text.decode import decode, looks_binary, wide_encoding
from ctxmode.text.measure import one_line
from ctxmode.web.download import Download
from ctxmode.web.extract import extract, to_markdown

MAX_TITLE_BYTES = 120

_META_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
_HTML_START = re.compile(rb"\s*<(?:!doctype html|html|head|body)", re.I)
# Browsers read these labels as their supersets, and pages rely on that.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str
    format: TextKind
    anchors: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The heading that each fragment leads to."""
    needs_scripts: bool = False


def convert(page: Download) -> Page:
    kind = page.media_type
    if kind == "application/pdf" or page.body.startswith(b"%PDF-"):
        return _from_pdf(page.body)
    text = _text(page)
    if "html" in kind or (kind in ("", "application/octet-stream") and _HTML_START.match(page.body)):
        title, markdown, anchors, needs_scripts = extract(text, page.url)
        return Page(one_line(title, MAX_TITLE_BYTES), markdown, TextKind.MARKDOWN, anchors, needs_scripts)
    if kind.endswith("xml") and (feed := _from_feed(text, page.url)):
        return feed
    return Page("", text, TextKind.CODE if kind.endswith(("json", "xml", "javascript", "css")) else TextKind.MARKDOWN)


def _from_pdf(body: bytes) -> Page:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It reports every repair that it makes.
    try:
        document = pypdf.PdfReader(io.BytesIO(body))
        texts = [page.extract_text().strip() for page in document.pages]
        title = str(document.metadata.title or "") if document.metadata else ""
    except Exception as error:  # A damaged file can raise nearly anything.
        raise FetchFailed(f"the PDF cannot be read ({one_line(str(error), 100)}). Try another copy.") from error
    if not any(texts):
        raise FetchFailed("the PDF has no text, and may be a scan. Run it through OCR with a command.")
    pages = (f"## Page {number}\n\n{text}\n" for number, text in enumerate(texts, 1))
    return Page(one_line(title, MAX_TITLE_BYTES), "\n".join(pages), TextKind.MARKDOWN)


def _from_feed(text: str, url: str) -> Page | None:
    """RSS or Atom, with a heading for each entry."""
    try:
        root = ElementTree.fromstring(text) if "<!ENTITY" not in text else None
    except (ElementTree.ParseError, ValueError):
        return None  # Then it is kept as it came.
    if root is None or root.tag.rpartition("}")[2] not in ("rss", "feed", "RDF"):
        return None

    def first(node: ElementTree.Element, *names: str) -> str:
        found = (child for name in names for child in node.findall(f"{{*}}{name}"))
        return next(filter(None, ("".join(child.itertext()).strip() or child.get("href", "") for child in found)), "")

    title = root.findtext(".//{*}title", "").strip()
    parts = [f"# {title}"]
    for entry in [*root.findall(".//{*}item"), *root.findall(".//{*}entry")]:
        body = first(entry, "encoded", "content", "description", "summary")
        facts = " ".join(filter(None, [first(entry, "pubDate", "updated", "published", "date"), first(entry, "link")]))
        parts += [f"## {' '.join(first(entry, 'title').split())}", facts, to_markdown(body, url)]
    return Page(one_line(title, MAX_TITLE_BYTES), "\n\n".join(filter(None, parts)) + "\n", TextKind.MARKDOWN)


def _text(page: Download) -> str:
    if wide := wide_encoding(page.body):
        return page.body.decode(wide, "replace")
    if looks_binary(page.body):
        raise FetchFailed(f"{page.media_type or 'binary'} content is not text. Download it with a command instead.")
    if page.body.startswith(codecs.BOM_UTF8):
        return decode(page.body.removeprefix(codecs.BOM_UTF8))
    declared = _META_CHARSET.search(page.body[:4096])
    for label in (page.charset, declared and declared[1].decode()):
        if (codec := _codec(label)) and not codec.startswith("utf"):
            return page.body.decode(_SUPERSETS.get(codec, codec), "replace")
        if codec:
            return decode(page.body)
    return _detected(page.body)


def _detected(body: bytes) -> str:
    """Text that is mostly ASCII with a few other bytes is Western. Only other text is worth a guess."""
    with suppress(UnicodeDecodeError):
        return body.decode()
    runs = re.findall(rb"[\x80-\xff]+", body[:200_000])
    is_mostly_utf8 = body.decode(errors="replace").count("\ufffd") * 4 < sum(map(len, runs))
    if is_mostly_utf8 or sum(map(len, runs)) < len(runs) * 1.5:
        return decode(body)
    from charset_normalizer import from_bytes

    return str(from_bytes(body).best() or decode(body))


def _codec(label: str | None) -> str | None:
    try:
        b"a".decode(label or "", "ignore")
    except (LookupError, ValueError):
        return None  # As in a browser, an unknown label counts as none.
    return codecs.lookup(label or "").name
