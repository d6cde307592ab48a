"""Options that several groups of commands take."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, for scripts.")]
StoreName = Annotated[
    str | None,
    typer.Option(
        "--store",
        envvar="CTXMODE_STORE",
        help="The HTTP server's store: postgresql://… or sqlite:///FILE. Default: your own memory.db.",
    ),
]
