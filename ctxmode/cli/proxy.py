"""`ctx proxy`."""

import sys
from typing import Annotated

import typer


def proxy(
    command: Annotated[list[str] | None, typer.Argument(help="After --, the server's program and arguments.")] = None,
    url: Annotated[str | None, typer.Option(help="The address of a server, in place of a command.")] = None,
) -> None:
    """Stand in front of another MCP server, and reduce its large text results. All else passes unchanged."""
    if bool(command) == bool(url):
        raise typer.BadParameter("give either -- COMMAND… or --url.")
    from ctxmode.base.errors import CtxError

    try:
        if url:
            from ctxmode.server.proxy.to_url import relay_to_url

            relay_to_url(url)
        else:
            from ctxmode.server.proxy.to_command import relay_to_command

            relay_to_command(command or [])
    except CtxError as error:
        sys.exit(str(error))
