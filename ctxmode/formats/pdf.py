"""Read a PDF as Markdown with a heading for each page."""

import io
import logging

from ctxmode.base.errors import Unreadable
from ctxmode.formats.spec import Converted, Document
from ctxmode.text.measure import one_line


def to_text(document: Document) -> Converted | None:
    """Return the text of each page, or None if the document is no PDF."""
    if document.media_type != "application/pdf" and not document.body.startswith(b"%PDF-"):
        return None
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It reports every repair that it makes.
    try:
        reader = pypdf.PdfReader(io.BytesIO(document.body))
        texts = [page.extract_text().strip() for page in reader.pages]
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except (pypdf.errors.FileNotDecryptedError, pypdf.errors.DependencyError) as error:
        raise Unreadable("the PDF is locked with a password. Save a copy without one.") from error
    except Exception as error:  # A damaged file can raise nearly anything.
        raise Unreadable(f"the PDF cannot be read ({one_line(str(error), 100)}). Try another copy.") from error
    if not any(texts):
        raise Unreadable("the PDF has no text, and may be a scan. Run it through OCR with a command.")
    pages = (f"## Page {number}\n\n{text}\n" for number, text in enumerate(texts, 1))
    return Converted("\n".join(pages), title=title)
