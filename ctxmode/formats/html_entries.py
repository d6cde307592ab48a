"""Find the lines of Markdown that each id of an HTML page becomes, such as an entry of an API's reference.

The text of each element is marked before the conversion, and the marks are taken out after it.
"""

import re
from typing import Any

MAX_ENTRIES = 3000
# Noncharacters, which Unicode keeps for such a use.
_START, _END, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARK = re.compile(f"([{_START}{_END}])(\\d+){_CLOSE}")


class Entries:
    """Marks one page."""

    def __init__(self) -> None:
        self._names: list[str] = []

    def mark(self, soup: Any) -> None:
        """Mark the first and the last text of everything that a fragment can name."""
        marks: dict[int, tuple[Any, list[str]]] = {}
        for element in soup.find_all(_has_a_name, limit=MAX_ENTRIES):
            texts = [text for part in _entry(element) for text in part.strings if text.strip()]
            for sign, text in ((_START, texts[0]), (_END, texts[-1])) if texts else ():
                marks.setdefault(id(text), (text, []))[1].append(f"{sign}{len(self._names)}{_CLOSE}")
            self._names.append(element.get("id") or element["name"])
        for text, own in marks.values():
            # Beside other characters, a mark changes no decision about white space.
            first, last = len(text) - len(text.lstrip()), len(text.rstrip())
            starts, ends = ("".join(mark for mark in own if mark[0] == sign) for sign in (_START, _END))
            text.replace_with(text[:first] + starts + text[first:last] + ends + text[last:])

    def take_out(self, markdown: str) -> tuple[str, dict[str, tuple[int, int]]]:
        """Return the Markdown without its marks, and the first and last line of each entry."""
        lines: dict[str, dict[str, int]] = {}
        for number, line in enumerate(markdown.split("\n"), 1):
            for sign, place in _MARK.findall(line):
                if int(place) < len(self._names):
                    lines.setdefault(self._names[int(place)], {}).setdefault(sign, number)
        entries = {name: (min(own.values()), max(own.values())) for name, own in lines.items()}
        return _MARK.sub("", markdown), entries


def _has_a_name(element: Any) -> bool:
    return bool(element.get("id") or (element.name == "a" and element.get("name")))


def _entry(element: Any) -> list[Any]:
    """Return the elements that a reader who follows a fragment has come for."""
    if not any(text.strip() for text in element.strings):  # An empty anchor stands for what follows it.
        is_inline = element.parent.name in ("dt", "p", "li", "td", "summary")
        element = element.parent if is_inline else element.find_next_sibling() or element
    if summary := element.find_parent("summary"):
        return [summary.parent]
    term = element if element.name == "dt" else element.find_parent("dt")
    description = term and term.find_next_sibling("dd")
    return [term, description] if description else [element]
