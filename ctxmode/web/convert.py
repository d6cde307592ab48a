"""From a download to the text that is stored: Markdown for HTML, and other text as it came."""

import codecs
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ctxmode.errors import FetchFailed
from ctxmode.text.chunk import Format
from ctxmode.text.decode import decode, looks_binary, wide_encoding
from ctxmode.text.measure import one_line
from ctxmode.web.download import Download

NEVER_CONTENT = "script, style, noscript, template, svg, iframe, canvas, select, button, input, textarea, dialog"
FURNITURE = "nav, footer, [role=navigation], [role=banner], [role=contentinfo], [role=search], a.headerlink"
# <main> is believed only if it holds this share of the page's text: some pages put a mere heading in it.
MIN_MAIN_SHARE = 0.25
MAX_TITLE_BYTES = 120

_META_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?\s*([\w-]+)""", re.I)
_HTML_START = re.compile(rb"\s*<(?:!doctype html|html|head|body)", re.I)
_LANGUAGE = re.compile(r"(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")
# Browsers read these labels as their supersets, and pages rely on that.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    text: str
    format: Format


def convert(page: Download) -> Page:
    text = _text(page)
    is_html = "html" in page.media_type or (not page.media_type and _HTML_START.match(page.body))
    if is_html:
        return _from_html(text, page.url)
    is_data = page.media_type.endswith(("json", "xml", "javascript", "css"))
    return Page("", text, Format.CODE if is_data else Format.MARKDOWN)


def _text(page: Download) -> str:
    if wide := wide_encoding(page.body):
        return page.body.decode(wide, "replace")
    if page.media_type.startswith(_NOT_TEXT) or looks_binary(page.body):
        raise FetchFailed(f"{page.media_type or 'binary'} content is not text. Download it with a command instead.")
    if page.body.startswith(codecs.BOM_UTF8):
        return decode(page.body.removeprefix(codecs.BOM_UTF8))
    declared = _META_CHARSET.search(page.body[:4096])
    for label in (page.charset, declared and declared[1].decode()):
        if (codec := _codec(label)) and not codec.startswith("utf"):
            return page.body.decode(_SUPERSETS.get(codec, codec), "replace")
        if codec:
            break
    return decode(page.body)


def _codec(label: str | None) -> str | None:
    try:
        b"a".decode(label or "", "ignore")
    except (LookupError, ValueError):
        return None  # As in a browser, an unknown label counts as none.
    return codecs.lookup(label or "").name


def _from_html(html: str, url: str) -> Page:
    tree = LexborHTMLParser(html)
    title = one_line(node.text(), MAX_TITLE_BYTES) if (node := tree.css_first("head title")) else ""
    if not tree.body:
        return Page(title, "", Format.MARKDOWN)
    _remove(tree.body, NEVER_CONTENT)
    whole = tree.body.text(separator="\n", strip=True)
    _remove(tree.body, FURNITURE)
    content = _main(tree.body)
    base = tree.css_first("base[href]")
    url = _absolute(url, base.attributes["href"] or "") if base else url
    for link in content.css("a[href]"):
        link.attrs["href"] = _absolute(url, link.attributes["href"] or "")
    try:
        markdown = _Converter().convert(content.html or "")
    except RecursionError:
        markdown = ""  # Nested too deeply for markdownify. The bare text below keeps the words.
    return Page(title, (markdown.strip() or whole.strip()) + "\n", Format.MARKDOWN)


def _remove(root: LexborNode, selector: str) -> None:
    for node in reversed(root.css(selector)):  # Inner ones first: a removed node must not be touched again.
        node.decompose()


def _main(body: LexborNode) -> LexborNode:
    def length(node: LexborNode) -> int:
        return len(node.text(strip=True))

    main = max(body.css("main, [role=main]"), key=length, default=body)
    return main if length(main) >= length(body) * MIN_MAIN_SHARE else body


def _absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link.strip())
    except ValueError:
        return link  # Malformed, so kept as the page has it.


def _code_language(block: Any) -> str:
    nodes = filter(None, (block.code, block, block.parent, block.parent and block.parent.parent))
    found = _LANGUAGE.search(" ".join(name for node in nodes for name in node.get("class") or ()))
    return found[1] if found and found[1] not in ("default", "none") else ""


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(
            heading_style="ATX",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
            sup_symbol="<sup>",
            sub_symbol="<sub>",
            table_infer_header=True,
            code_language_callback=_code_language,
        )

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """A model cannot see the image, and its address may be a megabyte of base64."""
        return f"[image: {alt}]" if (alt := el.get("alt", "").strip()) else ""
