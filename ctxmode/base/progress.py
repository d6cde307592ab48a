"""How long work tells its caller how far it has come."""

from typing import Protocol


class OnProgress(Protocol):
    """Is told what is being done, and how much of it is done. It may raise to stop the work."""

    def __call__(self, message: str, done: int = 0, total: int | None = None) -> None: ...


def ignore_progress(message: str, done: int = 0, total: int | None = None) -> None:
    """Do nothing, for work that nobody watches."""
