"""One call to a tool, while it is in flight."""

import threading
from dataclasses import dataclass, field

from ctxmode.base.errors import Cancelled
from ctxmode.memory.access import Access
from ctxmode.session.session import Workspace


@dataclass(frozen=True, slots=True)
class Progress:
    message: str
    done: int = 0
    total: int | None = None


@dataclass
class Call:
    """One call in flight. The edge that made it reads `progress` and may set `cancelled`."""

    workspace: Workspace
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Progress = Progress("working")
    chat: str | None = None
    """The host's chat, where that is known."""

    member: Access | None = None
    """Set for a call that came over HTTP."""
    client: str = ""
    """The host's name in MCP's clientInfo."""

    @property
    def access(self) -> Access:
        return self.member or self.workspace.access

    @property
    def session(self) -> str:
        return self.chat or self.workspace.session

    @property
    def is_over(self) -> bool:
        return self.cancelled.is_set() or self.workspace.closing.is_set()

    def report(self, message: str, done: int = 0, total: int | None = None) -> None:
        """Say how far the work is, and stop here if nobody wants it any more."""
        self.progress = Progress(message, done, total)
        self.check()

    def check(self) -> None:
        if self.is_over:
            raise Cancelled("Cancelled. What was stored so far is kept.")
