"""The error tree. Each message names the cause and the next step, and is shown as it is."""


class CtxError(Exception):
    """A call that could not be carried out."""


class BadInput(CtxError):
    """An argument is missing, malformed or points at nothing."""


class SourceGone(BadInput):
    """A source left the store while it was in use."""


class Unreadable(BadInput):
    """A document is damaged, locked or too large, or has no text."""


class Refused(CtxError):
    """The sandbox or a rule of the user's forbids it."""


class MissingRuntime(CtxError):
    """No program for the language is installed."""


class MissingModel(CtxError):
    """The embedding model could not be loaded."""


class FetchFailed(CtxError):
    """A page could not be downloaded or read."""


class SiteDown(FetchFailed):
    """It may work later, so a stored copy is better than nothing."""

    def __init__(self, cause: str, advice: str, *, asks_to_wait: bool = False) -> None:
        super().__init__(f"{cause}. {advice}")
        self.asks_to_wait = asks_to_wait
        self.cause = cause


class Cancelled(CtxError):
    """The caller no longer wants the result."""


class StoreError(CtxError):
    """The store could not be opened, read or written."""


class StoreBusy(StoreError):
    """Another process held the write lock for too long."""


class StoreUnwritable(StoreError):
    """The disk is full or read-only. What is stored can still be read."""


class StoreDamaged(StoreError):
    """The file was damaged and has been set aside, so the same call can work if it is made again."""


class StoreTooNew(StoreError):
    """The store was written by a later version."""
