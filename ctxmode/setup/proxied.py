"""Put `ctx proxy` in front of another server's entry, and take it away. The entry holds all that undoing needs."""

from typing import Any

from ctxmode.setup.launch import is_named_ctx

HEADER_PREFIX = "CTXMODE_HEADER_"
"""A variable that starts so is a header for `ctx proxy --url`. Among the arguments, other users could read it."""

Entry = dict[str, Any]


def is_wrapped(entry: object) -> bool:
    """Return True if the entry starts `ctx proxy`."""
    words = _words(entry) if isinstance(entry, dict) else []
    return len(words) > 3 and is_named_ctx(str(words[0])) and words[1] == "proxy" and words[2] in ("--", "--url")


def wrapped(entry: Entry, program: str, *, takes_urls: bool) -> Entry:
    """Return the entry behind the proxy. Raise ValueError if that could not be undone, or would not work."""
    entry = unwrapped(entry)
    if entry.get("command"):
        return _with_words(entry, [program, "proxy", "--", *_words(entry)])
    headers = entry.get("headers") or {}
    is_plain = entry.keys() <= {"type", "url", "headers"} and entry.get("type", "http") == "http" and "url" in entry
    if not takes_urls or not is_plain or any("_" in name for name in headers):
        raise ValueError("only an entry with a command, or with just an http url and headers, can be wrapped for you")
    new: Entry = {"type": "stdio"} if "type" in entry else {}
    new |= {"command": program, "args": ["proxy", "--url", entry["url"]]}
    variables = {HEADER_PREFIX + name.replace("-", "_"): value for name, value in headers.items()}
    return new | {"env": variables} if variables else new


def unwrapped(entry: Entry) -> Entry:
    """Return the entry as it was before `wrapped`."""
    if not is_wrapped(entry):
        return entry
    words = _words(entry)
    if words[2] == "--":
        return _with_words(entry, words[3:])
    old: Entry = {"type": "http"} if "type" in entry else {}
    variables = (item for item in (entry.get("env") or {}).items() if item[0].startswith(HEADER_PREFIX))
    headers = {name.removeprefix(HEADER_PREFIX).replace("_", "-"): value for name, value in variables}
    return old | {"url": words[3]} | ({"headers": headers} if headers else {})


def _words(entry: Entry) -> list[Any]:
    parts = (entry.get("command"), entry.get("args", []))
    return [word for part in parts for word in (part if isinstance(part, list) else [part])]


def _with_words(entry: Entry, words: list[Any]) -> Entry:
    if isinstance(entry["command"], list):
        return entry | {"command": words}
    new = entry | {"command": words[0], "args": words[1:]}
    return new if words[1:] else {key: value for key, value in new.items() if key != "args"}
