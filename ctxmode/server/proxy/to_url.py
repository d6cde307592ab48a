"""Relay between the host and a server at a URL, through the SDK's transport for Streamable HTTP."""

import logging
import os
import sys
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client  # type: ignore[attr-defined]
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from pydantic import ValidationError

from ctxmode.base.errors import BadInput
from ctxmode.hosts.tooluse import text_at
from ctxmode.server.proxy.reducer import Reducer
from ctxmode.setup.proxied import HEADER_PREFIX

log = logging.getLogger(__name__)

_VERSION_IN_META = "io.modelcontextprotocol/protocolVersion"


def relay_to_url(url: str) -> None:
    """Relay until the host closes our input."""
    if not url.lower().startswith(("http://", "https://")):
        raise BadInput(f"--url {url} is no http or https address. For a command, use: ctx proxy -- COMMAND…")
    anyio.run(_Relay().run, url)


class _Relay:
    def __init__(self) -> None:
        self._reducer = Reducer()
        self._version = ""

    async def run(self, url: str) -> None:
        given = (item for item in os.environ.items() if item[0].startswith(HEADER_PREFIX))
        headers = {name.removeprefix(HEADER_PREFIX).replace("_", "-"): value for name, value in given}
        async with (
            create_mcp_http_client(headers) as client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
            ) as (received, sent),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(self._deliver, received)
            while line := await anyio.to_thread.run_sync(sys.stdin.buffer.readline, abandon_on_cancel=True):
                try:
                    message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                except ValidationError as error:
                    log.warning("The host sent a line that is no JSON-RPC message: %s", error.errors()[0]["msg"])
                    continue
                self._reducer.from_host(line)
                await sent.send(SessionMessage(message, ClientMessageMetadata(headers=self._headers_for(message))))
            tasks.cancel_scope.cancel()

    def _headers_for(self, message: Any) -> dict[str, str]:
        """Return what HTTP must say about a message, and what a host leaves out when it speaks over stdio."""
        params = getattr(message, "params", None) or {}
        headers = {
            "mcp-protocol-version": text_at(params.get("_meta"), _VERSION_IN_META) or self._version,
            "mcp-method": getattr(message, "method", ""),
            "mcp-name": text_at(params, "name", "uri"),
        }
        return {name: value for name, value in headers.items() if value and value.isascii() and value.isprintable()}

    async def _deliver(self, received: Any) -> None:
        async for item in received:
            if isinstance(item, Exception):
                log.warning("The server could not be understood: %s", item)
                continue
            self._version = text_at(getattr(item.message, "result", None), "protocolVersion") or self._version
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
            sys.stdout.buffer.write(self._reducer.to_host(line))
            sys.stdout.buffer.flush()
