"""Parse a source file, for its definitions and for the places where a name stands in its code."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ast_grep_py import SgNode, SgRoot

from ctxmode.formats.grammars import Grammar
from ctxmode.formats.spec import EXTENSION, FUNCTION, TYPE, VALUE, Symbol

# The fields that lead from a definition towards its name, the likeliest first.
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "attribute")
_NAME_KIND = re.compile(r"identifier$|^(?:name|constant|setter|operator(?:_name)?|destructor_name)$")
_HOLDS_A_NAME = re.compile(r"declarator$|^(?:variable_name|variable_declaration|type)$")
_TEXT_KIND = re.compile(r"string|comment|text|content|regex")
_WRAPPERS = ("decorated_definition", "template_declaration")
_PREAMBLE = re.compile(r"comment|^(?:attribute_item|decorator)$")
# A name inside one of these is an argument of a base, and no base itself.
_ARGUMENTS = re.compile(r"(?:type|template|value|keyword)_argument|^(?:arguments|type_parameter|block|class_body)")
MAX_STEPS_TO_A_BASE = 6


class Occurrence(NamedTuple):
    """A name in code."""

    line: int
    is_base: bool = False
    """True where a type derives from it."""


class Tree:
    """One parsed file."""

    def __init__(self, text: str, grammar: Grammar) -> None:
        self._grammar = grammar
        self._lines = text.split("\n")
        self._root = SgRoot(text, grammar.name).root()
        self._defining: set[int] = set()

    @cached_property
    def has_errors(self) -> bool:
        """True if some of it could not be parsed."""
        return self._root.find(kind="ERROR") is not None

    @cached_property
    def symbols(self) -> list[Symbol]:
        """Its definitions, in order."""
        grammar = self._grammar
        selectors = {TYPE: grammar.types, FUNCTION: grammar.functions, VALUE: grammar.values}
        found = []
        for kind, selector in (selectors | {EXTENSION: grammar.extensions}).items():
            for node in self._select(selector):
                for name in _names_of(node):
                    if name.range().start.index not in self._defining:
                        found.append(self._symbol(node, name, kind))
                    if kind != EXTENSION:
                        self._defining.add(name.range().start.index)
        return sorted(found, key=lambda symbol: (symbol.first_line, -symbol.last_line))

    def occurrences(self, name: str) -> tuple[list[Occurrence], int]:
        """Return where code uses a name, and how often it stands in code in all, definitions included."""
        assert self.symbols is not None  # They tell which of the names are being defined.
        nodes = [
            node
            for node in self._root.find_all(regex=f"^:?{re.escape(name)}$".replace("\\#", "#"))
            if node.is_named() and not node.named_children() and not _TEXT_KIND.search(node.kind())
        ]
        bases = {_identity(node) for node in self._select(self._grammar.bases)} if nodes else set()
        uses = [
            Occurrence(node.range().start.line + 1, _is_base(node, bases))
            for node in nodes
            if node.range().start.index not in self._defining
        ]
        unparsed = [
            Occurrence(node.range().start.line + 1 + node.text().count("\n", 0, found.start()))
            for node in self._select(self._grammar.unparsed)
            for found in whole_word(name).finditer(node.text())
        ]
        return sorted(uses + unparsed), len(nodes) + len(unparsed)

    def _select(self, selector: Any) -> list[SgNode]:
        if isinstance(selector, str):
            return self._root.find_all(kind=" ".join(selector.split())) if selector else []
        return self._root.find_all(**selector)

    def _symbol(self, node: SgNode, name: SgNode, kind: str) -> Symbol:
        line = name.range().start.line
        text = self._lines[line]
        whole = _statement_of(node)
        depth = len(text) - len(text.lstrip())
        owner = _owner_of(node, name)
        return Symbol(name.text(), kind, line + 1, _last_line(whole), depth, text, self._top_line(whole), owner)

    def _top_line(self, node: SgNode) -> int:
        """Return the first line of the comments and attributes that stand directly above a definition."""
        top = node.range().start.line
        while True:
            parent, above = node.parent(), node.prev()
            if above is None and parent and parent.range().start.line == top:
                node = parent  # The comment above a block's first statement stands before the block.
                continue
            if above is None or not _PREAMBLE.search(above.kind()) or _last_line(above) < top:
                return top + 1
            start = above.range().start
            if self._lines[start.line][: start.column].strip():
                return top + 1  # It ends a line of other code.
            node, top = above, start.line


def whole_word(name: str) -> re.Pattern[str]:
    """Return a pattern that finds a name, but not as a part of a longer one."""
    escaped = re.escape(name)
    return re.compile(rf"{escaped}(?<!\w{escaped})(?!\w)")  # With the name first, the search is ten times as quick.


def _names_of(node: SgNode) -> Iterator[SgNode]:
    """Yield the nodes that name what a definition defines."""
    if _NAME_KIND.search(node.kind()) and not node.field("name"):
        yield node
    elif node.kind() == "impl_item" and (target := node.field("type")):
        yield _type_name(target) or target
    elif node.kind() in ("setter", "variable_name") or not any(map(node.field, _NAME_FIELDS)):
        yield from _unlabelled_name(node)
    else:
        for inner in next(found for name in _NAME_FIELDS if (found := node.field_children(name))):
            yield from _names_of(inner) if inner.is_named() else ()


def _unlabelled_name(node: SgNode) -> Iterator[SgNode]:
    """Yield the name in a node whose grammar gives it no field."""
    if node.kind() in ("field_declaration", "subscript", "subscript_expression", "computed_property_name"):
        return  # An embedded type, or a place that has no name.
    for child in node.named_children():
        if _NAME_KIND.search(child.kind()) or _HOLDS_A_NAME.search(child.kind()):
            yield from _names_of(child)
            return


def _type_name(node: SgNode) -> SgNode | None:
    return node.find(kind="type_identifier")


def _owner_of(node: SgNode, name: SgNode) -> str:
    """Return the type that a definition names as its own, as a method does in Go, or outside its class in C++."""
    if receiver := node.field("receiver"):
        return found.text() if (found := _type_name(receiver)) else ""
    parent = name.parent()
    scope = parent and (parent.field("scope") or parent.field("object"))
    return scope.text().removesuffix(".prototype").partition("<")[0] if scope else ""


def _statement_of(node: SgNode) -> SgNode:
    """Return a definition with what belongs to it: `export`, `const`, a field's type, or its decorators."""
    while (parent := node.parent()) and parent.parent():
        is_around = parent.range().start.line == node.range().start.line and _last_line(parent) == _last_line(node)
        is_field = node.kind() == "variable_declarator" and parent.kind().endswith(
            ("field_declaration", "t_declaration")
        )
        if not (is_around or is_field or parent.kind() in _WRAPPERS):
            break
        node = parent
    return node


def _last_line(node: SgNode) -> int:
    """Return a node's last line, counted from 1. Some nodes take the newline after them."""
    end = node.range().end
    return end.line + 1 if end.column or end.line == node.range().start.line else end.line


def _identity(node: SgNode) -> tuple[int, str]:
    return node.range().start.index, node.kind()


def _is_base(node: SgNode, bases: set[tuple[int, str]]) -> bool:
    for step in [node, *node.ancestors()[:MAX_STEPS_TO_A_BASE]] if bases else ():
        if _identity(step) in bases:
            return True
        is_index = step.kind() == "subscript" and step.text().partition("[")[0].rpartition(".")[2] != node.text()
        is_qualifier = step.kind() in ("attribute", "member_expression") and not step.text().endswith(node.text())
        if is_index or is_qualifier or _ARGUMENTS.search(step.kind()):
            return False
    return False
