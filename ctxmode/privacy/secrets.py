"""Finding secrets in bytes. Each pattern runs only where its word occurs, so ordinary text costs a few scans."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctxmode.text.patterns import lazy

MIN_VALUE_CHARS = 8
LONGEST_WORD = 13
SIEVED_BYTES = 4000
MAX_WORDLESS, MAX_SHAPE_BYTES, MAX_LEARNT_BYTES = 20_000, 200, 30_000


class Span(NamedTuple):
    """Where a secret lies, and what kind it is."""

    start: int
    end: int
    kind: str


# Formats that their issuers made recognisable: the start, the rest, and the kind.
_TOKENS = [
    (rb"gh[pousr]_", rb"[A-Za-z0-9]{30,255}", "github-token"),
    (rb"github_pat_", rb"\w{30,255}", "github-token"),
    (rb"gl(?:pat|rt|dt|ptt|cbt)-", rb"[\w.-]{19,}\w", "gitlab-token"),
    (rb"A(?:KIA|SIA)", rb"[A-Z0-9]{16}(?![A-Za-z0-9])", "aws-key"),
    (rb"AIza", rb"[\w-]{35}", "google-key"),
    (rb"ya29\.|GOCSPX-", rb"[\w.-]{24,}", "google-token"),
    (rb"xox[abeoprs]-|xapp-", rb"\d[\w-]{15,}", "slack-token"),
    (rb"[sr]k_(?:live|test)_|whsec_", rb"[A-Za-z0-9]{16,}", "stripe-key"),
    (rb"sk-ant-", rb"[\w-]{24,}", "anthropic-key"),
    (rb"sk-(?:proj-|svcacct-|admin-|or-v1-)", rb"[\w-]{24,}", "openai-key"),
    (rb"sk-", rb"[A-Za-z0-9]{32,}", "openai-key"),
    (rb"ctxm_", rb"[0-9a-f]{64}", "ctxmode-token"),
    (rb"npm_", rb"[A-Za-z0-9]{36}", "npm-token"),
    (rb"pypi-Ag", rb"[\w-]{40,}", "pypi-token"),
    (rb"hf_", rb"[A-Za-z0-9]{30,}", "huggingface-token"),
    (rb"SG\.", rb"[\w-]{20,}\.[\w-]{30,}", "sendgrid-key"),
    (rb"dckr_pat_", rb"[\w-]{24,}", "docker-token"),
    (rb"do[por]_v1_", rb"[0-9a-f]{64}", "digitalocean-token"),
    (rb"shp(?:at|ss|ca|pa)_", rb"[0-9a-fA-F]{32}", "shopify-token"),
    (rb"hv[sb]\.", rb"[\w-]{24,}", "vault-token"),
    (rb"AGE-SECRET-KEY-1", rb"[A-Z0-9]{50,}", "private-key"),
    (rb"eyJ", rb"[\w-]{8,}+\.e[yw][\w-]{4,}+\.[\w-]*", "jwt"),
]
_TOKEN = lazy(b"|".join(b"((?:%s)%s)" % (start, rest) for start, rest, _ in _TOKENS))
# Every format above is one long run of these characters, so only such runs are looked at.
_TOKEN_SHAPE = bytes(
    ord("x") if chr(byte).isascii() and (chr(byte).isalnum() or chr(byte) in "_-.") else ord(" ") for byte in range(256)
)
_LONG_RUN = b"x" * 20
_TOKEN_START = lazy(rb"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))(?:" + _TOKEN.pattern + b")")
_TOKEN_HINTS = lazy(rb"[_-]|A[KSI]|ya29|SG\.|hv[sb]\.|eyJ")

_URL_PASSWORD = lazy(rb"://[^\s/:@\"'<>]{0,200}:([^\s/\"'<>]{1,300})@[\w\[]")
_URL_TOKEN = lazy(rb"://([A-Za-z0-9_-]{32,200})@\w")
_WEBHOOK = lazy(rb"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})")
_AUTHORIZATION = lazy(
    rb"""authorization\\?["']?\]? ?(?:[:=,]|=>) *\\?["'\[]{0,2}"""
    rb"""(?:(?:basic|bearer|token|negotiate|ntlm|apikey) +([\w.~+/=:-]{4,})|([\w.~+/=-]{16,}))"""
)
_BEARER = lazy(rb"bearer +([\w.~+/=-]{16,})")
_CONNECTION = lazy(rb"\b(?:server|host|data source|user id|uid|database|dbname|endpoint)=")
_ASSIGNED = (
    rb"""\\?["']?(?:( {0,40})(?:=>|=|:(?!:|\d+:))( {0,40})|(?<=-%s) )"""
    rb"""(?:\\?"([^"\\\n]{1,500})|'([^'\n]{1,500})'|([^\s"',;&<>\\]{1,500}))"""
)
_NAMES = {
    b"passw": (rb"passw(?:or)?d", b"password", "password"),
    b"passphrase": (rb"passphrase", b"passphrase", "password"),
    b"pwd": (rb"pwd", b"pwd", "password"),
    b"secret": (rb"secret", b"secret", "secret"),
    b"token": (rb"token", b"token", "token"),
    b"key": (
        rb"key(?:(?<=apikey)|(?<=api[_-]key)|(?<=(?:access|secret|master)key)|(?<=(?:access|secret|master)[_-]key)"
        rb"|(?<=(?:account|private|signing)key)|(?<=(?:account|private|signing)[_-]key))",
        b"key",
        "key",
    ),
    b"auth": (rb'auth(?:(?<=_auth)(?==)|(?<="auth))', b"auth", "authorization"),
    b"sig": (rb"sig(?:(?<=[?&]sig)|nature(?<=-signature))", b"sig", "signature"),
}
_ASSIGNMENTS = {word: (lazy(name + _ASSIGNED % flag), kind) for word, (name, flag, kind) in _NAMES.items()}

# Other places that say by themselves that a value is secret: the word to look for, the pattern and the kind.
_PLACES = [
    (b"cookie: ", lazy(rb"cookie: [\w.-]+=([\w%.:/+=-]{16,}(?:; [\w.-]+=[\w%.:/+=-]{16,})*)"), "cookie"),
    (b"curl ", lazy(rb"""curl [^\n]{0,300}?(?:-u|--user) ?["']?[\w.@-]+:([^\s"']{4,})"""), "password"),
    (b"mysql", lazy(rb"""mysql\w* (?:[^\n|;&]{0,200}? )?-p["']?([^\s"']{6,})"""), "password"),
    (b" login ", lazy(rb"""(?:docker|podman|az|oc) login (?:[^\n|;&]{0,200}? )?-p ["']?([^\s"']{6,})"""), "password"),
    (b"password is ", lazy(rb"""password is ["'`]?((?=[^\s"'`]*\d)[^\s"'`]{7,}[^\s"'`.,;)])"""), "password"),
    (b"password>", lazy(rb"password>([^<\s]{4,200})</"), "password"),
    (b'"value"', lazy(rb'(?:password|secret|token|api_?key)", ?"value": ?"([^"\s]{8,})"'), "secret"),
]
# NAME=value or NAME: value, as in an environment or a compose file, where a value needs no quotes.
_VARIABLE_WORDS = (b"KEY", b"PASS", b"SECRET", b"TOKEN", b"CREDENTIAL")
_VARIABLE = lazy(rb"""(?<![\w?&.])([A-Z][A-Z0-9_]{2,80}+)(?:=|: +)(["']?)([^\s"'\\]{8,500})""")

_HEX = b"0123456789abcdef"
_WORDS = {
    word: word.translate(None, _HEX)
    for word in (
        b"hooks",
        b"authorization",
        b"bearer ",
        *_NAMES,
        *(row[0] for row in _PLACES),
        *map(bytes.lower, _VARIABLE_WORDS),
    )
}
"""Every word that a pattern waits for."""
_wordless: set[bytes] = set()

_PLACEHOLDER = lazy(rb"""[$%{<\[(*]|x{4}|\.\.\.|(?:your|my|example|dummy)[_-]?[a-z_-]+$""", re.I)
_CODE = lazy(rb"[A-Za-z_][\w.]*[(\[{]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*$|[A-Za-z_-]+\d{0,2}\W*$")
_PATH = lazy(rb"(?:~|\.{0,2}|[A-Za-z]:)[/\\][\w.@~ /\\-]*$|\w+://")
_SECRET_NAME = lazy(
    r"SECRET|TOKEN(?!S|IZER)|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE_?KEY|API_?KEY|ACCESS_?KEY|CONNECTION_?STRING"
    r"|(?:^|_)(?:KEY|PASS|PAT|AUTH|DSN|COOKIE)$|_PWD$",
    re.I,
)


def is_secret_name(name: str) -> bool:
    """Return True if a variable's name says that it holds a secret."""
    return bool(_SECRET_NAME.search(name))


def has_password(value: str) -> bool:
    """Return True if the value holds a URL with a password."""
    return bool(_URL_PASSWORD.search(value.encode(errors="replace")))


def secret_values(variables: Mapping[str, str]) -> dict[bytes, str]:
    """Return the values to mask wherever they appear, with their variables' names.

    None is one that ordinary text might hold.
    """
    values = {}
    for name, value in variables.items():
        for line in value.encode(errors="replace").splitlines() if is_secret_name(name) else ():
            line = line.strip()
            if not _is_ordinary(line):
                values[line] = re.sub(r"\W", "_", name)[:40]
    return values


def _is_ordinary(value: bytes) -> bool:
    is_word = value.isalpha() and len(value) <= LONGEST_WORD and (value[1:].islower() or value.isupper())
    is_plain = is_word or re.fullmatch(rb"[-+]?[\d.,]+|-----.*-----", value) or _is_path(value)
    return len(value) < MIN_VALUE_CHARS or bool(is_plain)


def find(data: bytes, values: Mapping[bytes, str]) -> Iterator[Span]:
    """Yield the secrets in the bytes, in no order. They may overlap, and none holds a line break."""
    yield from _tokens(data)
    for value, name in values.items():
        end = 0
        while (start := data.find(value, end)) >= 0:
            end = start + len(value)
            yield Span(start, end, name)
    if b"@" in data:
        for pattern, kind in ((_URL_PASSWORD, "password"), (_URL_TOKEN, "token")):
            yield from (Span(*m.span(1), kind) for m in pattern.finditer(data) if not _PLACEHOLDER.match(m[1]))
    lowered = data.lower()
    has = _words_in(lowered).__contains__
    if has(b"hooks"):
        yield from (Span(*found.span(1), "webhook") for found in _WEBHOOK.finditer(data))
    for word, pattern in ((b"authorization", _AUTHORIZATION), (b"bearer ", _BEARER)):
        for found in pattern.finditer(lowered) if has(word) else ():
            start, end = found.span(found.lastindex or 0)
            has_scheme = pattern is _AUTHORIZATION and found[1]
            if has_scheme:
                is_harmless = found[1].rstrip(b".:").isalpha() and data[start:end].islower()  # As in "Basic auth".
            else:
                is_harmless = bool(_CODE.match(data, start, end))
            if not is_harmless:
                yield Span(start, end, "authorization")
    for word, (pattern, kind) in _ASSIGNMENTS.items():
        for found in pattern.finditer(lowered) if has(word) else ():
            if _is_secret_value(data, lowered, found, kind):
                yield Span(*found.span(found.lastindex or 0), kind)
    for word, pattern, kind in _PLACES:
        found_all = pattern.finditer(lowered) if has(word) else ()
        yield from (Span(*found.span(1), kind) for found in found_all if not _PLACEHOLDER.match(found[1]))
    if any(has(word.lower()) and word in data for word in _VARIABLE_WORDS):
        yield from _variables(data)


def _words_in(lowered: bytes) -> set[bytes]:
    """Return the patterns' words that occur.

    Without digits and hex, most lines of a log were seen before, and are skipped.
    """
    if len(lowered) < SIEVED_BYTES:
        return {word for word in _WORDS if word in lowered}
    shapes = set(lowered.translate(None, _HEX).split(b"\n")) - _wordless
    new = b"\n".join(shapes)
    suspected = [word for word, shape in _WORDS.items() if shape in new]
    if not suspected and len(new) < MAX_LEARNT_BYTES:
        if len(_wordless) > MAX_WORDLESS:
            _wordless.clear()
        _wordless.update(shape for shape in shapes if len(shape) < MAX_SHAPE_BYTES)
    return {word for word in suspected if word in lowered}


def _variable_lines(data: bytes) -> Iterator[re.Match[bytes]]:
    """Yield each NAME=value. The pattern is slow, so it sees only the lines that have one of its words."""
    starts = set()
    for word in _VARIABLE_WORDS:
        end = 0
        while (at := data.find(word, end)) >= 0:
            starts.add(data.rfind(b"\n", end, at) + 1 or end)
            end = data.find(b"\n", at) + 1 or len(data)
    for start in starts:
        yield from _VARIABLE.finditer(data, start, data.find(b"\n", start) + 1 or len(data))


def _variables(data: bytes) -> Iterator[Span]:
    for found in _variable_lines(data):
        name, value = found[1].decode(), found[3].rstrip(b",;")
        is_code = not found[2] and re.search(rb"[(\[{<]|::|^[A-Za-z_]+(?:\.[A-Za-z_]+)+\W*$|^[A-Z_]+\W*$", value)
        # Plenty of keys are only names, such as CACHE_KEY.
        is_named_plainly = re.search(r"PASSW|_PASS$|SECRET|API_?KEY|_TOKEN$", name) and not re.search(
            r"_(?:ID|NAME|FILE|TYPE|REF)$", name
        )
        is_random = bool(re.search(rb"[A-Za-z0-9+/]{20}", value) and re.search(rb"\d", value) and "CACHE" not in name)
        is_secret = name != "PASS" and is_secret_name(name) and (is_named_plainly or is_random)
        if is_secret and not is_code and not _PLACEHOLDER.match(value) and not _is_ordinary(value):
            yield Span(found.start(3), found.start(3) + len(value), "password" if "PASS" in name else "secret")


def _tokens(data: bytes) -> Iterator[Span]:
    shape = data.translate(_TOKEN_SHAPE) + b" "
    end = 0
    while (start := shape.find(_LONG_RUN, end)) >= 0:
        end = shape.find(b" ", start)
        if _TOKEN_HINTS.search(data, start, end) and data[start:end].strip(b"0123456789abcdef-.TZ"):
            for found in _TOKEN_START.finditer(data, start, end):
                yield Span(*found.span(), _TOKENS[(found.lastindex or 1) - 1][2])


def _is_secret_value(data: bytes, lowered: bytes, found: re.Match[bytes], kind: str) -> bool:
    value = data[slice(*found.span(found.lastindex or 0))]
    if _PLACEHOLDER.match(value) or _is_path(value):
        return False
    if found[1] is None and not lowered[max(found.start() - 40, 0) : found.start()].split()[-1].startswith(b"-"):
        return False  # Only a flag takes its value after a space.
    is_bare, is_spaced = found[5] is not None, bool(found[1] or found[2])
    if kind == "password" and is_bare and not is_spaced and not re.search(rb"[(\[.]|\)$", value):
        # In a connection string even a word is a password. Arguments in code are parted by commas.
        line = lowered[max(lowered.rfind(b"\n", 0, found.start()) + 1, found.start() - 300) : found.end() + 300]
        line = line.partition(b"\n")[0]
        if _CONNECTION.search(line) and not re.search(rb", ?\w+=", line):
            return True
    if len(value) < MIN_VALUE_CHARS or b" " in value or re.fullmatch(rb"[\d.]+|[\W_]+", value):
        return False
    if not value.isascii() or re.match(rb"[~^v]?\d+\.\d+", value):
        return False
    # Code and words have few digits and few capitals in the middle.
    is_random = bool(re.search(rb"\d", value)) or len(re.findall(rb"[a-z][A-Z]", value)) > len(value) / 6
    if is_bare and not value.endswith(b"="):
        is_word_and_number = value[-1:].isdigit() and not re.search(rb"[_.(\[]", value) and not found[1]
        return is_random and (is_word_and_number or not (_CODE.match(value) or re.search(rb"::|\?\.|->|^@", value)))
    return is_random or not re.fullmatch(rb"[A-Za-z_.:/-]+", value)


def _is_path(value: bytes) -> bool:
    """Return True for a path or URL. Base64 may start with a slash too, but has no dots and many capitals."""
    is_random = len(re.findall(rb"[a-z][A-Z]", value)) > len(value) / 10 and b"." not in value
    return bool(_PATH.match(value)) and not is_random
