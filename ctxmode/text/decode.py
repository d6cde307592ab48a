"""From bytes as programs and editors write them to text."""

import codecs

from ctxmode.text.patterns import lazy

SAMPLE_BYTES = 4096
SAMPLE_LINES = 500

# CSI sequences, OSC titles and links, and charset switches. A pattern that starts with one character is found fastest.
_ESCAPES = lazy(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])")
# Some CI systems store ESC so.
_SPELLED_ESCAPES = lazy(r"\^\[\[[0-9;]*[mK]")
# Bytes that are not UTF-8 are nearly always Windows-1252, or its subset Latin-1.
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_STRAY_BYTE = lazy("[\udc80-\udcff]")
_FOREIGN_WORD = lazy("(?=[^\0-\x7f]{0,3}[\udc80-\udcff])[^\0-\x7f]{4}")
_LEGACY = "gb18030 cp932 euc_jp cp949 big5 cp1252 cp1251 koi8_r cp1253 cp1255 cp1256 cp874".split()
_CONTROLS = bytes({*range(1, 32), 127} - set(b"\a\b\t\n\v\f\r\x1b"))
_PLAIN_WORDS = lazy(rb"[\t\r\n\x1b -~]{12,}")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Decode UTF-8, in which each byte that is not valid stands for its Windows-1252 character."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("utf-8", "surrogateescape").translate(_STRAY_BYTES)


def printable(text: str) -> str:
    """Return text that can be encoded. File names and arguments may hold lone surrogates."""
    return text if text.isascii() else text.translate(_STRAY_BYTES).encode("utf-8", "replace").decode()


def without_escapes(data: bytes) -> bytes:
    """Remove terminal escape codes from bytes."""
    return _unescaped(data.decode("latin-1")).encode("latin-1")


def _unescaped(text: str) -> str:
    text = _ESCAPES.sub("", text) if "\x1b" in text else text
    return _SPELLED_ESCAPES.sub("", text) if "^" in text else text


def plain(data: bytes) -> str:
    """Decode bytes, and remove colour codes, a BOM and the CR of CRLF. Every line keeps its number."""
    text = _unescaped(decode(data).removeprefix("\ufeff"))
    if "\r" in text:
        text = text.replace("\r\n", "\n")
        if "\r\n" in text:
            text = "\n".join(line.rstrip("\r") for line in text.split("\n"))
    return text


def looks_binary(data: bytes) -> bool:
    """Return True if the bytes are not text.

    Random ones are a tenth control characters, and executables a third NULs.
    """
    sample = data[:: len(data) // SAMPLE_BYTES | 1]  # From all over: a log cut by logrotate starts with NULs.
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    nuls = sample.count(0)
    return controls > max(3, len(sample) * 0.04) or nuls > max(3, len(sample) * 0.3)


def char_boundary(data: bytes | bytearray, position: int) -> int:
    """Return the nearest position, at or before this one, that is not inside a UTF-8 character."""
    for start in range(position, max(position - 4, -1), -1):
        if start >= len(data) or data[start] & 0xC0 != 0x80:
            return start
    return position


def wide_encoding(start: bytes) -> str | None:
    """Return the UTF-16 or UTF-32 codec for a stream that starts like this, or None if it is neither."""
    sample = start[:SAMPLE_BYTES]
    encoding = next((name for bom, name in _BOMS if sample.startswith(bom)), None)
    if not encoding and len(sample) >= 16:
        even, odd = sample[0::2].count(0), sample[1::2].count(0)
        if max(even, odd) > len(sample) * 0.4 and min(even, odd) < len(sample) * 0.02:
            encoding = "utf-16-le" if odd > even else "utf-16-be"
    if not encoding:
        return None
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(sample)
    except UnicodeError:
        return None
    # Without a BOM, an array of small 16-bit numbers has the same pattern of NULs.
    return None if looks_binary(text.encode()) else encoding


class Transcoder:
    """Turns a UTF-16 or UTF-32 stream into UTF-8, so that it has lines. Any other stream passes unchanged."""

    def __init__(self) -> None:
        self._start: bytes | None = b""
        self._decoder: codecs.IncrementalDecoder | None = None

    def feed(self, data: bytes, *, final: bool = False) -> bytes:
        """Return the next part of the stream as UTF-8."""
        if self._start is not None:
            data = self._start + data
            if not final and len(data) < 16 and (b"\0" in data or data[:1] in b"\xff\xfe"):
                self._start = data
                return b""
            self._start = None
            if encoding := wide_encoding(data):
                self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        if not self._decoder:
            return data
        narrow = data[data.rfind(b"\0") + 1 :]
        if not (narrow.endswith(b"\n") and _PLAIN_WORDS.fullmatch(narrow)):
            return self._decoder.decode(data, final).encode()
        # The next command of a script is writing to the same stream, in the usual way.
        wide, self._decoder = self._decoder.decode(data[: -len(narrow)], True), None
        return wide.encode() + narrow


def legacy_encoding(data: bytes) -> str | None:
    """Return the encoding of text that is not mostly UTF-8, such as GBK. None if `decode` reads it.

    A Western word has at most three bytes in a row that are not UTF-8. Other scripts have whole words of them.
    """
    if data.isascii():
        return None
    try:
        data.decode()
    except UnicodeDecodeError:
        lines = data.decode("utf-8", "surrogateescape").split("\n")
    else:
        return None
    foreign = [line for line in lines if _FOREIGN_WORD.search(line)]
    in_utf8 = [line for line in lines if not line.isascii() and not _STRAY_BYTE.search(line)]
    if len(foreign) <= len(in_utf8):
        return None
    from charset_normalizer import from_bytes

    sample = "\n".join(foreign[:SAMPLE_LINES]).encode("utf-8", "surrogateescape")
    # A few words fit several encodings equally well, and then the commoner one is taken.
    fitting = from_bytes(sample, cp_isolation=_LEGACY)
    ranked = [(round(one.chaos, 1), -round(one.coherence, 1), _LEGACY.index(one.encoding)) for one in fitting]
    return _LEGACY[min(ranked)[2]] if ranked else None


def file_text(data: bytes) -> str:
    """Return a small file's content as `plain` gives it, also if it is UTF-16 or UTF-32."""
    return plain(Transcoder().feed(data, final=True))
