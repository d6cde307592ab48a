"""`ctx stats`."""

from enum import StrEnum
from typing import Annotated

import typer

from ctxmode.cli.options import Json, call


class StatsScope(StrEnum):
    session = "session"
    project = "project"
    all = "all"


def stats(
    scope: Annotated[StatsScope, typer.Option(help="session is all use of the command line.")] = StatsScope.project,
    as_json: Json = False,
) -> None:
    """Print bytes processed against bytes returned."""
    call("ctx_stats", as_json, scope=scope)
