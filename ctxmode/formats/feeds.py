"""Read an RSS or Atom feed as Markdown with a heading for each entry."""

from xml.etree import ElementTree

from ctxmode.formats.downloads import decoded
from ctxmode.formats.html import to_markdown
from ctxmode.formats.spec import Converted, Document


def to_text(document: Document) -> Converted | None:
    """Return the feed's entries, or None if the document is no feed."""
    if not document.media_type.endswith("xml"):
        return None
    text = decoded(document)
    if "<!ENTITY" in text:  # Entities can expand without limit.
        return None
    try:
        root = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError):
        return None  # Then it is kept as it came.
    if root.tag.rpartition("}")[2] not in ("rss", "feed", "RDF"):
        return None
    title = root.findtext(".//{*}title", "").strip()
    parts = [f"# {title}"]
    for entry in [*root.findall(".//{*}item"), *root.findall(".//{*}entry")]:
        date = _first_text(entry, "pubDate", "updated", "published", "date")
        body = _first_text(entry, "encoded", "content", "description", "summary")
        parts.append(f"## {' '.join(_first_text(entry, 'title').split())}")
        parts.append(f"{date} {_first_text(entry, 'link')}".strip())
        parts.append(to_markdown(body, document.url))
    return Converted("\n\n".join(filter(None, parts)) + "\n", title=title)


def _first_text(entry: ElementTree.Element, *tags: str) -> str:
    """Return the text, or else the address, of the first of these children that has one."""
    for tag in tags:
        for child in entry.findall(f"{{*}}{tag}"):
            if text := "".join(child.itertext()).strip() or child.get("href", ""):
                return text
    return ""
