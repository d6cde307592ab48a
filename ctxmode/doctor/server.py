"""Talking to a server for ctx_doctor, in JSON-RPC, since importing the SDK's client would cost the command a second."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ctxmode.base.errors import CtxError
from ctxmode.base.settings import OFF
from ctxmode.text.decode import plain
from ctxmode.text.measure import one_line

TIMEOUT_S = 90

Ask = Callable[..., Any]
"""Takes a method and its parameters, and returns the result."""
T = TypeVar("T")


def scratch_environment(scratch: str) -> dict[str, str]:
    """Return an environment in which ctxmode keeps all its data in this folder."""
    return {**os.environ, "CTXMODE_HOME": scratch, "CTXMODE_PROJECT": scratch, "CTXMODE_SANDBOX": OFF}


def last_words(stderr: bytes) -> str:
    """Return the last line of a program's stderr."""
    return one_line(plain(stderr).strip().rpartition("\n")[2], 300)


def converse(command: Sequence[str], talk: Callable[[Ask], T]) -> T:
    """Start the server in a scratch folder, greet it and hand over to `talk`."""
    with tempfile.TemporaryDirectory(prefix="ctx-") as scratch, tempfile.TemporaryFile() as errors:
        pipe, environment = subprocess.PIPE, scratch_environment(scratch)
        try:
            server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=environment, cwd=scratch)
        except OSError as error:
            raise CtxError(f"did not start: {error.strerror}") from error
        with server:
            watchdog = threading.Timer(TIMEOUT_S, server.kill)
            watchdog.start()
            try:
                return talk(_greeted(server))
            except (OSError, ValueError, LookupError, TypeError) as error:
                server.kill()
                errors.seek(0)
                raise CtxError(f"did not answer: {last_words(errors.read()) or repr(error)}") from error
            finally:
                server.communicate()
                watchdog.cancel()


def _greeted(server: "subprocess.Popen[bytes]") -> Ask:
    def send(method: str, **message: object) -> None:
        assert server.stdin
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **message}).encode() + b"\n")
        server.stdin.flush()

    def ask(method: str, **params: object) -> Any:
        assert server.stdout
        send(method, id=f"{method} {params.get('name')}", params=params)
        return json.loads(server.stdout.readline())["result"]

    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "ctx doctor", "version": "1"})
    send("notifications/initialized")
    return ask
