"""Which files are never stored. Hooks cannot import pathspec, so .gitignore's syntax is read here too."""

import re
from collections.abc import Iterable

from ctxmode.text.patterns import lazy

OWN_IGNORE_FILE = ".ctxignore"
SECRET_FILE = lazy(
    r"\.env(?:\.(?!example$|sample$|template$|dist$).+)?|.+\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|kdbx)|\.envrc"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*|\.(?:netrc|pgpass|pypirc|htpasswd|git-credentials)",
    re.I,
)
_PIECE = lazy(r"(?:^|(?<=/))\*\*(?:/|$)|\*+|\\.|\[[!^]?[\w.-]+\]|.")


def verdict(lines: Iterable[str], path: str) -> bool | None:
    """Whether the last pattern that matches the file, or a folder above it, ignores it. None if none matches."""
    for line in reversed(list(lines)):
        pattern = line.rstrip().removeprefix("!")
        if pattern.strip("/") and not line.startswith("#") and re.fullmatch(_translated(pattern), path, re.S):
            return not line.startswith("!")
    return None


def _translated(pattern: str) -> str:
    start = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    end = "/.*" if pattern.endswith("/") and not pattern.endswith("/**/") else "(?:/.*)?"
    return start + "".join(map(_piece, _PIECE.findall(pattern.strip("/")))) + end


def _piece(piece: str) -> str:
    if piece.startswith("*"):
        return {"**/": "(?:.*/)?", "**": ".+"}.get(piece, "[^/]*")
    if piece.startswith("[") and len(piece) > 1:
        ranges = re.findall(r"(.)(?:-(.))?", piece[1:-1].lstrip("!^"))
        listed = "".join(f"{re.escape(a)}-{re.escape(max(a, z))}" for a, z in ranges)
        return f"[^/{listed}]" if piece[1] in "!^" else f"[{listed}]"
    return "[^/]" if piece == "?" else re.escape(piece[-1])
