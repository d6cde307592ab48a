"""Read a .docx file as Markdown, with its headings, lists and tables."""

import io
import re
from typing import TYPE_CHECKING

from ctxmode.base.errors import Unreadable
from ctxmode.formats.office import has_part
from ctxmode.formats.spec import Converted, Document
from ctxmode.text.measure import one_line

if TYPE_CHECKING:
    from docx.table import Table
    from docx.text.paragraph import Paragraph


def to_text(document: Document) -> Converted | None:
    """Return the document's body, or None if it is no Word file."""
    if not has_part(document.body, "word/"):
        return None
    import docx
    from docx.table import Table

    try:
        opened = docx.Document(io.BytesIO(document.body))
        blocks = [_table(one) if isinstance(one, Table) else _paragraph(one) for one in opened.iter_inner_content()]
    except Exception as error:  # A damaged file can raise nearly anything.
        raise Unreadable(f"the Word file cannot be read ({one_line(str(error), 100)}). Try another copy.") from error
    if not any(blocks):
        raise Unreadable("the Word file has no text, and may hold only pictures. Run those through OCR with a command.")
    return Converted("\n\n".join(filter(None, blocks)) + "\n", title=opened.core_properties.title or "")


def _paragraph(paragraph: "Paragraph") -> str:
    text = paragraph.text.strip()
    style = (paragraph.style.name or "") if paragraph.style else ""
    if text and (heading := re.fullmatch(r"Title|Heading ([1-6])", style)):
        return f"{'#' * int(heading[1] or 1)} {' '.join(text.split())}"
    return f"- {text}" if text and style.startswith("List") else text


def _table(table: "Table") -> str:
    rows = [[" ".join(cell.text.replace("|", "\\|").split()) for cell in row.cells] for row in table.rows]
    if rows:
        rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
