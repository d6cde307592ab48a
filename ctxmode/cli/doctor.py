"""`ctx doctor`."""

import typer

from ctxmode.cli.options import Json, call


def doctor(as_json: Json = False) -> None:
    """Exercise the server, each runtime, SQLite, the store and each host's set-up. Exits with 1 on a failure."""
    raise typer.Exit(not call("ctx_doctor", as_json).data["ok"])
