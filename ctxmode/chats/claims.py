"""Tell the server which chat a call comes from.

One server may serve several chats, and most hosts do not tell it which is calling. A hook knows, and sees each call
just before the server does, so it leaves a claim under the call's arguments.
"""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxmode.memory.items import uid_of
from ctxmode.memory.store import Store

# A call waits this long at most between its hook and the server, for the user's approval.
CLAIM_S = 3600
PREFIX = "claim:"


class _Claim(NamedTuple):
    chat_id: str
    host_tool_name: str
    """The tool's name with whatever the host put before it."""
    at: float


class Claims:
    """The claims that wait for a server. No list of tools is needed: a claim for another server just expires."""

    def __init__(self, history: Store) -> None:
        self._history = history

    def leave(self, chat_id: str, host_tool_name: str, arguments: Mapping[str, Any]) -> None:
        """Record that this chat is about to make this call. Other chats' claims to the same call stay."""
        key, now = _key(arguments), time.time()
        with self._history.write() as writer:
            writer.drop_marks(PREFIX, now - CLAIM_S)
            others = [claim for claim in _live(writer.mark(key)) if claim[:2] != (chat_id, host_tool_name)]
            writer.set_mark(key, [*others, _Claim(chat_id, host_tool_name, now)])

    def take(self, tool_name: str, arguments: Mapping[str, Any], likely_chat_id: str | None = None) -> str | None:
        """Return the chat that claimed this call, and use that claim up. Return None if the call is unclaimed.

        Of several, the likely chat's is taken, or else the latest: an earlier one may be of a call that was refused.
        """
        key = _key(arguments)
        if not self._history.mark(key):
            return None
        with self._history.write() as writer:
            waiting = _live(writer.mark(key))
            fitting = [claim for claim in waiting if _names_tool(claim.host_tool_name, tool_name)]
            if not fitting:
                return None
            taken = max(fitting, key=lambda claim: (claim.chat_id == likely_chat_id, claim.at))
            waiting.remove(taken)
            writer.set_mark(key, waiting or None)
            writer.set_mark(_own_tool_key(taken.host_tool_name), True)
        return taken.chat_id

    def is_own_tool(self, host_tool_name: str) -> bool:
        """Return True if a ctxmode server has taken a claim for this tool, whatever the user has named that server."""
        return bool(self._history.mark(_own_tool_key(host_tool_name)))


def _key(arguments: Mapping[str, Any]) -> str:
    return PREFIX + uid_of(json.dumps(arguments, sort_keys=True, default=str))


def _own_tool_key(host_tool_name: str) -> str:
    return PREFIX + uid_of("own tool", host_tool_name)


def _live(stored: list[Any] | None) -> list[_Claim]:
    claims = (_Claim(*fields) for fields in stored or ())
    return [claim for claim in claims if claim.at >= time.time() - CLAIM_S]


def _names_tool(host_tool_name: str, tool_name: str) -> bool:
    return host_tool_name.endswith(tool_name) and not host_tool_name.removesuffix(tool_name)[-1:].isalnum()
