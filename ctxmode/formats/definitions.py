"""Lines that define something, in the common programming languages."""

import re
from collections.abc import Iterator

from ctxmode.text.patterns import lazy

_MODIFIERS = (
    r"(?:(?:export|default|declare|pub(?:\([\w ]+\))?|public|private|protected|internal|static|final|abstract|sealed"
    r"|async|unsafe|const|open|override|virtual|partial|data|inline|extern|local|suspend|case|typedef|readonly)\s+)*"
)
_BY_KEYWORD = lazy(
    rf"\s*{_MODIFIERS}(?:def|defp|defmodule|defmacro|class|struct|enum|interface|trait|protocol|record|module|namespace"
    r"|object|union|function\*?|func|fn|fun|sub|type|impl(?:<[^>]*>)?|macro_rules!)\s+"
    r"(?:\([^)]*\)\s*|self\.)?([A-Za-z_$][\w$.]*[?!]?)\s*(?:$|[(<{:=\[;]|do\b|extends\b|implements\b|for\b|struct\b|interface\b)"
)
_BY_ASSIGNMENT = lazy(
    r"\s*(?:export\s+)?(?:(?:const|let|var)\s+)?([A-Za-z_$][\w$.]*)\s*(?::[^=]{1,80})?(?:=|<-)\s*(?:async\s+)?"
    r"(?:function\b|(?:\([^()]*\)|\w+)\s*(?::[^=]{1,60})?=>)"
)
# C, C++, Java and C#: types, a name and an open bracket. JavaScript's methods and shell functions: a name and a brace.
_BY_SIGNATURE = lazy(r"(\s*)((?:[\w:<>,.?\[\]]+[ *&]+){0,6})(~?[A-Za-z_][\w:]*) ?\(([^;]*)$")
_NOT_NAMES = frozenset(
    """if else elif for foreach while switch catch return new throw await yield with assert not and or in is using lock
    print raise case when match sizeof delete typeof function func import from except lambda do go defer try""".split()
)
_ASSIGNMENT = lazy(r"\s*(?:[\w<>\[\]]+ +){0,5}(\w+) *(?:: [^=]{1,60})?=(?![=>~])|#define +(\w+)")
MAX_LINE_CHARS = 300
# One quick pattern over a whole file picks the lines that are worth a closer look.
_KEYWORDS_ONLY = (".py", ".pyi", ".rb", ".ex", ".exs")
_KEYWORD_LINE = lazy(rb"\n([ \t]*+)(?:def|class |module |async def)")
_ANY_CANDIDATE = lazy(
    rb"\n([ \t]{0,12}+)(?=[A-Za-z_$~])(?:[^\n(;]{0,200}+\([^\n;]{0,300}+(?![^\n])|[^\n(]{0,200}=>"
    rb"|(?:\w+ ){0,4}(?:class|struct|enum|interface|trait|protocol|record|module|namespace|object|union|function|fn|sub"
    rb"|type|impl|macro_rules)\b)"
)


def defined_name(line: str) -> str:
    """The name that the line defines, or nothing."""
    line = line[:MAX_LINE_CHARS].rstrip()
    if found := _BY_KEYWORD.match(line) or (("=>" in line or "function" in line) and _BY_ASSIGNMENT.match(line)):
        return found[1]
    if "(" not in line or not (found := _BY_SIGNATURE.match(line)):
        return ""
    margin, before, name, after = found.groups()
    words = before.split()
    if name in _NOT_NAMES or _NOT_NAMES.intersection(words) or "=>" in after or "function" in after:
        return ""
    has_body = bool(re.search(r"\)[^()]*\{$", after))
    is_declared = bool(words) and words[0] in ("public", "private", "protected", "internal", "static")
    is_c = bool(words) and not margin and len(words) <= 3 and words[0].islower() and after.endswith((")", ","))
    return name if has_body or is_declared or is_c else ""


def assigned_name(line: str) -> str:
    """The constant or variable that the line gives its value, or nothing."""
    found = _ASSIGNMENT.match(line[:MAX_LINE_CHARS])
    return found[1] or found[2] if found else ""


def definitions(data: bytes, file_name: str) -> Iterator[tuple[int, int, str]]:
    """The position of each line that defines something, its indentation and the name."""
    candidates = _KEYWORD_LINE if file_name.endswith(_KEYWORDS_ONLY) else _ANY_CANDIDATE
    for found in candidates.finditer(b"\n" + data):
        line = data[found.start() : found.start() + MAX_LINE_CHARS].partition(b"\n")[0]
        if name := defined_name(line.decode(errors="replace")):
            yield found.start(), len(found[1].expandtabs(4)), name
