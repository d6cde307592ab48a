"""What Word files and workbooks share: each is a zip archive of XML parts."""

import io
import zipfile

from ctxmode.base.errors import Unreadable
from ctxmode.text.measure import byte_count

MAX_EXPANDED_BYTES = 200_000_000
_LOCKED_OR_OLD = b"\xd0\xcf\x11\xe0"


def has_part(body: bytes, folder: str) -> bool:
    """Return True if this is an archive with parts in that folder. Raise Unreadable for one that cannot be opened."""
    if body.startswith(_LOCKED_OR_OLD):
        raise Unreadable("it is locked with a password, or in an old Office format. Save a plain .docx or .xlsx copy.")
    if not body.startswith(b"PK\x03\x04"):
        return False
    try:
        parts = zipfile.ZipFile(io.BytesIO(body)).infolist()
    except zipfile.BadZipFile as error:
        raise Unreadable(f"the file is damaged ({error}). Try another copy.") from error
    if sum(part.file_size for part in parts) > MAX_EXPANDED_BYTES:
        raise Unreadable(f"it expands past the limit of {byte_count(MAX_EXPANDED_BYTES)}. Export a part of it as text.")
    return any(part.filename.startswith(folder) for part in parts)
