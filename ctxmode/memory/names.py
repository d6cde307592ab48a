"""The classes, files and methods that a message names, in Java, C#, Python, JavaScript, TypeScript, Go and Rust."""

from ctxmode.text.patterns import lazy

MAX_NAMES = 200
READ_CHARS = 50_000

_SUFFIXES = (
    "java|kt|scala|cs|csproj|razor|py|pyi|js|jsx|mjs|cjs|ts|tsx|vue|go|mod|rs|c|h|cpp|hpp|rb|php|swift|sql|sh|gradle|kts"
    "|xml|json|ya?ml|toml|md|html|css|proto|properties"
)
_FILE = lazy(rf"(?<![\w.-])((?:[\w-]+\.)+(?:{_SUFFIXES}))(?![\w(]|\.\w)")
_CLASS = lazy(
    r"\b(?:class|struct|interface|trait|enum|record|impl|type|new|extends|implements) +`?([A-Z]\w+)"
    r"|\b([A-Z]\w+)(?=::\w|\.\w+\(|#\w|`? (?:class|struct|interface|trait|enum)\b)"
    r"|(?<![\w.])([A-Z][a-z0-9]+[A-Z]\w*|[A-Z]{2,}[a-z]{2}\w*|I[A-Z][a-z]\w+)(?![\w(])"
    r"|(?<=[a-z]\.)([A-Z][a-z0-9]+[A-Z]\w*)(?![\w(])"
)
_METHOD = lazy(
    r"\b(?:def|fn|func|function)(?: \([^()\n]{1,60}\))? +(\w+)(?=[(<\[])"
    r"|(?<!new )(?<!class )\b([A-Za-z_]\w+)(?=!?\((?!s\)))"
    r"|(?:::|#)([a-z_]\w+)|(?<![\w/-])([a-z]{2,}(?:[A-Z][a-z0-9]+)+|_*[a-z][a-z0-9]*(?:_+[a-z0-9]+)+_*)(?![\w/-])"
)
_NOT_NAMES = frozenset(
    """if for while switch catch return func function fn and or not in with assert print super this Node.js Vue.js
    GitHub GitLab JavaScript TypeScript PostgreSQL MySQL""".split()
)


def code_names(text: str) -> dict[str, list[str]]:
    """Return the names in a text under `class`, `file` and `method`, in their order."""
    text = text[:READ_CHARS]
    rest = _FILE.sub(" ", text)
    found = {
        "file": _FILE.findall(text),
        "class": ["".join(groups) for groups in _CLASS.findall(rest)],
        "method": ["".join(groups) for groups in _METHOD.findall(rest)],
    }
    distinct = {
        kind: [name for name in dict.fromkeys(names) if name not in _NOT_NAMES] for kind, names in found.items()
    }
    return {kind: names[:MAX_NAMES] for kind, names in distinct.items() if names}


def bare(name: str) -> str:
    """Return a name without folders, a file's suffix or a call's brackets: SparkJobX for src/SparkJobX.java."""
    name = name.strip(" `").partition("(")[0].replace("\\", "/").rstrip("/").rpartition("/")[2]
    return name.rpartition(".")[0] if _FILE.fullmatch(name) else name
