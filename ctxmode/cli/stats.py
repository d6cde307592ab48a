"""`ctx stats`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ctxmode.cli.options import Json


class StatsScope(StrEnum):
    session = "session"
    project = "project"
    all = "all"


def stats(
    file: Annotated[
        Path | None, typer.Argument(help="Where --html writes. Default: stats.html in CTXMODE_HOME.")
    ] = None,
    scope: Annotated[
        StatsScope, typer.Option(help="session is the chat whose shell this is, else the command line.")
    ] = StatsScope.project,
    html: Annotated[bool, typer.Option("--html", help="Write a page with charts, and print its path.")] = False,
    as_json: Json = False,
) -> None:
    """Print bytes processed and returned, the net saving, and which digests needed a follow-up."""
    if file and not html:
        raise typer.BadParameter("a file goes with --html. For a scope, use --scope.")
    from ctxmode.cli.reporting import show, write_page

    if html:
        write_page(scope.value, file, as_json)
    else:
        show(scope.value, as_json)
