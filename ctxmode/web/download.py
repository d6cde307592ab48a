"""Downloading one URL, within limits of time and size."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import httpx

from ctxmode import __version__
from ctxmode.errors import FetchFailed
from ctxmode.text.measure import byte_count, one_line

DEADLINE_S = 60.0
SILENCE_S = 20.0
MAX_REDIRECTS = 10
MAX_BYTES = 50_000_000
HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; ctxmode/{__version__})",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


@dataclass(frozen=True, slots=True)
class Download:
    url: str
    """Where the redirects ended."""
    media_type: str
    charset: str | None
    body: bytes


def download(url: str, tick: Callable[[int], None]) -> Download:
    """`tick` gets the bytes so far, and may raise to stop."""
    deadline = time.monotonic() + DEADLINE_S
    try:
        with (
            httpx.Client(headers=HEADERS, timeout=SILENCE_S, follow_redirects=True, max_redirects=MAX_REDIRECTS) as web,
            web.stream("GET", url) as response,
        ):
            if not response.is_success:
                raise FetchFailed(f"HTTP {response.status_code} {response.reason_phrase}. {_advice(response)}")
            body = bytearray()
            for part in response.iter_bytes():
                body += part
                tick(len(body))
                if len(body) > MAX_BYTES:
                    raise FetchFailed(f"over the limit of {byte_count(MAX_BYTES)}. Download it with a command instead.")
                if time.monotonic() > deadline:
                    raise FetchFailed(f"not finished after {DEADLINE_S:.0f}s. Try again later.")
    except httpx.TimeoutException as error:
        raise FetchFailed(f"no answer for {SILENCE_S:.0f}s. Check the address, or try again later.") from error
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        # The last three come from settings: a missing SSL_CERT_FILE, a malformed proxy, a SOCKS proxy.
        cause = one_line(str(error), 200).rstrip(".") or type(error).__name__
        raise FetchFailed(f"{cause}. Check the address, the network and any proxy settings.") from error
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(str(response.url), media_type, response.charset_encoding, bytes(body))


def _advice(response: httpx.Response) -> str:
    if response.status_code in (401, 403):
        return "It needs a login: use a command that has one."
    return "Try again later." if response.status_code == 429 or response.is_server_error else "Check the address."
