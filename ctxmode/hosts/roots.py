"""Read the folders that a host offers as MCP roots."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit


def folder_among(uris: Iterable[str]) -> Path | None:
    """Return the root that this process was started in, or else the first that is a folder on this machine."""
    from urllib.request import url2pathname  # It is slow to import.

    addresses = [address for address in map(urlsplit, uris) if address.path and address.netloc in ("", "localhost")]
    folders = [Path(url2pathname(re.sub("(?i)%3A", ":", address.path))) for address in addresses]
    folders = [folder.resolve() for folder in folders if folder.is_dir()]
    return min(folders, key=lambda folder: not Path.cwd().is_relative_to(folder), default=None)
